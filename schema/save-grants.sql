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

