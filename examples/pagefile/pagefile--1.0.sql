\echo Use "CREATE EXTENSION pagefile" to load this file. \quit

CREATE FUNCTION pagefile_write(file int, block bigint, data bytea) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION pagefile_write(int, bigint, bytea) IS
	'Replaces a page with the data, padded with zeros';

CREATE FUNCTION pagefile_read(file int, block bigint) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION pagefile_read(int, bigint) IS
	'Returns a whole page; zeros if it was never written';

CREATE FUNCTION pagefile_flush(file int) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION pagefile_flush(int) IS
	'Makes all earlier writes to a file durable';

CREATE FUNCTION pagefile_truncate(file int, blocks bigint) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION pagefile_truncate(int, bigint) IS
	'Discards all but the first blocks of a file';

CREATE FUNCTION pagefile_drop(file int) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION pagefile_drop(int) IS
	'Deletes a file and its cached pages';

REVOKE ALL ON FUNCTION
	pagefile_write(int, bigint, bytea),
	pagefile_read(int, bigint),
	pagefile_flush(int),
	pagefile_truncate(int, bigint),
	pagefile_drop(int)
FROM PUBLIC;
