\set id random(1, 10)
SELECT * FROM ten WHERE id = :id;
