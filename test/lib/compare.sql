-- Compares lookups on with off inside the server, so that one round trip takes many queries.
-- The queries are on a table t, and come from RandomQuery.pm as JSON.

CREATE TYPE observation AS (rows text[], counts text[], plan text[], calls text,
							index_pages bigint, toast_scans bigint,
							served bigint, copy_hits bigint, refusals text[]);

CREATE FUNCTION scan_counts(relations regclass[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
	RETURN (SELECT array_agg(ARRAY[pg_stat_get_xact_numscans(relation),
								   pg_stat_get_xact_tuples_returned(relation),
								   pg_stat_get_xact_tuples_fetched(relation),
								   pg_stat_get_xact_blocks_fetched(relation)])
			FROM unnest(relations) AS relation);
END $$;

-- The scans of these relations so far, by the reason why they were not served, or as "served".
CREATE FUNCTION scans_by_reason(relations regclass[]) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
	RETURN (SELECT coalesce(jsonb_object_agg(reason, sum), '{}')
			FROM (SELECT coalesce(reason, 'served') AS reason, sum(scans) FROM buffers.scans
				  WHERE relation = ANY (relations) GROUP BY 1) AS sums);
END $$;

-- A loop over a query's rows would keep it from using workers.
CREATE FUNCTION rows_of(statement text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY EXECUTE format('SELECT _::text FROM (%s) AS _', statement);
END $$;

-- The statements' rows, and then their error if they raise one.
CREATE FUNCTION output_of(statements jsonb, role text, parallel bool) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
	output text[] := '{}';
	statement text;
	item record;
BEGIN
	BEGIN
		PERFORM set_config('role', role, true) WHERE role IS NOT NULL;
		FOR statement IN SELECT jsonb_array_elements_text(statements) LOOP
			IF statement ~ '^(FETCH|MOVE)' THEN
				output := output || statement;
			END IF;
			IF statement ~ '^(DECLARE|MOVE|CLOSE)' THEN
				EXECUTE statement;
			ELSIF parallel THEN
				output := ARRAY(SELECT rows_of(statement));
			ELSE
				FOR item IN EXECUTE statement LOOP
					output := output || item::text;
				END LOOP;
			END IF;
		END LOOP;
		PERFORM set_config('role', 'none', true) WHERE role IS NOT NULL;
	EXCEPTION WHEN OTHERS THEN
		output := output || format('ERROR %s: %s', SQLSTATE, SQLERRM);
	END;
	RETURN output;
END $$;

CREATE FUNCTION sorted(lines text[]) RETURNS text[]
RETURN ARRAY(SELECT line FROM unnest(lines) AS line ORDER BY line COLLATE "C");

CREATE FUNCTION error_in(lines text[]) RETURNS text
RETURN substring(lines[cardinality(lines)] FROM '^ERROR .*');

-- The first of the relations is the table, and the others are its indexes.
CREATE FUNCTION observe(setting text, query jsonb, relations regclass[])
RETURNS observation LANGUAGE plpgsql AS $$
DECLARE
	seen observation;
	toast_index oid := (SELECT indexrelid FROM pg_index, pg_class
						WHERE oid = relations[1] AND indrelid = reltoastrelid);
	toast_scans bigint := pg_stat_get_xact_numscans(toast_index);
	before bigint[] := scan_counts(relations);
	after bigint[];
	scans_before jsonb;
	copy_hits_before bigint;
BEGIN
	PERFORM set_config('buffers.lookups', setting, true), set_config('test.calls', '', true);
	IF setting = 'on' THEN
		scans_before := scans_by_reason(relations);
		copy_hits_before := (SELECT copy_hits FROM buffers.stats);
	END IF;
	seen.rows := output_of(query->'statements', query->>'role', query ? 'workers');
	seen.calls := current_setting('test.calls');
	seen.toast_scans := pg_stat_get_xact_numscans(toast_index) - toast_scans;
	after := scan_counts(relations);
	IF setting = 'on' THEN
		seen.copy_hits := (SELECT copy_hits FROM buffers.stats) - copy_hits_before;
		SELECT coalesce(sum(scans) FILTER (WHERE reason = 'served'), 0),
			   coalesce(array_agg(reason) FILTER (WHERE reason <> 'served' AND scans > 0), '{}')
		INTO seen.served, seen.refusals
		FROM jsonb_each(scans_by_reason(relations)) AS _ (reason, total),
			 LATERAL (SELECT total::bigint - coalesce(scans_before->reason, '0')::bigint) AS moved (scans);
	END IF;
	seen.counts := ARRAY(
		SELECT format('%s: %s scans, %s read, %s fetched', relations[n],
					  after[n][1] - before[n][1], after[n][2] - before[n][2],
					  after[n][3] - before[n][3])
		FROM generate_subscripts(relations, 1) AS n);
	seen.index_pages := sum(after[n][4] - before[n][4])
	FROM generate_series(2, cardinality(relations)) AS n;
	seen.plan := output_of(
		jsonb_build_array('EXPLAIN (ANALYZE, COSTS off, TIMING off, SUMMARY off, BUFFERS off) '
						  || (query->'statements'->>0)),
		query->>'role', false);

	-- Which of several processes gets which row, or meets which error, is up to chance.
	IF (query->'workers')::int > 1 THEN
		seen.toast_scans := 0;
		seen.rows := CASE WHEN error_in(seen.rows) IS NULL THEN sorted(seen.rows)
						  ELSE '{"ERROR 22012: in a worker"}' END;
	END IF;
	RETURN seen;
END $$;

-- The rows of the query's witness, by the server's own sequential scans.
CREATE FUNCTION witness(query jsonb) RETURNS text[] LANGUAGE plpgsql
SET buffers.lookups = off SET max_parallel_workers_per_gather = 0
SET enable_seqscan = on SET enable_indexscan = off SET enable_bitmapscan = off
SET enable_sort = on SET enable_hashjoin = on SET enable_nestloop = on AS $$
BEGIN
	RETURN output_of(jsonb_build_array(query->>'witness'), query->>'role', false);
END $$;

-- One of the lines, each as often as it occurs, that "others" lacks; or NULL.
CREATE FUNCTION stray_line(lines text[], others text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	RETURN (SELECT left(min(line), 300)
			FROM (SELECT unnest(lines) EXCEPT ALL SELECT unnest(others)) AS strays (line));
END $$;

CREATE FUNCTION first_difference(part text, served text[], stock text[]) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
	IF served = stock THEN
		RETURN NULL;
	END IF;
	RETURN (SELECT format(E'%s, line %s of %s on and %s off:\n  on: %s\n off: %s', part, line,
						  cardinality(served), cardinality(stock),
						  left(coalesce(a, '(no more)'), 300), left(coalesce(b, '(no more)'), 300))
			FROM unnest(served, stock) WITH ORDINALITY AS lines(a, b, line)
			WHERE a IS DISTINCT FROM b LIMIT 1);
END $$;

-- How the served rows differ from the witness's, or NULL.  Another plan meets other errors, so
-- an error settles nothing.  Unless the query is "complete", it returns only some of those rows,
-- and a cursor can return one twice.
CREATE FUNCTION witness_difference(query jsonb, served text[], true_rows text[]) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
	IF error_in(served) IS NOT NULL OR error_in(true_rows) IS NOT NULL THEN
		RETURN NULL;
	ELSIF query ? 'complete' THEN
		RETURN coalesce('witness, lacks ' || stray_line(served, true_rows),
						'witness, also has ' || stray_line(true_rows, served));
	END IF;
	RETURN 'witness, lacks ' || stray_line(
		ARRAY(SELECT DISTINCT line FROM unnest(served) AS line WHERE line !~ '^(FETCH|MOVE)'), true_rows);
END $$;

-- The documented differences: a served scan counts the descents that it makes for a list, and does
-- not count as fetched the row on which its filter raises an error.  An error also hides the plan.
CREATE FUNCTION comparable(lines text[], stock observation) RETURNS text[]
RETURN ARRAY(SELECT CASE WHEN error_in(stock.rows) IS NOT NULL OR error_in(stock.plan) IS NOT NULL
						 THEN regexp_replace(line, '(?<=^t_\w+: )\d+| \d+ fetched', '', 'g')
						 WHEN array_to_string(stock.plan, E'\n') ~ '(?n)Index Cond: .*= ANY'
						 THEN regexp_replace(line, '(?<=^t_\w+: )\d+|(?<=Index Searches: )\d+', 'some')
						 ELSE line END
			 FROM unnest(lines) AS line);

-- Whichever run comes first kills dead index entries, and so reads more of them.  A copy also
-- lacks the marks of a later stock scan.  Counts may therefore take a few runs to agree.
-- Rows must agree each time.
CREATE FUNCTION compare(query jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
	relations regclass[] := 't'::text::regclass || ARRAY(
		SELECT indexrelid::regclass FROM pg_index WHERE indrelid = 't'::text::regclass);
	served observation;
	stock observation;
	difference text;
	true_rows text[];
BEGIN
	EXECUTE query->>'setup';
	FOR run IN 1..3 LOOP
		PERFORM buffers.drop_all() WHERE run = 3;
		served := observe('on', query, relations);
		stock := observe('off', query, relations);
		difference := coalesce(
			first_difference('rows', served.rows, stock.rows),
			first_difference('calls of an operator', ARRAY[served.calls], ARRAY[stock.calls]));
		EXIT WHEN difference IS NOT NULL OR (query->'workers')::int > 1;
		difference := coalesce(
			first_difference('counts', comparable(served.counts, stock), comparable(stock.counts, stock)),
			first_difference('plan', comparable(served.plan, stock), comparable(stock.plan, stock)));
		EXIT WHEN difference IS NULL;
	END LOOP;
	IF difference IS NULL AND query ? 'witness' THEN
		EXECUTE query->>'setup';	-- so that a prepared statement is planned anew
		true_rows := witness(query);
		difference := witness_difference(query, served.rows, true_rows);
	END IF;
	RETURN json_build_object(
		'difference', difference, 'error', error_in(stock.rows), 'rows', cardinality(stock.rows),
		'witnessed', cardinality(true_rows) > 0 AND error_in(true_rows) IS NULL,
		'served', served.served, 'refusals', served.refusals, 'copy_hits', served.copy_hits,
		'pages_on', served.index_pages, 'pages_off', stock.index_pages,
		'toast_on', served.toast_scans, 'toast_off', stock.toast_scans,
		'plan', (SELECT string_agg(translate(btrim(substr(line, 2, length(line) - 2), '"'), E'\n', ' '),
								   E'\n')
				 FROM unnest(stock.plan) AS line));
END $$;
