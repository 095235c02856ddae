-- Every function refuses bad input with its SQLSTATE, and keeps nothing.
\ir setup.psql
SELECT plan(118);

CREATE VIEW a_view AS SELECT 1;
CREATE SEQUENCE a_sequence;
CREATE TYPE a_type AS (n int);
CREATE FOREIGN DATA WRAPPER a_wrapper;
CREATE SERVER a_server FOREIGN DATA WRAPPER a_wrapper;
CREATE FOREIGN TABLE a_foreign_table () SERVER a_server;
CREATE TABLE partitioned (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TEMPORARY TABLE temporary (id int PRIMARY KEY);
CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
CREATE INDEX hashed ON ten USING hash (id);
CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
CREATE TABLE other_method () USING other;
CREATE INDEX invalid ON ten (mark);
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'invalid'::regclass;
CREATE TABLE empty ();

SELECT throws_ok(statement, state::char(5), NULL, statement)
FROM (VALUES ('a_view', '42809'), ('a_sequence', '42809'), ('a_type', '42809'),
             ('a_foreign_table', '42809'), ('partitioned', '42809'),
             ('partitioned_pkey', '42809'), ('temporary', '0A000'), ('temporary_pkey', '0A000'),
             ('unlogged', '0A000'), ('unlogged_pkey', '0A000'), ('hashed', '0A000'),
             ('other_method', '0A000'), ('invalid', '55000'), ('no_such_table', '42P01'),
             ('0', '42P01'), ('4000000000', '42P01')) AS bad (relation, state),
     unnest('{prewarm, drop_relation, residency, read, pin}'::text[]) AS function,
     format('SELECT buffers.%I(%L, 1)', function, relation) AS statement;

SELECT throws_ok(statement, '22023', format('block number %s is out of range', block), statement)
FROM unnest('{-1, 4294967295, 4294967296, 9223372036854775807}'::bigint[]) AS block,
     unnest(ARRAY['prewarm(%L, %s)', 'prewarm(%L, 0, %s)', 'drop_relation(%L, %s)',
                  'read(%L, %s)', 'pin(%L, %s)']) AS call,
     format('SELECT buffers.' || call, 'ten', block) AS statement;

SELECT throws_ok('SELECT buffers.' || call, '22023', message, call)
FROM (VALUES
    ($$read('ten', 10)$$, 'block 10 is past the end of relation "ten"'),
    ($$read('ten', 4294967294)$$, 'block 4294967294 is past the end of relation "ten"'),
    ($$pin('ten', 10)$$, 'block 10 is past the end of relation "ten"'),
    ($$prewarm('ten', 10)$$, 'block 10 is past the end of relation "ten"'),
    ($$prewarm('ten', 0, 10)$$, 'block 10 is past the end of relation "ten"'),
    ($$read('empty', 0)$$, 'block 0 is past the end of relation "empty"'),
    ($$prewarm('empty', 0, 0)$$, 'block 0 is past the end of relation "empty"'),
    ($$prewarm('ten', 5, 4)$$, 'last block 4 comes before first block 5'),
    ($$residency('ten', 0)$$, 'width 0 is out of range'),
    ($$residency('ten', -1)$$, 'width -1 is out of range'),
    ($$residency('ten', 10001)$$, 'width 10001 is out of range')) AS bad (call, message);

SELECT results_eq('SELECT used, pinned FROM buffers.summary', 'VALUES (0::bigint, 0::bigint)',
    'nothing was loaded or pinned');

SELECT buffers.pin('ten', 0) AS frame \gset
SELECT buffers.unpin(:frame) \gset
SELECT throws_ok(format('SELECT buffers.unpin(%s)', frame), '55000',
    format('this session holds no pin on frame %s', frame), 'unpinning what is not held')
FROM unnest(ARRAY[:frame, :frame + 1, 0, -1, 2147483647]) AS frame;
SELECT is_empty('SELECT * FROM buffers.verify()', 'the pool is sound');

SELECT * FROM finish();
ROLLBACK;
