-- Timing one statement on both sides.

CREATE FUNCTION buffers.compare(query text, rounds integer DEFAULT 10)
RETURNS TABLE (served_ms numeric, stock_ms numeric, speedup numeric, speedup_low numeric,
               speedup_high numeric, cpu_speedup numeric)
AS 'MODULE_PATHNAME', 'buffers_sql_compare' LANGUAGE C STRICT VOLATILE PARALLEL UNSAFE ROWS 1;
COMMENT ON FUNCTION buffers.compare IS
    'times a read-only query, served and on the stock code in turns, with a warm cache';

