\echo Use "CREATE EXTENSION buffers" to load this file. \quit

GRANT USAGE ON SCHEMA buffers TO PUBLIC;
COMMENT ON SCHEMA buffers IS 'views and functions of the buffers pool';

-- Views, for pg_monitor.  Each reads a function that is not meant to be called directly.

CREATE FUNCTION buffers.pages_rows()
RETURNS TABLE (frame integer, source text, database oid, tablespace oid, relfilenode oid,
               in_catalog boolean, block bigint, usage_count integer, pins bigint,
               dirty boolean)
AS 'MODULE_PATHNAME', 'buffers_sql_pages' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 10000;

CREATE VIEW buffers.pages AS
SELECT frame, database, tablespace, relfilenode,
       CASE WHEN in_catalog THEN pg_catalog.pg_filenode_relation(tablespace, relfilenode)
       END AS relation,
       block, usage_count, pins, dirty, source
FROM buffers.pages_rows();

CREATE FUNCTION buffers.relations_rows()
RETURNS TABLE (source text, database oid, tablespace oid, relfilenode oid,
               in_catalog boolean, pages bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_relations' LANGUAGE C VOLATILE PARALLEL SAFE;

CREATE VIEW buffers.relations AS
SELECT database, tablespace, relfilenode,
       CASE WHEN in_catalog THEN pg_catalog.pg_filenode_relation(tablespace, relfilenode)
       END AS relation,
       pg_catalog.sum(pages)::bigint AS pages, source
FROM buffers.relations_rows()
GROUP BY relfilenode, database, tablespace, source, in_catalog;

CREATE FUNCTION buffers.summary_rows()
RETURNS TABLE (frames bigint, used bigint, pinned bigint, dirty bigint,
               metadata_bytes bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_summary' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;

CREATE VIEW buffers.summary AS SELECT * FROM buffers.summary_rows();

CREATE FUNCTION buffers.usage_counts_rows()
RETURNS TABLE (usage_count integer, pages bigint, pinned bigint, dirty bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_usage_counts' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 6;

CREATE VIEW buffers.usage_counts AS SELECT * FROM buffers.usage_counts_rows();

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

COMMENT ON VIEW buffers.pages IS 'one row per page in the pool';
COMMENT ON VIEW buffers.relations IS 'one row per relation with pages in the pool';
COMMENT ON VIEW buffers.summary IS 'the size of the pool, and how much of it is in use';
COMMENT ON VIEW buffers.usage_counts IS 'the pages in the pool, by usage count';
COMMENT ON VIEW buffers.stats IS 'activity since the server started or the last reset';
COMMENT ON FUNCTION buffers.pages_rows IS 'internal: use the view buffers.pages';
COMMENT ON FUNCTION buffers.relations_rows IS 'internal: use the view buffers.relations';
COMMENT ON FUNCTION buffers.summary_rows IS 'internal: use the view buffers.summary';
COMMENT ON FUNCTION buffers.usage_counts_rows IS 'internal: use the view buffers.usage_counts';
COMMENT ON FUNCTION buffers.stats_rows IS 'internal: use the view buffers.stats';

REVOKE ALL ON FUNCTION buffers.pages_rows, buffers.relations_rows, buffers.summary_rows,
    buffers.usage_counts_rows, buffers.stats_rows FROM PUBLIC;
GRANT EXECUTE ON FUNCTION buffers.pages_rows, buffers.relations_rows, buffers.summary_rows,
    buffers.usage_counts_rows, buffers.stats_rows TO pg_monitor;
GRANT SELECT ON buffers.pages, buffers.relations, buffers.summary, buffers.usage_counts,
    buffers.stats TO pg_monitor;

-- Functions for everyone.  They check the caller's privileges on the table.

CREATE FUNCTION buffers.prewarm(rel regclass, first_block bigint DEFAULT 0,
                                last_block bigint DEFAULT NULL)
RETURNS bigint
AS 'MODULE_PATHNAME', 'buffers_sql_prewarm' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION buffers.prewarm IS
    'loads a range of blocks, both bounds included, and returns the pages put or found in the pool';

CREATE FUNCTION buffers.drop_relation(rel regclass, first_block bigint DEFAULT 0)
RETURNS bigint
AS 'MODULE_PATHNAME', 'buffers_sql_drop_relation' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION buffers.drop_relation IS
    'drops a relation''s pages from the pool, not from the relation, and returns their number';

CREATE FUNCTION buffers.residency(rel regclass, width integer DEFAULT 64)
RETURNS text
AS 'MODULE_PATHNAME', 'buffers_sql_residency' LANGUAGE C STRICT VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION buffers.residency IS
    'draws how much of each part of a relation is in the pool: . none, - under half, + half or more, # all';

-- Functions for superusers, unless granted.

CREATE FUNCTION buffers.read(rel regclass, block bigint)
RETURNS bytea
AS 'MODULE_PATHNAME', 'buffers_sql_read' LANGUAGE C STRICT VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION buffers.read IS 'returns the current image of a page, through the pool';

CREATE FUNCTION buffers.pin(rel regclass, block bigint)
RETURNS integer
AS 'MODULE_PATHNAME', 'buffers_sql_pin' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION buffers.pin IS
    'pins a page until unpin() or the end of the session, and returns its frame';

CREATE FUNCTION buffers.unpin(frame integer)
RETURNS void
AS 'MODULE_PATHNAME', 'buffers_sql_unpin' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION buffers.unpin IS 'releases one of this session''s pins on a frame';

CREATE FUNCTION buffers.drop_all()
RETURNS bigint
AS 'MODULE_PATHNAME', 'buffers_sql_drop_all' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION buffers.drop_all IS
    'drops the clean pages from the pool, and returns their number';

CREATE FUNCTION buffers.reset_stats()
RETURNS void
AS 'MODULE_PATHNAME', 'buffers_sql_reset_stats' LANGUAGE C VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION buffers.reset_stats IS 'sets the counters of buffers.stats to zero';

CREATE FUNCTION buffers.verify()
RETURNS SETOF text
AS 'MODULE_PATHNAME', 'buffers_sql_verify' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;
COMMENT ON FUNCTION buffers.verify IS
    'returns one row per broken invariant of the pool, and none when it is sound';

REVOKE ALL ON FUNCTION buffers.read, buffers.pin, buffers.unpin, buffers.drop_all,
    buffers.reset_stats, buffers.verify FROM PUBLIC;
