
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
