\echo Use "CREATE EXTENSION buffers" or "ALTER EXTENSION buffers UPDATE" to load this file. \quit

-- The start of every script.  No name is looked up in the extension's schema, and the server
-- puts the path back when the script ends.
SET LOCAL search_path = pg_catalog, pg_temp;

-- Only superusers may have a hand in the schema.  Anyone else could add a function such as
-- buffers.prewarm(text), which a superuser would then call in place of the extension's.
DO $$
DECLARE
    schema pg_namespace := (SELECT n FROM pg_namespace n WHERE nspname = 'buffers');
    superusers oid[] := ARRAY(SELECT oid FROM pg_roles WHERE rolsuper);
    stranger record;
BEGIN
    IF schema.nspowner <> ALL (superusers) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "buffers" must be owned by a superuser',
            DETAIL = format('Its owner, "%s", could replace the extension''s objects.',
                            pg_get_userbyid(schema.nspowner)),
            HINT = 'Rename the schema if it is not the extension''s.  Otherwise check what it '
                   'holds, and run ALTER SCHEMA buffers OWNER TO CURRENT_USER.';
    END IF;

    SELECT pg_describe_object(tableoid, oid, 0) AS object, owner INTO stranger
    FROM (SELECT tableoid, oid, relnamespace, relowner FROM pg_class UNION ALL
          SELECT tableoid, oid, pronamespace, proowner FROM pg_proc UNION ALL
          SELECT tableoid, oid, oprnamespace, oprowner FROM pg_operator UNION ALL
          SELECT tableoid, oid, typnamespace, typowner FROM pg_type
         ) AS o (tableoid, oid, namespace, owner)
    WHERE namespace = schema.oid AND owner <> ALL (superusers);
    IF FOUND THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'schema "buffers" must hold only objects of superusers',
            DETAIL = format('Role "%s" owns %s.', pg_get_userbyid(stranger.owner), stranger.object),
            HINT = 'Drop the object, or move it to another schema.';
    END IF;

    -- What ALTER DEFAULT PRIVILEGES gave was not meant for this schema, and is taken back.
    FOR stranger IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS name,
               grantee IN (SELECT d.grantee FROM pg_default_acl, aclexplode(defaclacl) AS d
                           WHERE defaclrole = schema.nspowner AND defaclobjtype = 'n'
                             AND d.privilege_type = 'CREATE') AS by_default
        FROM aclexplode(schema.nspacl)
        WHERE privilege_type = 'CREATE' AND grantee <> ALL (superusers)
    LOOP
        IF NOT stranger.by_default THEN
            RAISE insufficient_privilege USING
                MESSAGE = 'only superusers may have the CREATE privilege on schema "buffers"',
                DETAIL = format('It is granted to %s.', stranger.name),
                HINT = format('Run REVOKE CREATE ON SCHEMA buffers FROM %s CASCADE.', stranger.name);
        END IF;
        EXECUTE format('REVOKE CREATE ON SCHEMA buffers FROM %s CASCADE', stranger.name);
    END LOOP;
END $$;

-- For the later steps, until end.sql drops it: the extension's views and functions.
CREATE TEMPORARY VIEW buffers_objects AS
SELECT o.*, kind || ' ' || (pg_identify_object(class, id, 0)).identity AS identity
FROM (SELECT tableoid, oid, 'TABLE', relname, relowner, coalesce(relacl, acldefault('r', relowner))
      FROM pg_class WHERE relnamespace = 'buffers'::regnamespace
      UNION ALL
      SELECT tableoid, oid, 'FUNCTION', proname, proowner, coalesce(proacl, acldefault('f', proowner))
      FROM pg_proc WHERE pronamespace = 'buffers'::regnamespace
     ) AS o (class, id, kind, name, owner, acl)
JOIN pg_depend ON (classid, objid, deptype) = (class, id, 'e')
JOIN pg_extension e ON e.oid = refobjid AND extname = 'buffers';

-- Notes what the user has granted and revoked, for restore-grants.sql: the differences from
-- the privileges that the extension's scripts left.  Objects are known by name, so that the
-- update may drop one and create it again.
CREATE TEMPORARY TABLE buffers_grants AS
SELECT identity, change.*
FROM pg_temp.buffers_objects
LEFT JOIN pg_init_privs ON (classoid, objoid, objsubid) = (class, id, 0),
LATERAL coalesce(initprivs, acldefault(CASE kind WHEN 'TABLE' THEN 'r' ELSE 'f' END::"char", owner))
    AS initial,
LATERAL (
    SELECT now.grantee IS NOT NULL AS granted, grantee, privilege_type, is_grantable
    FROM aclexplode(acl) AS now
    FULL JOIN aclexplode(initial) AS was USING (grantee, privilege_type, is_grantable)
    WHERE now.grantee IS NULL OR was.grantee IS NULL
) AS change
WHERE grantee <> owner;

-- Makes way for statistics-new.sql.  The views are replaced and not dropped, since the user's
-- own may depend on them.

-- A view cannot lose a column, so the new "reads" takes the place of lookup_fallbacks.  Nothing
-- may go on reading it under the old name.
DO $$
DECLARE
    users text;
BEGIN
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ') INTO users
    FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE refclassid = 'pg_class'::regclass AND refobjid = 'buffers.stats'::regclass
      AND attname = 'lookup_fallbacks';
    IF users IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = 'cannot remove column lookup_fallbacks from view buffers.stats',
            DETAIL = format('It is used by %s.', users),
            HINT = 'The column was always 0.  Define those objects without it, and update again.';
    END IF;
END $$;
ALTER VIEW buffers.stats RENAME COLUMN lookup_fallbacks TO reads;

-- Their columns change.  Until the views are replaced, they read nothing.
CREATE OR REPLACE VIEW buffers.stats AS
SELECT NULL::bigint AS hits, NULL::bigint AS misses, NULL::float8 AS hit_ratio,
       NULL::bigint AS refreshes, NULL::bigint AS evictions, NULL::bigint AS dropped_pages,
       NULL::bigint AS pin_retries, NULL::bigint AS lock_waits, NULL::bigint AS lookups,
       NULL::bigint AS reads, NULL::bigint AS fast_drops, NULL::bigint AS full_scan_drops,
       NULL::bigint AS writes, NULL::timestamptz AS stats_reset;
DROP FUNCTION buffers.stats_rows;

CREATE OR REPLACE VIEW buffers.index_stats AS
SELECT NULL::oid AS database, NULL::regclass AS relation, NULL::text AS reason,
       NULL::bigint AS scans, NULL::bigint AS copy_hits, NULL::bigint AS located_hits,
       NULL::bigint AS misses, NULL::oid AS index_oid;
DROP FUNCTION buffers.index_stats_rows;
-- The statistics views that both an installation and an update from 1.1 create or replace.

CREATE FUNCTION buffers.status_rows()
RETURNS TABLE (item text, active boolean, amount bigint, detail text)
AS 'MODULE_PATHNAME', 'buffers_sql_status' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 15;

CREATE VIEW buffers.status AS SELECT * FROM buffers.status_rows();

CREATE FUNCTION buffers.gains_rows()
RETURNS TABLE (database oid, queryid bigint, calls bigint, stock_calls bigint, samples bigint,
               served_ms float8, stock_ms float8, speedup float8, speedup_low float8,
               speedup_high float8, saved_ms float8, slower boolean)
AS 'MODULE_PATHNAME', 'buffers_sql_gains' LANGUAGE C VOLATILE PARALLEL SAFE;

-- As numeric, so that round(speedup, 2) works, and without digits that mean nothing.
CREATE VIEW buffers.gains AS
SELECT database, queryid, calls, stock_calls, samples,
       round(served_ms::numeric, 5) AS served_ms, round(stock_ms::numeric, 5) AS stock_ms,
       round(speedup::numeric, 3) AS speedup, round(speedup_low::numeric, 3) AS speedup_low,
       round(speedup_high::numeric, 3) AS speedup_high, round(saved_ms::numeric, 1) AS saved_ms,
       slower
FROM buffers.gains_rows();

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

CREATE OR REPLACE VIEW buffers.index_stats AS
SELECT database,
       CASE WHEN database = (SELECT oid FROM pg_database WHERE datname = current_database())
            THEN index_oid::regclass
       END AS relation,
       reason, scans, copy_hits, located_hits, misses, index_oid, reads
FROM buffers.index_stats_rows();

CREATE FUNCTION buffers.stats_rows()
RETURNS TABLE (hits bigint, misses bigint, refreshes bigint, evictions bigint,
               dropped_pages bigint, pin_retries bigint, lock_waits bigint, lookups bigint,
               reads bigint, fast_drops bigint, full_scan_drops bigint, writes bigint,
               stats_reset timestamptz, copy_hits bigint, located_hits bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_stats' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 1;

CREATE OR REPLACE VIEW buffers.stats AS
SELECT hits, misses, hits::float8 / NULLIF(hits + misses, 0)::float8 AS hit_ratio,
       refreshes, evictions, dropped_pages, pin_retries, lock_waits, lookups, reads,
       fast_drops, full_scan_drops, writes, stats_reset, copy_hits, located_hits
FROM buffers.stats_rows();

COMMENT ON VIEW buffers.status IS 'the version, each part and why it is not active, and the totals';
COMMENT ON VIEW buffers.gains IS 'what each statement gains from being served';
COMMENT ON VIEW buffers.scans IS
    'scans of each table and index of this database: those served, and why others were not';
COMMENT ON VIEW buffers.index_stats IS
    'scans of each index of every database: those served, and why others were not';
COMMENT ON VIEW buffers.stats IS 'activity since the server started or the last reset';
COMMENT ON VIEW buffers.miss_causes IS 'the misses of buffers.stats, by cause';
COMMENT ON FUNCTION buffers.status_rows IS 'internal: use the view buffers.status';
COMMENT ON FUNCTION buffers.gains_rows IS 'internal: use the view buffers.gains';
COMMENT ON FUNCTION buffers.scans_rows IS 'internal: use the view buffers.scans';
COMMENT ON FUNCTION buffers.index_stats_rows IS 'internal: use the view buffers.index_stats';
COMMENT ON FUNCTION buffers.stats_rows IS 'internal: use the view buffers.stats';
COMMENT ON FUNCTION buffers.reset_stats() IS 'clears every count and measurement in the views';

-- Makes way for keep-new.sql.  keep-migrate.sql finishes the move from the table of 1.1.

LOCK buffers.keep_list;

-- These would go with the table without a word.
DO $$
DECLARE
    additions text;
BEGIN
    SELECT string_agg(addition, ', ') INTO additions
    FROM (SELECT format('trigger %I', tgname) FROM pg_trigger
          WHERE tgrelid = 'buffers.keep_list'::regclass AND NOT tgisinternal
            AND tgfoid <> 'buffers.keep_list_written'::regproc
          UNION ALL
          SELECT format('rule %I', rulename) FROM pg_rewrite WHERE ev_class = 'buffers.keep_list'::regclass
          UNION ALL
          SELECT format('policy %I', polname) FROM pg_policy WHERE polrelid = 'buffers.keep_list'::regclass
          UNION ALL
          SELECT 'row security' FROM pg_class WHERE oid = 'buffers.keep_list'::regclass AND relrowsecurity
          UNION ALL
          SELECT format('constraint %I', conname) FROM pg_constraint
          WHERE conrelid = 'buffers.keep_list'::regclass AND contype NOT IN ('p', 'n')
          UNION ALL
          SELECT format('column %I', attname) FROM pg_attribute
          WHERE attrelid = 'buffers.keep_list'::regclass AND attnum > 2 AND NOT attisdropped
          UNION ALL
          SELECT format('grants on column %I', attname) FROM pg_attribute
          WHERE attrelid = 'buffers.keep_list'::regclass AND attacl <> '{}'
            AND NOT attisdropped) AS found (addition);
    IF additions IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = 'cannot replace table buffers.keep_list with a view',
            DETAIL = format('It has %s.', additions),
            HINT = 'Remove those, and update.';
    END IF;
END $$;

-- The user's views on the table, defined while it still has its name.  Only those of superusers
-- are made anew, since parsing a definition can run functions that its author chose.
CREATE TEMPORARY TABLE buffers_readers AS
SELECT oid::regclass AS view, pg_get_viewdef(oid) AS query, reloptions
FROM pg_class
WHERE relkind = 'v' AND relowner IN (SELECT oid FROM pg_roles WHERE rolsuper) AND oid IN (
    SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid)
    WHERE refclassid = 'pg_class'::regclass AND refobjid = 'buffers.keep_list'::regclass);

-- This also takes the table out of the extension's list of tables to dump.
ALTER EXTENSION buffers DROP TABLE buffers.keep_list;
ALTER TABLE buffers.keep_list RENAME TO old_keep_list;

CREATE OR REPLACE VIEW buffers.kept AS
SELECT NULL::regclass AS relation, NULL::bigint AS pages, NULL::bigint AS resident_pages;
DROP FUNCTION buffers.kept_rows;

-- Kept relations: what both an installation and an update from 1.1 create or replace.

CREATE FUNCTION buffers.keep_list_rows()
RETURNS TABLE (schema_name name, relation_name name)
AS 'MODULE_PATHNAME', 'buffers_sql_keep_list' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 10;

-- A dump of 1.1 copies its rows into this view.
CREATE VIEW buffers.keep_list AS SELECT * FROM buffers.keep_list_rows();

CREATE TRIGGER written INSTEAD OF INSERT OR UPDATE OR DELETE ON buffers.keep_list
FOR EACH ROW EXECUTE FUNCTION buffers.keep_list_written();

CREATE FUNCTION buffers.kept_rows()
RETURNS TABLE (relation regclass, pages bigint, resident_pages bigint, allowed_pages bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_kept' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 10;

CREATE OR REPLACE VIEW buffers.kept AS SELECT * FROM buffers.kept_rows();

COMMENT ON VIEW buffers.keep_list IS 'the names given to buffers.keep()';
COMMENT ON VIEW buffers.kept IS 'the relations of this database that are kept in shared_buffers';
COMMENT ON FUNCTION buffers.keep_list_rows IS 'internal: use the view buffers.keep_list';
COMMENT ON FUNCTION buffers.keep_list_written IS 'internal: writes to the view buffers.keep_list';
COMMENT ON FUNCTION buffers.kept_rows IS 'internal: use the view buffers.kept';

-- Moves the names and the user's views from the table of 1.1 to the new list.

-- The trigger must fire, whatever the session has set.
DO $$
DECLARE
    role CONSTANT text := current_setting('session_replication_role');
BEGIN
    SET LOCAL session_replication_role = origin;
    INSERT INTO buffers.keep_list SELECT schema_name, relation_name FROM buffers.old_keep_list;
    PERFORM set_config('session_replication_role', role, true);
END $$;

-- A script may replace only the extension's own views, so each is one for a moment.
DO $$
DECLARE
    reader record;
BEGIN
    FOR reader IN SELECT * FROM pg_temp.buffers_readers LOOP
        EXECUTE format('ALTER EXTENSION buffers ADD VIEW %s', reader.view);
        EXECUTE format('CREATE OR REPLACE VIEW %s %s AS %s', reader.view,
                       (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
                        FROM pg_options_to_table(reader.reloptions)),
                       reader.query);
        EXECUTE format('ALTER EXTENSION buffers DROP VIEW %s', reader.view);
    END LOOP;
END $$;

DO $$
DECLARE
    users text;
BEGIN
    DROP TABLE buffers.old_keep_list, pg_temp.buffers_readers;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS users = PG_EXCEPTION_DETAIL;
    RAISE dependent_objects_still_exist USING
        MESSAGE = 'cannot replace table buffers.keep_list with a view',
        DETAIL = replace(users, 'old_keep_list', 'keep_list'),
        HINT = 'Drop those objects, update, and create them again.';
END $$;

-- Gives every view and function the privileges that docs/sql.md lists, and takes away all
-- others, such as those that came from ALTER DEFAULT PRIVILEGES.  No other piece grants any.
DO $$
DECLARE
    object record;
    role text;
BEGIN
    FOR object IN SELECT * FROM pg_temp.buffers_objects LOOP
        FOR role IN
            SELECT grantee::regrole FROM aclexplode(object.acl)
            WHERE grantee NOT IN (0, object.owner)
        LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', object.identity, role);
        END LOOP;
        EXECUTE format('REVOKE ALL ON %s FROM PUBLIC', object.identity);

        role := CASE
            -- These check the caller's privileges on the table.
            WHEN object.name IN ('prewarm', 'drop_relation', 'residency') THEN 'PUBLIC'
            -- pg_class shows the same names to all.
            WHEN object.name IN ('keep_list', 'keep_list_rows') THEN 'PUBLIC'
            WHEN object.kind = 'TABLE' OR object.name LIKE '%\_rows' THEN 'pg_read_all_stats'
        END;
        IF role IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO %s',
                           CASE object.kind WHEN 'TABLE' THEN 'SELECT' ELSE 'EXECUTE' END,
                           object.identity, role);
        END IF;
    END LOOP;
END $$;

-- Lets the database's owner restore a dump of 1.1.  The view's trigger skips that role's rows.
GRANT INSERT (schema_name, relation_name) ON buffers.keep_list TO pg_database_owner;

-- Repeats what save-grants.sql noted.  In a script, GRANT and REVOKE record all of an object's
-- privileges as the extension's own, and pg_dump would then leave out the user's.  So the
-- record is put back after each.
DO $$
DECLARE
    change record;
BEGIN
    FOR change IN
        SELECT *, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_temp.buffers_grants JOIN pg_temp.buffers_objects USING (identity)
        JOIN pg_init_privs ON (classoid, objoid, objsubid) = (class, id, 0)
        ORDER BY granted
    LOOP
        EXECUTE format(CASE WHEN NOT change.granted THEN 'REVOKE %s ON %s FROM %s'
                            WHEN change.is_grantable THEN 'GRANT %s ON %s TO %s WITH GRANT OPTION'
                            ELSE 'GRANT %s ON %s TO %s' END,
                       change.privilege_type, change.identity, change.role);
        UPDATE pg_init_privs SET initprivs = change.initprivs
        WHERE (classoid, objoid, objsubid) = (change.class, change.id, 0);

        -- From PostgreSQL 17 on, the record also depends on the roles that it names.
        DELETE FROM pg_shdepend
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND (classid, objid, objsubid, deptype) = (change.class, change.id, 0, 'i')
          AND refobjid NOT IN (SELECT grantee FROM aclexplode(change.initprivs));
    END LOOP;
END $$;

DROP TABLE pg_temp.buffers_grants;

-- The end of every script.
DROP VIEW pg_temp.buffers_objects;
