-- 1,000 items, and 100,000 orders that refer to them in random order.
SELECT setseed(0);

CREATE TABLE items AS SELECT n AS key, n % 100 AS price FROM generate_series(1, 1000) n;
ALTER TABLE items ADD PRIMARY KEY (key);
CREATE TABLE orders AS SELECT 1 + floor(random() * 1000)::int AS item FROM generate_series(1, 100000);

VACUUM ANALYZE items, orders;
