\set first random(0, 990000000)
SELECT count(*), sum(amount) FROM (SELECT amount FROM records WHERE rank >= :first ORDER BY rank LIMIT 500) page;
