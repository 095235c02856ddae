-- A city's best customers
SELECT name, sum(quantity * price) AS spent
FROM customers JOIN orders ON customer_id = customers.id JOIN lines ON order_id = orders.id
WHERE city = 17 GROUP BY name ORDER BY spent DESC, name LIMIT 20;
