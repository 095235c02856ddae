\echo Use "CREATE EXTENSION buffers" or "ALTER EXTENSION buffers UPDATE" to load this file. \quit

-- The start of every script.  No name is looked up in the extension's schema, and the server
-- puts the path back when the script ends.
SET LOCAL search_path = pg_catalog, pg_temp;

-- Only superusers may have a hand in the schema.  Anyone else could add a function such as
-- buffers.prewarm(text), which a superuser would then call in place of the extension's.
DROP FUNCTION IF EXISTS pg_temp.buffers_check_schema, pg_temp.buffers_end_restore;
CREATE FUNCTION pg_temp.buffers_check_schema() RETURNS void LANGUAGE plpgsql AS $$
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
                   'holds, and run ALTER SCHEMA buffers OWNER TO CURRENT_USER.  Restore a dump '
                   'with --single-transaction or --no-owner.';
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

-- A dump from after REASSIGN OWNED gives the schema to another role.  If this transaction has
-- done that, the role has had no chance to use it, and the schema is taken back.  The rest of
-- the dump gives that role the list and more, so that is taken back at the commit.
DO $$
DECLARE
    heir regrole := (
        SELECT refobjid FROM pg_shdepend d JOIN pg_roles r ON r.oid = refobjid
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND (classid, objid, deptype) = ('pg_namespace'::regclass, 'buffers'::regnamespace, 'o')
          AND d.xmin = pg_current_xact_id()::xid AND NOT rolsuper);
BEGIN
    IF heir IS NULL THEN
        PERFORM pg_temp.buffers_check_schema();
        DROP FUNCTION pg_temp.buffers_check_schema;
        RETURN;
    END IF;
    ALTER SCHEMA buffers OWNER TO CURRENT_USER;
    PERFORM pg_temp.buffers_check_schema();
    RAISE WARNING 'schema "buffers" is not given to role %, which is not a superuser', heir;

    CREATE FUNCTION pg_temp.buffers_end_restore() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET session_replication_role = origin AS $restore$
    BEGIN
        -- New entries, since those of the dump may do more than name a relation.
        UPDATE buffers.keep_list SET relation_name = relation_name;
        EXECUTE format('REVOKE ALL ON SCHEMA buffers FROM %1$s CASCADE;
                        REVOKE ALL ON ALL TABLES IN SCHEMA buffers FROM %1$s CASCADE;
                        REVOKE ALL ON ALL FUNCTIONS IN SCHEMA buffers FROM %1$s CASCADE', NEW.heir);
        PERFORM pg_temp.buffers_check_schema();
        RETURN NULL;
    END $restore$;
    CREATE TEMPORARY TABLE buffers_restore (heir regrole) ON COMMIT DROP;
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON pg_temp.buffers_restore INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION pg_temp.buffers_end_restore();
    ALTER TABLE pg_temp.buffers_restore ENABLE ALWAYS TRIGGER at_commit;
    ALTER EXTENSION buffers DROP TABLE pg_temp.buffers_restore;
    ALTER EXTENSION buffers DROP FUNCTION pg_temp.buffers_end_restore;
    ALTER EXTENSION buffers DROP FUNCTION pg_temp.buffers_check_schema;
    INSERT INTO pg_temp.buffers_restore VALUES (heir);
END $$;

-- The server records the schema's first privileges, and before version 17 that record outlives
-- a role.  A dump would revoke from the owner that it names, so it names none.
DO $$
BEGIN
    IF to_regclass('buffers.stats') IS NULL THEN
        EXECUTE format('REVOKE ALL ON SCHEMA buffers FROM %s',
                       (SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'buffers'));
    END IF;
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

