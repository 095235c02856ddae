-- What an installation creates, and an update from 1.1 finds in place.

CREATE FUNCTION buffers.reset_stats()
RETURNS void
AS 'MODULE_PATHNAME', 'buffers_sql_reset_stats' LANGUAGE C VOLATILE PARALLEL SAFE;

CREATE FUNCTION buffers.miss_causes_rows()
RETURNS TABLE (cause text, misses bigint)
AS 'MODULE_PATHNAME', 'buffers_sql_miss_causes' LANGUAGE C VOLATILE PARALLEL SAFE ROWS 5;

CREATE VIEW buffers.miss_causes AS SELECT * FROM buffers.miss_causes_rows();

COMMENT ON FUNCTION buffers.miss_causes_rows IS 'internal: use the view buffers.miss_causes';
