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
