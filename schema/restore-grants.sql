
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
