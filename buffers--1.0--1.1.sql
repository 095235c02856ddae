\echo Use "ALTER EXTENSION buffers UPDATE" to load this file. \quit

-- A schema's owner can replace whatever is in it.  CREATE EXTENSION runs this script too, so
-- the error also undoes what the script of 1.0 did to the schema.  Until the check has
-- passed, no name may be looked up in the schema.

DO $$
DECLARE
    owner pg_catalog.name;
BEGIN
    SELECT rolname INTO owner
    FROM pg_catalog.pg_namespace n
    JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) n.nspowner
    WHERE nspname OPERATOR(pg_catalog.=) 'buffers' AND NOT rolsuper;
    IF FOUND THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "buffers" must be owned by a superuser',
            DETAIL = pg_catalog.format('Its owner, "%s", could replace the extension''s objects.',
                                       VARIADIC ARRAY[owner]),
            HINT = 'Rename the schema if it is not the extension''s.  Otherwise check what it '
                   'holds, and run ALTER SCHEMA buffers OWNER TO CURRENT_USER.';
    END IF;
END $$;

-- The views of 1.0, for pg_read_all_stats.  A GRANT in this script records all of an object's
-- privileges as the extension's own, and pg_dump would then leave out those that the user
-- had granted or revoked.  So the record is put back to what it was, plus the new grant.

DO $$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    object record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR object IN
        SELECT command, p.*
        FROM unnest('{pages, relations, summary, usage_counts, stats}'::text[]) AS view,
             LATERAL (VALUES
                 (format('SELECT ON buffers.%s', view),
                  'pg_class'::regclass, format('buffers.%s', view)::regclass::oid),
                 (format('EXECUTE ON FUNCTION buffers.%s_rows()', view),
                  'pg_proc', format('buffers.%s_rows()', view)::regprocedure::oid)
             ) AS o (command, class, id)
        LEFT JOIN pg_init_privs p ON (classoid, objoid, objsubid) = (class, id, 0)
    LOOP
        EXECUTE format('GRANT %s TO pg_read_all_stats', object.command);
        UPDATE pg_init_privs
        SET initprivs = object.initprivs || ARRAY(SELECT item FROM unnest(initprivs) AS item
                                                  WHERE item::text ^@ 'pg_read_all_stats=')
        WHERE (classoid, objoid, objsubid) = (object.classoid, object.objoid, 0);

        -- From PostgreSQL 17 on, the record also depends on the roles that it names.
        DELETE FROM pg_shdepend
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND (classid, objid, objsubid, deptype) = (object.classoid, object.objoid, 0, 'i')
          AND refobjid NOT IN (SELECT grantee FROM aclexplode(object.initprivs));
    END LOOP;
    PERFORM set_config('search_path', path, true);
END $$;

-- Who gains, and why pages are missed.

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

REVOKE ALL ON FUNCTION buffers.index_stats_rows, buffers.miss_causes_rows FROM PUBLIC;
GRANT EXECUTE ON FUNCTION buffers.index_stats_rows, buffers.miss_causes_rows TO pg_read_all_stats;
GRANT SELECT ON buffers.index_stats, buffers.miss_causes TO pg_read_all_stats;
-- Kept relations.  The table is a stored format; see docs/keep.md.

CREATE TABLE buffers.keep_list (
    schema_name pg_catalog.name,
    relation_name pg_catalog.name,
    PRIMARY KEY (schema_name, relation_name)
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('buffers.keep_list'::pg_catalog.regclass,
                                           ''::pg_catalog.text);
COMMENT ON TABLE buffers.keep_list IS 'the names given to buffers.keep()';
COMMENT ON INDEX buffers.keep_list_pkey IS 'a relation is listed once';

-- Whoever dumps the database must read it, and pg_class shows the same names to all.
GRANT SELECT ON buffers.keep_list TO PUBLIC;

CREATE FUNCTION buffers.keep_list_written()
RETURNS trigger
AS 'MODULE_PATHNAME', 'buffers_sql_keep_list_written' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION buffers.keep_list_written IS 'internal: puts a restored list into effect';

CREATE TRIGGER written AFTER INSERT ON buffers.keep_list
FOR EACH ROW EXECUTE FUNCTION buffers.keep_list_written();
ALTER TABLE buffers.keep_list ENABLE ALWAYS TRIGGER written;

CREATE FUNCTION buffers.keep(rel regclass)
RETURNS bigint
AS 'MODULE_PATHNAME', 'buffers_sql_keep' LANGUAGE C STRICT VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION buffers.keep(regclass) IS
    'keeps a table or an index in shared_buffers until release(), and returns its pages';

CREATE FUNCTION buffers.release(rel regclass)
RETURNS boolean
AS 'MODULE_PATHNAME', 'buffers_sql_release' LANGUAGE C STRICT VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION buffers.release(regclass) IS
    'stops keeping a relation, and returns whether it was listed';

CREATE FUNCTION buffers.kept_rows()
RETURNS TABLE (relation regclass, pages bigint, resident_pages bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_kept' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION buffers.kept_rows IS 'internal: use the view buffers.kept';

CREATE VIEW buffers.kept AS SELECT * FROM buffers.kept_rows();
COMMENT ON VIEW buffers.kept IS 'the relations of this database that are kept in shared_buffers';

REVOKE ALL ON FUNCTION buffers.keep_list_written, buffers.keep(regclass),
    buffers.release(regclass), buffers.kept_rows FROM PUBLIC;
GRANT EXECUTE ON FUNCTION buffers.kept_rows TO pg_read_all_stats;
GRANT SELECT ON buffers.kept TO pg_read_all_stats;
