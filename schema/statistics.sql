-- The status, and the counts of scans.

CREATE FUNCTION buffers.reset_stats()
RETURNS void
AS 'MODULE_PATHNAME', 'buffers_sql_reset_stats' LANGUAGE C VOLATILE PARALLEL SAFE;

CREATE FUNCTION buffers.miss_causes_rows()
RETURNS TABLE (cause text, misses bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_miss_causes' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 5;

CREATE VIEW buffers.miss_causes AS SELECT * FROM buffers.miss_causes_rows();

CREATE FUNCTION buffers.status_rows()
RETURNS TABLE (item text, active boolean, amount bigint, detail text)
AS 'MODULE_PATHNAME', 'buffers_sql_status' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 15;

CREATE VIEW buffers.status AS SELECT * FROM buffers.status_rows();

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

CREATE VIEW buffers.index_stats AS
SELECT database,
       CASE WHEN database = (SELECT oid FROM pg_database WHERE datname = current_database())
            THEN index_oid::regclass
       END AS relation,
       reason, scans, copy_hits, located_hits, misses, index_oid, reads
FROM buffers.index_stats_rows();

COMMENT ON VIEW buffers.status IS 'the version, each part and why it is not active, and the totals';
COMMENT ON VIEW buffers.scans IS
    'scans of each table and index of this database: those served, and why others were not';
COMMENT ON VIEW buffers.index_stats IS
    'scans of each index of every database: those served, and why others were not';
COMMENT ON VIEW buffers.miss_causes IS 'the misses of buffers.stats, by cause';
COMMENT ON FUNCTION buffers.status_rows IS 'internal: use the view buffers.status';
COMMENT ON FUNCTION buffers.scans_rows IS 'internal: use the view buffers.scans';
COMMENT ON FUNCTION buffers.index_stats_rows IS 'internal: use the view buffers.index_stats';
COMMENT ON FUNCTION buffers.reset_stats() IS 'clears every count and measurement in the views';
COMMENT ON FUNCTION buffers.miss_causes_rows IS 'internal: use the view buffers.miss_causes';

