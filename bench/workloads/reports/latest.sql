-- The value of each customer's latest order, in ten cities
SELECT city, sum(quantity * price)
FROM customers,
	LATERAL (SELECT id FROM orders WHERE customer_id = customers.id ORDER BY day DESC, id LIMIT 1) latest
	JOIN lines ON order_id = latest.id
WHERE city <= 10 GROUP BY city ORDER BY city;
