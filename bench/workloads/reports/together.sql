-- Categories bought together with a supplier's products
SELECT other.category, count(*)
FROM products JOIN lines ON lines.product_id = products.id
	JOIN lines beside ON beside.order_id = lines.order_id AND beside.number <> lines.number
	JOIN products other ON other.id = beside.product_id
WHERE products.supplier = 7 GROUP BY other.category ORDER BY other.category;
