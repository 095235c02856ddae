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
