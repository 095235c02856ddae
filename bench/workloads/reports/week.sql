-- A week's margin by category
SELECT category, sum(quantity * (price - cost))
FROM orders JOIN lines ON order_id = orders.id JOIN products ON products.id = product_id
WHERE day BETWEEN '2024-03-04' AND '2024-03-10' GROUP BY category ORDER BY category;
