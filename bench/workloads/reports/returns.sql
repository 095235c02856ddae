-- A quarter's returns by segment
SELECT segment, count(*), sum(quantity * price)
FROM orders JOIN customers ON customers.id = customer_id JOIN lines ON order_id = orders.id
WHERE state = 'returned' AND day >= '2024-04-01' AND day < '2024-07-01' GROUP BY segment ORDER BY segment;
