-- A year's revenue by segment
SELECT segment, sum(quantity * price)
FROM orders JOIN customers ON customers.id = customer_id JOIN lines ON order_id = orders.id
WHERE day >= '2024-01-01' GROUP BY segment ORDER BY segment;
