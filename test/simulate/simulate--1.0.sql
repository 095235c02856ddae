\echo Use "CREATE EXTENSION simulate" to load this file. \quit

-- Runs a statement that many times, each for a time drawn from its side's array.  With a seed
-- it is a new statement, and without one the session's last.  "verdicts" counts the times that
-- it was found slower, and "total_ms" is the time of all its executions.
CREATE FUNCTION simulate(seed bigint, runs bigint, stock float8[], served float8[],
    OUT stock_calls bigint, OUT samples bigint, OUT slower boolean, OUT verdicts bigint,
    OUT total_ms float8, OUT saved_ms float8, OUT speedup float8, OUT speedup_low float8,
    OUT speedup_high float8)
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Gives the latest statement one more sample.
CREATE FUNCTION add_sample(served boolean, ms float8) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
