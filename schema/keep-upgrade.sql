-- Kept relations: what an update from 2.0 changes.

CREATE FUNCTION buffers.kept_partitions_rows()
RETURNS TABLE (relation regclass, partition regclass, pages bigint, resident_pages bigint,
               allowed_pages bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_kept_partitions' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 100;

CREATE VIEW buffers.kept_partitions AS SELECT * FROM buffers.kept_partitions_rows();

COMMENT ON VIEW buffers.kept_partitions IS 'the partitions of the relations in buffers.kept';
COMMENT ON FUNCTION buffers.kept_partitions_rows IS 'internal: use the view buffers.kept_partitions';

-- Writes each entry anew, since 2.0 put an OID in its procedure's name.  The lock holds up a
-- rename, which would miss an entry that is being replaced.  The view's trigger must fire.
DO $$
DECLARE
    role CONSTANT text := current_setting('session_replication_role');
BEGIN
    IF EXISTS (SELECT FROM buffers.keep_list) THEN
        LOCK pg_proc IN SHARE ROW EXCLUSIVE MODE;
        SET LOCAL session_replication_role = origin;
        UPDATE buffers.keep_list SET relation_name = relation_name;
        PERFORM set_config('session_replication_role', role, true);
    END IF;
END $$;

