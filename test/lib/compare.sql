-- Compares lookups on with off inside the server, so that one round trip takes many queries.

CREATE TYPE observation AS (rows text[], counts text[], plan text[], index_pages bigint,
							lookups bigint, hits bigint);

CREATE FUNCTION scan_counts(relations regclass[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
	RETURN (SELECT array_agg(ARRAY[pg_stat_get_xact_numscans(relation),
								   pg_stat_get_xact_tuples_returned(relation),
								   pg_stat_get_xact_tuples_fetched(relation),
								   pg_stat_get_xact_blocks_fetched(relation)])
			FROM unnest(relations) AS relation);
END $$;

-- The statements' rows, and then their error if they raise one.
CREATE FUNCTION output_of(statements text[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
	output text[] := '{}';
	statement text;
	item record;
BEGIN
	BEGIN
		FOREACH statement IN ARRAY statements LOOP
			IF statement ~ '^(FETCH|MOVE)' THEN
				output := output || statement;
			END IF;
			IF statement ~ '^(DECLARE|MOVE|CLOSE)' THEN
				EXECUTE statement;
			ELSE
				FOR item IN EXECUTE statement LOOP
					output := output || item::text;
				END LOOP;
			END IF;
		END LOOP;
	EXCEPTION WHEN OTHERS THEN
		output := output || format('ERROR %s: %s', SQLSTATE, SQLERRM);
	END;
	RETURN output;
END $$;

CREATE FUNCTION observe(setting text, statements text[], relations regclass[])
RETURNS observation LANGUAGE plpgsql AS $$
DECLARE
	seen observation;
	before bigint[] := scan_counts(relations);
	after bigint[];
	earlier record;
BEGIN
	PERFORM set_config('buffers.lookups', setting, true);
	SELECT lookups, hits INTO earlier FROM buffers.stats;
	seen.rows := output_of(statements);
	SELECT lookups - earlier.lookups, hits - earlier.hits INTO seen.lookups, seen.hits
	FROM buffers.stats;
	after := scan_counts(relations);
	seen.counts := ARRAY(
		SELECT format('%s: %s scans, %s read, %s fetched', relations[n],
					  after[n][1] - before[n][1], after[n][2] - before[n][2],
					  after[n][3] - before[n][3])
		FROM generate_subscripts(relations, 1) AS n);
	seen.index_pages := sum(after[n][4] - before[n][4])
	FROM generate_series(2, cardinality(relations)) AS n;
	seen.plan := output_of(ARRAY[
		'EXPLAIN (ANALYZE, COSTS off, TIMING off, SUMMARY off, BUFFERS off) ' || statements[1]]);
	RETURN seen;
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

-- Whichever run comes first kills dead index entries, and so reads more of them.  A copy also
-- lacks the marks of a later stock scan.  Counts may therefore take a few runs to agree.
-- Rows must agree each time.
CREATE FUNCTION compare(setup text, statements text[]) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
	relations regclass[] := 't'::text::regclass || ARRAY(
		SELECT indexrelid::regclass FROM pg_index WHERE indrelid = 't'::text::regclass);
	served observation;
	stock observation;
	difference text;
BEGIN
	EXECUTE setup;
	FOR run IN 1..3 LOOP
		PERFORM buffers.drop_all() WHERE run = 3;
		served := observe('on', statements, relations);
		stock := observe('off', statements, relations);
		difference := first_difference('rows', served.rows, stock.rows);
		EXIT WHEN difference IS NOT NULL;
		difference := coalesce(first_difference('counts', served.counts, stock.counts),
							   first_difference('plan', served.plan, stock.plan));
		EXIT WHEN difference IS NULL;
	END LOOP;
	RETURN json_build_object(
		'difference', difference, 'lookups', served.lookups, 'hits', served.hits,
		'rows', cardinality(stock.rows), 'pages_on', served.index_pages, 'pages_off', stock.index_pages,
		'error', substring(stock.rows[cardinality(stock.rows)] FROM '^ERROR .*'),
		'plan', (SELECT string_agg(translate(btrim(substr(line, 2, length(line) - 2), '"'), E'\n', ' '),
								   E'\n')
				 FROM unnest(stock.plan) AS line));
END $$;
