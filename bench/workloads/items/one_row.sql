\set id random(1, :scale * 100000)
SELECT * FROM items WHERE id = :id;
