\set first random(1, :scale * 100000 - 1000)
\set last :first + 999
SELECT count(*), sum(price) FROM items WHERE rank BETWEEN :first AND :last;
