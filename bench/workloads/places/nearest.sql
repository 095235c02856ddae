\set x random(0, 1000)
\set y random(0, 1000)
SELECT count(*), sum(visits) FROM (SELECT visits FROM places ORDER BY entrance <-> point(:x, :y) LIMIT 100) found;
