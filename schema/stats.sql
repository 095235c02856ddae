-- The totals, which an installation creates and an update from 2.0 replaces.

CREATE FUNCTION buffers.stats_rows()
RETURNS TABLE (hits bigint, misses bigint, refreshes bigint, evictions bigint,
               dropped_pages bigint, pin_retries bigint, lock_waits bigint, lookups bigint,
               reads bigint, fast_drops bigint, full_scan_drops bigint, writes bigint,
               stats_reset timestamptz, copy_hits bigint, located_hits bigint, advised bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_stats' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;

CREATE OR REPLACE VIEW buffers.stats AS
SELECT hits, misses, hits::float8 / NULLIF(hits + misses, 0)::float8 AS hit_ratio,
       refreshes, evictions, dropped_pages, pin_retries, lock_waits, lookups, reads,
       fast_drops, full_scan_drops, writes, stats_reset, copy_hits, located_hits, advised
FROM buffers.stats_rows();

COMMENT ON VIEW buffers.stats IS 'activity since the server started or the last reset';
COMMENT ON FUNCTION buffers.stats_rows IS 'internal: use the view buffers.stats';

