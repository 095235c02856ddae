-- What each statement gains.

CREATE FUNCTION buffers.gains_rows()
RETURNS TABLE (database oid, queryid bigint, calls bigint, stock_calls bigint, samples bigint,
               served_ms float8, stock_ms float8, speedup float8, speedup_low float8,
               speedup_high float8, saved_ms float8, slower boolean)
AS 'MODULE_PATHNAME', 'buffers_sql_gains' LANGUAGE C VOLATILE PARALLEL SAFE;

-- As numeric, so that round(speedup, 2) works, and without digits that mean nothing.
CREATE VIEW buffers.gains AS
SELECT database, queryid, calls, stock_calls, samples,
       round(served_ms::numeric, 5) AS served_ms, round(stock_ms::numeric, 5) AS stock_ms,
       round(speedup::numeric, 3) AS speedup, round(speedup_low::numeric, 3) AS speedup_low,
       round(speedup_high::numeric, 3) AS speedup_high, round(saved_ms::numeric, 1) AS saved_ms,
       slower
FROM buffers.gains_rows();

COMMENT ON VIEW buffers.gains IS 'what each statement gains from being served';
COMMENT ON FUNCTION buffers.gains_rows IS 'internal: use the view buffers.gains';

