-- Two years of a shop.  Per unit of scale: 5,000 customers, 2,000 products, 40,000 orders in order
-- of time, and about 120,000 lines.
SELECT setseed(0);

CREATE TABLE customers AS
SELECT id, 1 + floor(random() * 200)::int AS city, 1 + floor(random() * 5)::int AS segment,
	md5(id::text) AS name, repeat('x', 80) AS address
FROM generate_series(1, :scale * 5000) id;

CREATE TABLE products AS
SELECT id, 1 + floor(random() * 40)::int AS category, 1 + floor(random() * 500)::int AS supplier,
	(random() * 5000)::int AS cost, md5(id::text) AS name
FROM generate_series(1, :scale * 2000) id;

CREATE TABLE orders AS
SELECT id, 1 + floor(random() * :scale * 5000)::int AS customer_id,
	date '2023-01-01' + (id * 730.0 / (:scale * 40000))::int AS day,
	CASE WHEN random() < 0.02 THEN 'returned' ELSE 'delivered' END AS state, repeat('x', 60) AS note
FROM generate_series(1, :scale * 40000) id;

CREATE TABLE lines AS
SELECT id AS order_id, number, 1 + floor(random() * :scale * 2000)::int AS product_id,
	1 + floor(random() * 5)::int AS quantity, (random() * 10000)::int AS price, repeat('x', 40) AS note
FROM orders, generate_series(1, 1 + id % 5) number;

ALTER TABLE customers ADD PRIMARY KEY (id);
ALTER TABLE products ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
ALTER TABLE lines ADD PRIMARY KEY (order_id, number);
CREATE INDEX ON customers (city);
CREATE INDEX ON products (supplier);
CREATE INDEX ON orders (customer_id);
CREATE INDEX ON orders (day);
CREATE INDEX ON lines (product_id);

VACUUM ANALYZE customers, products, orders, lines;
