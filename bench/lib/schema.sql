-- The benchmark's own functions.  Those in C exist only in its build of the library.
CREATE SCHEMA bench;

CREATE FUNCTION bench.expect_clients(clients int) RETURNS void
	LANGUAGE c STRICT AS '$libdir/buffers', 'bench_expect_clients';
CREATE FUNCTION bench.rendezvous() RETURNS timestamptz
	LANGUAGE c STRICT AS '$libdir/buffers', 'bench_rendezvous';
CREATE FUNCTION bench.repeat_access(access text, rel regclass, starts timestamptz, ends timestamptz)
	RETURNS float8 LANGUAGE c STRICT AS '$libdir/buffers', 'bench_repeat_access';
CREATE FUNCTION bench.fill_pool(pages int) RETURNS int
	LANGUAGE c STRICT AS '$libdir/buffers', 'bench_fill_pool';
CREATE FUNCTION bench.time_discard(relations int, first_block int, method text) RETURNS float8
	LANGUAGE c STRICT AS '$libdir/buffers', 'bench_time_discard';

CREATE TABLE bench.turns (position serial, series text, clients int, length interval, call text);

-- One client's part in all turns.  Round 0 warms up.
CREATE FUNCTION bench.take_turns(client int, rounds int)
	RETURNS TABLE (series text, round int, rate float8) LANGUAGE plpgsql AS $$
DECLARE
	turn bench.turns;
	starts timestamptz;
BEGIN
	FOR r IN 0..rounds LOOP
		FOR turn IN SELECT * FROM bench.turns t ORDER BY t.position * (r % 2 * 2 - 1) LOOP
			starts := bench.rendezvous();
			CONTINUE WHEN client > turn.clients;
			PERFORM pg_sleep_until(starts);
			EXECUTE 'SELECT ' || turn.call INTO rate USING starts, starts + turn.length;
			series := turn.series;
			round := r;
			IF r > 0 THEN
				RETURN NEXT;
			END IF;
		END LOOP;
	END LOOP;
END $$;

CREATE FUNCTION bench.cancel_turns() RETURNS bigint LANGUAGE sql AS $$
	SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE query LIKE '%bench.take_turns(%'
$$;

-- Queries per second.  The query that runs past the end, when other clients may have
-- stopped, counts only if it is the first.
CREATE FUNCTION bench.repeat_query(query text, lookups text, ends timestamptz) RETURNS float8
	LANGUAGE plpgsql AS $$
DECLARE
	began timestamptz := clock_timestamp();
	finished timestamptz;
	queries int := 0;
BEGIN
	PERFORM set_config('buffers.lookups', lookups, true);
	LOOP
		EXECUTE query;
		EXIT WHEN queries > 0 AND clock_timestamp() > ends;
		queries := queries + 1;
		finished := clock_timestamp();
		EXIT WHEN finished > ends;
	END LOOP;
	RETURN queries / extract(epoch FROM finished - began);
END $$;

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
