\set id random(1, :scale * 100000)
UPDATE items SET price = price + 1 WHERE id = :id;
SELECT price FROM items WHERE id = :id;
