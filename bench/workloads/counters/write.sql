\set id random(1, 200)
UPDATE counters SET value = value + 1 WHERE id = :id;
