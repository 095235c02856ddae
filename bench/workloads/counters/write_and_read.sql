\set id random(1, 190)
\set last :id + 9
UPDATE counters SET value = value + 1 WHERE id = :id;
SELECT value FROM counters WHERE id = :id;
SELECT sum(value) FROM counters WHERE id BETWEEN :id AND :last;
