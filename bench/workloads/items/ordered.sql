\set first random(1, :scale * 100000 - 1000)
SELECT count(*), sum(price) FROM (SELECT price FROM items WHERE rank >= :first ORDER BY rank LIMIT 1000) page;
