-- Customers of five cities with no order for half a year
SELECT city, count(*) FROM customers
WHERE city IN (3, 50, 77, 120, 181)
	AND NOT EXISTS (SELECT FROM orders WHERE customer_id = customers.id AND day >= '2024-07-01')
GROUP BY city ORDER BY city;
