\set id random(0, :scale * 100000 - 1)
SELECT * FROM events WHERE id = :id;
