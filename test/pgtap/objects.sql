-- The names, columns and markings of the extension's objects.
\ir setup.psql
SELECT plan(17);

SELECT views_are('buffers',
    '{pages, relations, summary, usage_counts, stats, index_stats, miss_causes, kept,
      kept_partitions, keep_list, status, gains, scans, sizing}'::name[]);
SELECT tables_are('buffers', '{}'::name[]);
SELECT columns_are('buffers', 'keep_list', '{schema_name, relation_name}'::name[]);
SELECT columns_are('buffers', 'kept', '{relation, pages, resident_pages, allowed_pages}'::name[]);
SELECT columns_are('buffers', 'pages', '{frame, database, tablespace, relfilenode, relation,
    block, usage_count, pins, dirty, source}'::name[]);
SELECT columns_are('buffers', 'relations',
    '{database, tablespace, relfilenode, relation, pages, source}'::name[]);
SELECT columns_are('buffers', 'summary',
    '{frames, used, pinned, dirty, metadata_bytes}'::name[]);
SELECT columns_are('buffers', 'usage_counts', '{usage_count, pages, pinned, dirty}'::name[]);
SELECT columns_are('buffers', 'stats', '{hits, misses, hit_ratio, refreshes, evictions,
    dropped_pages, pin_retries, lock_waits, lookups, reads, fast_drops,
    full_scan_drops, writes, stats_reset, copy_hits, located_hits, advised}'::name[]);
SELECT columns_are('buffers', 'index_stats', '{database, relation, reason, scans, copy_hits,
    located_hits, misses, index_oid, reads}'::name[]);
SELECT columns_are('buffers', 'miss_causes', '{cause, misses}'::name[]);
SELECT columns_are('buffers', 'sizing', '{factor, bytes, read_ratio}'::name[]);

CREATE VIEW functions AS SELECT * FROM pg_proc WHERE pronamespace = 'buffers'::regnamespace;

SELECT is_empty($$
    SELECT proname FROM functions WHERE obj_description(oid, 'pg_proc') IS NULL
    UNION ALL
    SELECT relname FROM pg_class
    WHERE relnamespace = 'buffers'::regnamespace AND obj_description(oid, 'pg_class') IS NULL
    UNION ALL
    SELECT 'schema' WHERE obj_description('buffers'::regnamespace, 'pg_namespace') IS NULL
    $$, 'every object has a comment');
SELECT is_empty($$SELECT proname FROM functions WHERE provolatile <> 'v'$$,
    'every function is volatile');
SELECT set_eq($$SELECT proname FROM functions WHERE proparallel <> 's'$$,
    '{pin, unpin, index_stats_rows, scans_rows, keep, release, keep_list_written, compare}'::name[],
    'what writes, or is the session''s own, stays out of parallel workers');
SELECT set_eq(
    $$SELECT proname FROM functions WHERE has_function_privilege('public', oid, 'EXECUTE')$$,
    '{prewarm, drop_relation, residency, keep_list_rows, compare}'::name[],
    'only functions that check the caller''s privileges, or show mere names, are public');
SELECT is_empty($$SELECT proname FROM functions WHERE prosecdef$$,
    'no function runs as its owner');

SELECT * FROM finish();
ROLLBACK;
