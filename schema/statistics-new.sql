-- The statistics views that both an installation and an update from 1.1 create or replace.

CREATE FUNCTION buffers.status_rows()
RETURNS TABLE (item text, active boolean, amount bigint, detail text)
AS 'MODULE_PATHNAME', 'buffers_sql_status' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 15;

CREATE VIEW buffers.status AS SELECT * FROM buffers.status_rows();

CREATE FUNCTION buffers.gains_rows()
RETURNS TABLE (database oid, queryid bigint, calls bigint, stock_calls bigint, samples bigint,
               served_ms float8, stock_ms float8, speedup float8, speedup_low float8,
               speedup_high float8, saved_ms float8, slower boolean)
AS 'MODULE_PATHNAME', 'buffers_sql_gains' LANGUAGE C VOLATILE PARALLEL SAFE;

-- As numeric, so that round(speedup, 2) works, and without digits that mean nothing.
CREATE VIEW buffers.gains AS
SELECT database, queryid, calls, stock_calls, samples,
       round(served_ms::numeric, 5) AS served_ms, round(stock_ms::numeric, 5) AS stock_ms,
       round(speedup::numeric, 3) AS speedup, round(speedup_low::numeric, 3) AS speedup_low,
       round(speedup_high::numeric, 3) AS speedup_high, round(saved_ms::numeric, 1) AS saved_ms,
       slower
FROM buffers.gains_rows();

CREATE FUNCTION buffers.scans_rows()
RETURNS TABLE (relation regclass, kind text, reason text, scans bigint, copy_hits bigint,
               located_hits bigint, misses bigint, reads bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_scans' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

CREATE VIEW buffers.scans AS
SELECT coalesce(pg_partition_root(relation), relation) AS relation, kind, reason,
       sum(scans)::bigint AS scans, sum(copy_hits + located_hits)::bigint AS hits,
       sum(misses)::bigint AS misses, sum(reads)::bigint AS reads
FROM buffers.scans_rows()
GROUP BY 1, 2, 3;

CREATE FUNCTION buffers.index_stats_rows()
RETURNS TABLE (database oid, index_oid oid, reason text, scans bigint, copy_hits bigint,
               located_hits bigint, misses bigint, reads bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_index_stats' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

CREATE OR REPLACE VIEW buffers.index_stats AS
SELECT database,
       CASE WHEN database = (SELECT oid FROM pg_database WHERE datname = current_database())
            THEN index_oid::regclass
       END AS relation,
       reason, scans, copy_hits, located_hits, misses, index_oid, reads
FROM buffers.index_stats_rows();

CREATE FUNCTION buffers.stats_rows()
RETURNS TABLE (hits bigint, misses bigint, refreshes bigint, evictions bigint,
               dropped_pages bigint, pin_retries bigint, lock_waits bigint, lookups bigint,
               reads bigint, fast_drops bigint, full_scan_drops bigint, writes bigint,
               stats_reset timestamptz, copy_hits bigint, located_hits bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_stats' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;

CREATE OR REPLACE VIEW buffers.stats AS
SELECT hits, misses, hits::float8 / NULLIF(hits + misses, 0)::float8 AS hit_ratio,
       refreshes, evictions, dropped_pages, pin_retries, lock_waits, lookups, reads,
       fast_drops, full_scan_drops, writes, stats_reset, copy_hits, located_hits
FROM buffers.stats_rows();

COMMENT ON VIEW buffers.status IS 'the version, each part and why it is not active, and the totals';
COMMENT ON VIEW buffers.gains IS 'what each statement gains from being served';
COMMENT ON VIEW buffers.scans IS
    'scans of each table and index of this database: those served, and why others were not';
COMMENT ON VIEW buffers.index_stats IS
    'scans of each index of every database: those served, and why others were not';
COMMENT ON VIEW buffers.stats IS 'activity since the server started or the last reset';
COMMENT ON VIEW buffers.miss_causes IS 'the misses of buffers.stats, by cause';
COMMENT ON FUNCTION buffers.status_rows IS 'internal: use the view buffers.status';
COMMENT ON FUNCTION buffers.gains_rows IS 'internal: use the view buffers.gains';
COMMENT ON FUNCTION buffers.scans_rows IS 'internal: use the view buffers.scans';
COMMENT ON FUNCTION buffers.index_stats_rows IS 'internal: use the view buffers.index_stats';
COMMENT ON FUNCTION buffers.stats_rows IS 'internal: use the view buffers.stats';
COMMENT ON FUNCTION buffers.reset_stats() IS 'clears every count and measurement in the views';
