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

