\set first random(0, :scale * 50000 - 500)
\set last :first + 499
SELECT count(*), sum(id)
FROM (SELECT id FROM places WHERE visits BETWEEN :first AND :last ORDER BY kind, visits LIMIT 200) found;
