-- What more or less memory would do.

CREATE FUNCTION buffers.sizing_rows()
RETURNS TABLE (factor float8, bytes bigint, read_ratio float8)
AS 'MODULE_PATHNAME', 'buffers_sql_sizing' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 7;

CREATE VIEW buffers.sizing AS SELECT * FROM buffers.sizing_rows();

COMMENT ON VIEW buffers.sizing IS
    'the pages that scans would read with other sizes of shared_buffers, over those read now';
COMMENT ON FUNCTION buffers.sizing_rows IS 'internal: use the view buffers.sizing';

