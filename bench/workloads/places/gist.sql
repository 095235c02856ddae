\set x random(0, 980)
\set y random(0, 980)
SELECT count(*), sum(visits)
FROM (SELECT visits FROM places WHERE entrance <@ box(point(:x, :y), point(:x + 20, :y + 20)) LIMIT 20) found;
