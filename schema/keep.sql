-- Kept relations.  The table is a stored format; see docs/keep.md.

CREATE TABLE buffers.keep_list (
    schema_name pg_catalog.name,
    relation_name pg_catalog.name,
    PRIMARY KEY (schema_name, relation_name)
) USING heap;
SELECT pg_catalog.pg_extension_config_dump('buffers.keep_list'::pg_catalog.regclass,
                                           ''::pg_catalog.text);
COMMENT ON TABLE buffers.keep_list IS 'the names given to buffers.keep()';
COMMENT ON INDEX buffers.keep_list_pkey IS 'a relation is listed once';

CREATE FUNCTION buffers.keep_list_written()
RETURNS trigger
AS 'MODULE_PATHNAME', 'buffers_sql_keep_list_written' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION buffers.keep_list_written IS 'internal: puts a restored list into effect';

CREATE TRIGGER written AFTER INSERT ON buffers.keep_list
FOR EACH ROW EXECUTE FUNCTION buffers.keep_list_written();
ALTER TABLE buffers.keep_list ENABLE ALWAYS TRIGGER written;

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

CREATE FUNCTION buffers.kept_rows()
RETURNS TABLE (relation regclass, pages bigint, resident_pages bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_kept' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION buffers.kept_rows IS 'internal: use the view buffers.kept';

CREATE VIEW buffers.kept AS SELECT * FROM buffers.kept_rows();
COMMENT ON VIEW buffers.kept IS 'the relations of this database that are kept in shared_buffers';
