\set first random(1, :scale * 100000)
SELECT * FROM items WHERE rank >= :first ORDER BY rank LIMIT 1;
