-- What the functions do with good input.
\ir setup.psql
SELECT plan(52);

SELECT is(buffers.prewarm('ten', 2, 4), 3::bigint, 'prewarm includes both bounds');
SELECT is(cached('ten'), '{2,3,4}', '... and loads those blocks');
SELECT is(buffers.prewarm('ten', 9, 9), 1::bigint, 'prewarm of the last block');
SELECT is(buffers.prewarm('ten', 7), 3::bigint, 'prewarm runs to the end by default');
SELECT is(buffers.prewarm('ten', NULL, 0), 1::bigint, 'a NULL first block is the start');
SELECT is(cached('ten'), '{0,2,3,4,7,8,9}', '... and nothing else was loaded');
SELECT is(buffers.prewarm('ten'), 10::bigint, 'prewarm counts the pages that it finds');

SELECT is(buffers.drop_relation('ten', 10), 0::bigint, 'a block past the end drops nothing');
SELECT is(buffers.drop_relation('ten', 4294967294), 0::bigint, '... nor does the highest');
SELECT is(buffers.drop_relation('ten', 6), 4::bigint, 'drop_relation drops a tail');
SELECT is(cached('ten'), '{0,1,2,3,4,5}', '... and keeps the rest');
SELECT is(buffers.prewarm('ten_pkey'), 1::bigint, 'a B-tree index can be loaded');
SELECT is(buffers.residency('ten_pkey', 1), '#', '... whole, though scans do not use its metapage');
SELECT is(buffers.drop_relation('ten', NULL), 6::bigint, 'a NULL first block drops all');
SELECT is(cached('ten_pkey'), '{1}', '... but not the pages of its index');
SELECT is(count(*), 10::bigint, '... and the table is untouched') FROM ten;
SELECT is(buffers.drop_all(), 1::bigint, 'drop_all counts what it drops');
SELECT is(used, 0::bigint, '... and empties the pool') FROM buffers.summary;

SELECT is(length(buffers.read('ten', 0)), current_setting('block_size')::int,
    'read returns a whole page');
SELECT ok(bool_and(shows(buffers.read('ten', id), mark)), 'each block has its own row')
FROM ten;
UPDATE ten SET mark = '<changed>' WHERE id = 6;
SELECT ok(shows(buffers.read('ten', 6), '<changed>'), 'read shows a change at once');

SELECT buffers.pin('ten', 5) AS frame \gset
SELECT is(block, 5::bigint, 'pin returns the frame of the page')
FROM buffers.pages WHERE frame = :frame;
SELECT is(buffers.pin('ten', 5), :frame, 'a second pin is on the same frame');
SELECT is(pins, 2::bigint, '... and both count') FROM buffers.pages WHERE frame = :frame;
SELECT lives_ok(format('SELECT buffers.unpin(%s)', :frame), 'unpin');
SELECT is(pins, 1::bigint, '... releases one pin') FROM buffers.pages WHERE frame = :frame;
SELECT lives_ok(format('SELECT buffers.unpin(%s)', :frame), 'the second unpin');
SELECT is(pinned, 0::bigint, '... releases the other') FROM buffers.summary;

CREATE TABLE held AS SELECT buffers.pin('ten', n % 10) FROM generate_series(1, 5000) AS n;
SELECT is(sum(pins), 5000::numeric, 'a session can hold many pins') FROM buffers.pages;
SELECT is(count(buffers.unpin(pin)), 5000::bigint, '... and release them') FROM held;
SELECT is(pinned, 0::bigint, '... to the last') FROM buffers.summary;

SELECT is(buffers.drop_relation('ten'), 10::bigint, 'drop_relation drops all by default');
SELECT is(buffers.residency('ten'), repeat('.', 64), 'residency is 64 wide by default');
SELECT buffers.prewarm('ten', 0, 3), buffers.prewarm('ten', 9) \gset
SELECT is(buffers.residency('ten', 10), '####.....#', 'a character to a block');
SELECT is(buffers.residency('ten', 20), '########..........##', 'a small table is stretched');
SELECT is(buffers.residency('ten', 2), '+-', 'runs that are partly cached');
SELECT is(buffers.residency('ten', 3), '#.-', 'runs of unequal size');
SELECT is(buffers.residency('ten', 1), '+', 'exactly half');
SELECT is(length(buffers.residency('ten', 10000)), 10000, 'the greatest width');

CREATE TABLE empty ();
SELECT is(buffers.prewarm('empty'), 0::bigint, 'an empty table has nothing to load');
SELECT is(buffers.residency('empty'), '', '... or to draw');

CREATE MATERIALIZED VIEW frozen AS SELECT mark FROM ten;
SELECT ok(shows(buffers.read('frozen', 0), '<block 7>'), 'a materialized view');
CREATE TABLE parent (mark text) PARTITION BY LIST (mark);
CREATE TABLE child PARTITION OF parent DEFAULT;
ALTER TABLE child ALTER mark SET STORAGE EXTERNAL;
INSERT INTO parent VALUES ('<short>'), (repeat('<long>', 1000));
SELECT ok(shows(buffers.read('child', 0), '<short>'), 'a partition');
SELECT ok(shows(buffers.read(reltoastrelid, 0), '<long>'), 'a TOAST table')
FROM pg_class WHERE oid = 'child'::regclass;

SELECT is(buffers.prewarm(NULL), NULL, 'prewarm of NULL');
SELECT is(buffers.drop_relation(NULL), NULL, 'drop_relation of NULL');
SELECT is(buffers.read('ten', NULL), NULL, 'read of NULL');
SELECT is(buffers.pin('ten', NULL), NULL, 'pin of NULL');
SELECT lives_ok('SELECT buffers.unpin(NULL)', 'unpin of NULL');
SELECT is(buffers.residency('ten', NULL), NULL, 'residency of NULL');

SELECT buffers.prewarm('pg_depend'), buffers.prewarm('pg_seclabel_object_index') \gset
SELECT is_empty($$SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation IN
    ('pg_depend'::regclass, 'pg_seclabel'::regclass, 'pg_seclabel_object_index'::regclass)$$,
    'locks are not kept until the end of the transaction');
SELECT is_empty('SELECT * FROM buffers.verify()', 'the pool is sound');

SELECT * FROM finish();
ROLLBACK;
