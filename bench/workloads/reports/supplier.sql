-- A supplier's sales by month
SELECT date_trunc('month', day::timestamp) AS month, count(*), sum(quantity * price)
FROM products JOIN lines ON product_id = products.id JOIN orders ON orders.id = order_id
WHERE supplier = 42 GROUP BY month ORDER BY month;
