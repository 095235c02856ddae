-- Kept relations: what an installation creates, and an update from 1.1 finds in place.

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

