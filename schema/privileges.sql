
-- Gives every view and function to the bootstrap superuser, whose objects REASSIGN OWNED never
-- moves.  A dump does not name their owner, as it does the schema's.
DO $$
DECLARE
    bootstrap CONSTANT regrole := 10;
    object text;
BEGIN
    FOR object IN SELECT identity FROM pg_temp.buffers_objects WHERE owner <> bootstrap LOOP
        EXECUTE format('ALTER %s OWNER TO %s', object, bootstrap);
    END LOOP;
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
            -- This runs the caller's statement with the caller's privileges.
            WHEN object.name = 'compare' THEN 'PUBLIC'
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
