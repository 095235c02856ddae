-- What the views show.
\ir setup.psql
SELECT plan(22);

SELECT results_eq('SELECT hits, misses, hit_ratio, refreshes, dropped_pages FROM buffers.stats',
    'VALUES (0::bigint, 0::bigint, NULL::float8, 0::bigint, 0::bigint)',
    'after a reset nothing is counted, and there is no ratio');
SELECT ok(stats_reset BETWEEN now() AND clock_timestamp(), '... and its time is noted')
FROM buffers.stats;
SELECT is_empty('TABLE buffers.pages', 'an empty pool has no pages');
SELECT is_empty('TABLE buffers.relations', '... and no relations');

SELECT buffers.prewarm('ten') \gset
SELECT buffers.prewarm('ten', 0, 4) \gset
UPDATE ten SET mark = '<changed>' WHERE id = 9;
SELECT buffers.pin('ten', 9) AS frame \gset
SELECT results_eq('SELECT hits, misses, refreshes, hit_ratio FROM buffers.stats',
    'VALUES (5::bigint, 10::bigint, 1::bigint, 5 / 15::float8)',
    'each visit is a hit, a miss or a refresh');

SELECT results_eq(
    $$SELECT frame, database, tablespace, relfilenode, relation, usage_count, pins, dirty,
             source
      FROM buffers.pages WHERE block = 9$$,
    format($$SELECT %s, oid, dattablespace, pg_relation_filenode('ten'), 'ten'::regclass, 1,
                    1::bigint, false, 'postgres'
             FROM pg_database WHERE datname = current_database()$$, :frame),
    'every column of pages');
SELECT is(pages, 9::bigint, 'relations leaves out a page that is no longer all-visible')
FROM buffers.relations;
SELECT is(buffers.residency('ten', 10), '#########.', '... and so does residency');
SELECT results_eq(
    'SELECT database, tablespace, relfilenode, relation, pages, source FROM buffers.relations',
    $$SELECT oid, dattablespace, pg_relation_filenode('ten'), 'ten'::regclass, 9::bigint,
             'postgres'
      FROM pg_database WHERE datname = current_database()$$,
    'every column of relations');
SELECT results_eq('SELECT used, pinned, dirty FROM buffers.summary',
    'VALUES (10::bigint, 1::bigint, 0::bigint)', 'summary');
SELECT is(frames * current_setting('block_size')::int,
    pg_size_bytes(current_setting('buffers.size')), 'the frames add up to buffers.size')
FROM buffers.summary;
SELECT ok(metadata_bytes BETWEEN 64 * frames AND 128 * frames,
    'metadata takes at most 128 bytes per frame')
FROM buffers.summary;
SELECT results_eq('SELECT usage_count, pages::int, pinned::int, dirty::int FROM buffers.usage_counts',
    'VALUES (0, 0, 0, 0), (1, 5, 1, 0), (2, 5, 0, 0), (3, 0, 0, 0), (4, 0, 0, 0), (5, 0, 0, 0)',
    'usage_counts');
SELECT buffers.unpin(:frame) \gset
SELECT count(buffers.read('ten', 0)) FROM generate_series(1, 20) \gset
SELECT is(usage_count, 5, 'the usage count stops at 5') FROM buffers.pages WHERE block = 0;
SELECT buffers.drop_relation('ten', 7) \gset
SELECT is(dropped_pages, 3::bigint, 'dropped pages are counted') FROM buffers.stats;

-- From here on the pages are a B-tree's, which are usable without VACUUM.
CREATE ROLE makes_a_change_to_an_index_of_pg_authid;
CREATE TABLE makes_a_change_to_an_index_of_pg_class ();
SELECT buffers.drop_all(), buffers.prewarm('pg_authid_oid_index') AS a,
       buffers.prewarm('pg_class_oid_index') AS b \gset
SELECT is(database, 0::oid, 'a shared catalog resolves, and has no database')
FROM buffers.relations WHERE relation = 'pg_authid_oid_index'::regclass;
SELECT isnt(cached('pg_class_oid_index'), '{}', 'a mapped catalog resolves');

-- Enough relations for some to share one of the sums that the view's function keeps.
DO $$
BEGIN
    FOR n IN 1..300 LOOP
        EXECUTE format('CREATE TABLE %1$I (n int);
                        CREATE INDEX %2$I ON %1$I (n);
                        INSERT INTO %1$I SELECT generate_series(1, %3$s)',
                       'base' || n, 'many' || n, 1 + n % 5 * 400);
    END LOOP;
    FOR block IN 1..6 LOOP
        PERFORM buffers.prewarm(index, block, block)
        FROM generate_series(1, 300) AS n, CAST('many' || n AS regclass) AS index
        WHERE block < pg_relation_size(index) / 8192;
    END LOOP;
END $$;
SELECT buffers.drop_relation('pg_class_oid_index') \gset
SELECT cmp_ok(count(*), '>', 301::bigint, 'the function gives some relations several rows')
FROM buffers.relations_rows();
SELECT is(count(*), 301::bigint, '... and the view one') FROM buffers.relations;
SELECT bag_eq('SELECT relation, pages FROM buffers.relations',
    'SELECT relation, count(*) FROM buffers.pages GROUP BY 1', 'relations agrees with pages');
SELECT is(used, (SELECT count(*) FROM buffers.pages), 'summary agrees with pages')
FROM buffers.summary;

CREATE FUNCTION wrong() RETURNS TABLE (frames text, used bigint) AS 'buffers', 'buffers_sql_summary'
LANGUAGE C;
SELECT throws_ok('SELECT * FROM wrong()', '55000', NULL,
    'a definition that does not match the library is refused');

SELECT * FROM finish();
ROLLBACK;
