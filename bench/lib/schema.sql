-- The benchmark's own routines, in each cluster that is measured.
CREATE SCHEMA bench;

-- Runs a statement once for each number from 1 on, which stands for %1$s, and commits each.
CREATE PROCEDURE bench.for_each(count int, statement text) LANGUAGE plpgsql AS $$
BEGIN
	FOR number IN 1..count LOOP
		EXECUTE format(statement, number);
		COMMIT;
	END LOOP;
END $$;

-- Repeats a query, each time in a transaction of its own, so that it holds back no pruning.
-- Gives its rate, and that of other sessions' writing transactions, per second.
CREATE PROCEDURE bench.read_for(query text, length interval, OUT reads float8, OUT writes float8)
	LANGUAGE plpgsql AS $$
DECLARE
	began timestamptz := clock_timestamp();
	first_xid bigint := txid_snapshot_xmax(txid_current_snapshot());
	queries int := 0;
	seconds float8;
BEGIN
	WHILE clock_timestamp() < began + length LOOP
		EXECUTE query;
		COMMIT;
		queries := queries + 1;
	END LOOP;
	seconds := extract(epoch FROM clock_timestamp() - began);
	reads := queries / seconds;
	writes := (txid_snapshot_xmax(txid_current_snapshot()) - first_xid) / seconds;
END $$;

-- A field of this backend's /proc/self/status that is a size, in megabytes.
CREATE FUNCTION bench.process_mb(field text) RETURNS float8
	RETURN substring(pg_read_file('/proc/self/status') FROM field || ':\s*(\d+)')::float8 / 1024;
