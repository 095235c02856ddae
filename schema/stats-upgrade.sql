-- Makes way for stats.sql.  The view is replaced and not dropped, since the user's own may depend
-- on it.  Until then it reads nothing.
CREATE OR REPLACE VIEW buffers.stats AS
SELECT NULL::bigint AS hits, NULL::bigint AS misses, NULL::float8 AS hit_ratio,
       NULL::bigint AS refreshes, NULL::bigint AS evictions, NULL::bigint AS dropped_pages,
       NULL::bigint AS pin_retries, NULL::bigint AS lock_waits, NULL::bigint AS lookups,
       NULL::bigint AS reads, NULL::bigint AS fast_drops, NULL::bigint AS full_scan_drops,
       NULL::bigint AS writes, NULL::timestamptz AS stats_reset, NULL::bigint AS copy_hits,
       NULL::bigint AS located_hits;
DROP FUNCTION buffers.stats_rows;

