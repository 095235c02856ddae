-- Tables on which a filter could cost more on the page than in the node.  Each has a twin of ten
-- times its size, whose name ends in 10 and not in 1.
SELECT setseed(0);

-- Every third column is text.  Each before the last five is NULL in a tenth of the rows.
SELECT format('CREATE TABLE wide%s_%s AS SELECT %s FROM generate_series(1, %s)', width, times,
	string_agg(format('CASE WHEN random() >= %s THEN (random() * 999)::int::%s END AS c%s',
		CASE WHEN n > width - 5 THEN 0 ELSE 0.1 END,
		CASE WHEN n <= width - 5 AND n % 3 = 0 THEN 'text' ELSE 'int' END, n), ', ' ORDER BY n),
	:scale * times * 46000 / width)
FROM unnest('{46, 200}'::int[]) width, unnest('{1, 10}'::int[]) times, generate_series(1, width) n
GROUP BY width, times \gexec

SELECT format('CREATE TABLE codes_%s AS
	SELECT (g %% 100)::numeric AS price, (g %% 100)::char(6) AS code FROM generate_series(1, %s) g',
	times, :scale * times * 2000)
FROM unnest('{1, 10}'::int[]) times \gexec

CREATE TABLE pair AS SELECT 1 AS id, side FROM generate_series(0, 1) side;

-- One row to a page.
SELECT format($$CREATE TABLE pages_%s WITH (fillfactor = 10, parallel_workers = 2) AS
	SELECT id, repeat('-', 500) FROM generate_series(1, %s) id$$, times, times * 8)
FROM unnest('{1, 10}'::int[]) times \gexec

CREATE FUNCTION slow(id int, seconds float8) RETURNS bool PARALLEL SAFE COST 1000000 LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_sleep(seconds); RETURN true; END';

CREATE TABLE parts (part int, k int, v int) PARTITION BY LIST (part);
SELECT format('CREATE TABLE part%s PARTITION OF parts FOR VALUES IN (%1$s)', n)
FROM generate_series(1, :scale * 50) n \gexec
INSERT INTO parts SELECT part, k, 1 FROM generate_series(1, :scale * 50) part, generate_series(1, 20) k;

VACUUM ANALYZE;
