-- Who may do what.
\ir setup.psql
SELECT plan(45);

CREATE ROLE stranger;
CREATE ROLE reader;
CREATE ROLE column_reader;
CREATE ROLE owner;
CREATE ROLE monitor IN ROLE pg_monitor;
CREATE ROLE granted;
CREATE ROLE granted_reader IN ROLE granted, reader;
ALTER TABLE ten OWNER TO owner;
GRANT SELECT ON ten TO reader;
GRANT SELECT (id) ON ten TO column_reader;
GRANT EXECUTE ON FUNCTION buffers.read, buffers.pin, buffers.unpin, buffers.drop_all,
    buffers.reset_stats, buffers.verify, buffers.keep, buffers.release TO granted;

SET LOCAL buffers.lookups = on; -- or compare() has nothing to compare

-- False if the role is refused for want of a privilege.  Any other error goes through.
CREATE FUNCTION may(who name, query text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SET LOCAL ROLE %I', who);
    EXECUTE 'SELECT count(*) FROM buffers.' || query;
    RESET ROLE;
    RETURN true;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false;
END $$;

CREATE FUNCTION allowed(query text) RETURNS name[] LANGUAGE sql
RETURN ARRAY(SELECT who FROM unnest('{stranger, reader, column_reader, owner, monitor, granted,
                                      granted_reader}'::name[]) AS who WHERE may(who, query));

SELECT is(allowed(query), roles::name[], query)
FROM (VALUES
    ('pages', '{monitor}'),
    ('relations', '{monitor}'),
    ('summary', '{monitor}'),
    ('usage_counts', '{monitor}'),
    ('stats', '{monitor}'),
    ('index_stats', '{monitor}'),
    ('miss_causes', '{monitor}'),
    ('kept', '{monitor}'),
    ('sizing', '{monitor}'),
    ($$compare('SELECT mark FROM ten', 1)$$, '{reader, owner, granted_reader}'),
    ($$compare('SELECT id FROM ten', 1)$$, '{reader, column_reader, owner, granted_reader}'),
    ($$keep('ten')$$, '{granted, granted_reader}'),
    ($$release('ten')$$, '{granted, granted_reader}'),
    ('pages_rows()', '{monitor}'),
    ($$prewarm('ten')$$, '{reader, owner, granted_reader}'),
    ($$prewarm('ten_pkey')$$, '{reader, owner, granted_reader}'),
    ($$residency('ten')$$, '{reader, owner, monitor, granted_reader}'),
    ($$drop_relation('ten')$$, '{owner}'),
    ($$drop_relation('ten_pkey')$$, '{owner}'),
    ($$read('ten', 0)$$, '{granted_reader}'),
    ($$read('ten_pkey', 1)$$, '{granted_reader}'),
    ($$read('pg_authid', 0)$$, '{}'),
    ($$unpin(buffers.pin('ten', 0))$$, '{granted_reader}'),
    ('drop_all()', '{granted, granted_reader}'),
    ('reset_stats()', '{granted, granted_reader}'),
    ('verify()', '{granted, granted_reader}')) AS rules (query, roles);

SELECT ok(NOT has_table_privilege('granted', 'buffers.keep_list', 'INSERT, UPDATE, DELETE, TRUNCATE'),
    'the list cannot be written past the functions');

CREATE ROLE statistician IN ROLE pg_read_all_stats;
SELECT ok(may('statistician', view), 'pg_read_all_stats reads ' || view)
FROM unnest('{pages, relations, summary, usage_counts, stats, index_stats,
              miss_causes, kept, sizing}'::text[]) AS view;
SELECT ok(NOT may('statistician', 'reset_stats()'), '... and changes nothing');

SELECT is(allowed(format('prewarm(%s)', reltoastrelid)), '{owner}',
    'a TOAST table is for the owner')
FROM pg_class WHERE oid = 'ten'::regclass;

ALTER TABLE ten ENABLE ROW LEVEL SECURITY;
GRANT granted TO owner;
SELECT is(allowed($$read('ten', 0)$$), '{owner}', 'read does not bypass row security');
SELECT is(allowed($$read('ten_pkey', 1)$$), '{owner}', '... through an index either');
SET LOCAL row_security = off;
SELECT is(allowed($$read('ten', 0)$$), '{owner}', '... or with row_security off');
SELECT is(allowed($$prewarm('ten')$$), '{reader, owner, granted_reader}',
    'prewarm shows no rows, and is still allowed');
SELECT is(allowed($$residency('ten_pkey')$$), '{owner, monitor}',
    'residency does not bypass row security');
ALTER TABLE ten FORCE ROW LEVEL SECURITY;
ALTER ROLE granted_reader BYPASSRLS;
SELECT is(allowed($$read('ten', 0)$$), '{granted_reader}', 'FORCE and BYPASSRLS are honoured');
SELECT is(pinned, 0::bigint, 'no refusal left a pin') FROM buffers.summary;

SELECT * FROM finish();
ROLLBACK;
