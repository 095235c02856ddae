-- Indexes that begin with dead entries.

-- 70,000 jobs per unit of scale, of which the first six sevenths are deleted.
CREATE TABLE jobs AS SELECT generate_series(1, :scale * 70000::bigint) AS k;
CREATE INDEX ON jobs (k);
VACUUM ANALYZE jobs;
DELETE FROM jobs WHERE k <= :scale * 60000;

-- 50 leases that are due early, and 20,000 late.  Each side of a comparison has its own table, or
-- the stock scan would mark the dead entries for all.
SELECT format('CREATE TABLE lease_%s AS SELECT n AS id, CASE WHEN n <= 50 THEN n ELSE 100000000 + n END AS due
		FROM generate_series(1, 20050) n', side),
	format('CREATE INDEX ON lease_%s (due)', side),
	format('VACUUM ANALYZE lease_%s', side)
FROM generate_series(0, 3) side \gexec
