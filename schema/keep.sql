-- Kept relations: what an installation creates.

CREATE FUNCTION buffers.keep_list_written()
RETURNS trigger
AS 'MODULE_PATHNAME', 'buffers_sql_keep_list_written' LANGUAGE C VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION buffers.keep(rel regclass)
RETURNS bigint
AS 'MODULE_PATHNAME', 'buffers_sql_keep' LANGUAGE C STRICT VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION buffers.keep(regclass) IS
    'keeps a table or an index in shared_buffers until release(), and returns its pages';

CREATE FUNCTION buffers.release(rel regclass)
RETURNS boolean
AS 'MODULE_PATHNAME', 'buffers_sql_release' LANGUAGE C STRICT VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION buffers.release(regclass) IS
    'stops keeping a relation, and returns whether it was listed';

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

CREATE VIEW buffers.kept AS SELECT * FROM buffers.kept_rows();

COMMENT ON VIEW buffers.keep_list IS 'the names given to buffers.keep()';
COMMENT ON VIEW buffers.kept IS 'the relations of this database that are kept in shared_buffers';
COMMENT ON FUNCTION buffers.keep_list_rows IS 'internal: use the view buffers.keep_list';
COMMENT ON FUNCTION buffers.keep_list_written IS 'internal: writes to the view buffers.keep_list';
COMMENT ON FUNCTION buffers.kept_rows IS 'internal: use the view buffers.kept';

CREATE FUNCTION buffers.kept_partitions_rows()
RETURNS TABLE (relation regclass, partition regclass, pages bigint, resident_pages bigint,
               allowed_pages bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_kept_partitions' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 100;

CREATE VIEW buffers.kept_partitions AS SELECT * FROM buffers.kept_partitions_rows();

COMMENT ON VIEW buffers.kept_partitions IS 'the partitions of the relations in buffers.kept';
COMMENT ON FUNCTION buffers.kept_partitions_rows IS 'internal: use the view buffers.kept_partitions';
