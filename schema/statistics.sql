-- The statistics views of a new installation.

CREATE FUNCTION buffers.stats_rows()
RETURNS TABLE (hits bigint, misses bigint, refreshes bigint, evictions bigint,
               dropped_pages bigint, pin_retries bigint, lock_waits bigint,
               lookups bigint, lookup_fallbacks bigint, fast_drops bigint,
               full_scan_drops bigint, writes bigint, stats_reset timestamptz)
AS 'MODULE_PATHNAME', 'buffers_sql_stats' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;

CREATE VIEW buffers.stats AS
SELECT hits, misses,
       hits::float8 / NULLIF(hits + misses + refreshes, 0)::float8 AS hit_ratio,
       refreshes, evictions, dropped_pages, pin_retries, lock_waits, lookups,
       lookup_fallbacks, fast_drops, full_scan_drops, writes, stats_reset
FROM buffers.stats_rows();

COMMENT ON VIEW buffers.stats IS 'activity since the server started or the last reset';
COMMENT ON FUNCTION buffers.stats_rows IS 'internal: use the view buffers.stats';

CREATE FUNCTION buffers.reset_stats()
RETURNS void
AS 'MODULE_PATHNAME', 'buffers_sql_reset_stats' LANGUAGE C VOLATILE PARALLEL SAFE;

CREATE FUNCTION buffers.index_stats_rows()
RETURNS TABLE (database oid, index_oid oid, reason text, scans bigint, copy_hits bigint,
               located_hits bigint, misses bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_index_stats' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

CREATE VIEW buffers.index_stats AS
SELECT database,
       CASE WHEN database = (SELECT oid FROM pg_catalog.pg_database
                             WHERE datname = pg_catalog.current_database())
            THEN index_oid::regclass
       END AS relation,
       reason, scans, copy_hits, located_hits, misses, index_oid
FROM buffers.index_stats_rows();

CREATE FUNCTION buffers.miss_causes_rows()
RETURNS TABLE (cause text, misses bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_miss_causes' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 5;

CREATE VIEW buffers.miss_causes AS SELECT * FROM buffers.miss_causes_rows();

COMMENT ON VIEW buffers.index_stats IS 'scans of each index: those served, and why others were not';
COMMENT ON VIEW buffers.miss_causes IS 'the misses of the pool, by cause';
COMMENT ON FUNCTION buffers.index_stats_rows IS 'internal: use the view buffers.index_stats';
COMMENT ON FUNCTION buffers.miss_causes_rows IS 'internal: use the view buffers.miss_causes';
COMMENT ON FUNCTION buffers.reset_stats() IS
    'clears buffers.stats, buffers.index_stats and buffers.miss_causes';
