-- The statistics of the benchmarks.  results.sh loads this into a cluster of its own, which is idle
-- while anything is timed, and sets the variable "samples" to the file that suites append to.
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;

-- A series is one side of one comparison.  It has one value in each round, usually a time.
CREATE FOREIGN TABLE samples (series text, round bigint, value float8)
	SERVER files OPTIONS (filename :'samples', format 'csv');

-- Single transactions, as a client timed them, until round_medians() makes samples of them.
CREATE TABLE transactions (name text, side text, script int, ended float8, microseconds int);

-- The rows of results.  "low" and "high" bound the ratio, and "bound" is its floor, or for a figure
-- with no baseline a condition such as "<= 5".  A detail is left out of the manual.
CREATE TABLE figures (major int, suite text, position serial, work text, unit text, ours float8,
	baseline float8, ratio float8, low float8, high float8, control float8, bound text,
	verdict text, detail boolean);

-- Returns a value, and raises an error if it is NULL.
CREATE FUNCTION required(value anyelement, complaint text) RETURNS anyelement LANGUAGE plpgsql AS $$
BEGIN
	IF value IS NULL THEN
		RAISE no_data_found USING MESSAGE = complaint;
	END IF;
	RETURN value;
END $$;

CREATE FUNCTION median_of(name text) RETURNS float8 RETURN (
	SELECT required(percentile_cont(0.5) WITHIN GROUP (ORDER BY value),
		format('there are no samples of "%s"', name))
	FROM samples WHERE series = name);

-- The baseline's sample over ours, in each round that has both.
CREATE FUNCTION ratios(ours text, baseline text) RETURNS TABLE (round bigint, ratio float8)
BEGIN ATOMIC
	SELECT round, theirs.value / our.value FROM samples our JOIN samples theirs USING (round)
	WHERE our.series = ours AND theirs.series = baseline;
END;

-- The median of those ratios, and its 95% confidence interval.  That reaches 0.98 * sqrt(rounds)
-- ranks to each side of the middle, whatever the distribution.
CREATE FUNCTION ratio_of(ours text, baseline text) RETURNS TABLE (ratio float8, low float8, high float8)
BEGIN ATOMIC
	WITH rounds AS (SELECT ratio FROM ratios(ours, baseline))
	SELECT required(points[1], format('"%s" and "%s" have no round in common', ours, baseline)),
		points[2], points[3]
	FROM (SELECT least(0.5, 0.98 * sqrt(count(*)) / greatest(count(*) - 1, 1)) FROM rounds) span(reach),
		LATERAL (SELECT percentile_cont(ARRAY[0.5, 0.5 - reach, 0.5 + reach])
			WITHIN GROUP (ORDER BY ratio) FROM rounds) found(points);
END;

-- Cuts the transactions after the warm-up into rounds of so many seconds, less a short last one.
-- Returns each script's median as the series "NAME SCRIPT SIDE", and their mean by frequency as
-- "NAME SIDE".  Rounds are numbered by the clock, so a later run adds to a series.
CREATE FUNCTION round_medians(warm_up float8, length float8) RETURNS SETOF samples
BEGIN ATOMIC
	WITH timed AS (
		SELECT name, side, script, microseconds,
			(floor(start / length) + floor((ended - start) / length))::bigint AS round
		FROM transactions, (SELECT min(ended) + warm_up, max(ended) FROM transactions) run(start, finish)
		WHERE ended >= start AND ended < start + length * greatest(1, round((finish - start) / length))
	), spread AS (
		-- A whole microsecond is 3% of a short statement, so ties are spread evenly over theirs.
		SELECT *, microseconds - 0.5 + (row_number() OVER ties - 0.5)::float8 / count(*) OVER ties AS time
		FROM timed WINDOW ties AS (PARTITION BY name, side, script, round, microseconds)
	), medians AS (
		SELECT name, side, script, round, percentile_cont(0.5) WITHIN GROUP (ORDER BY time) / 1e6 AS median
		FROM spread GROUP BY name, side, script, round
	), weights AS (
		SELECT script, count(*) AS weight FROM timed GROUP BY script
	)
	SELECT concat_ws(' ', name, script, side), round, median FROM medians
	UNION ALL
	SELECT concat_ws(' ', name, side), round, sum(median * weight) / sum(weight)
	FROM medians JOIN weights USING (script)
	GROUP BY name, side, round HAVING count(*) = (SELECT count(*) FROM weights);
END;

-- The plans that auto_explain wrote as JSON into a piece of the server's log, in order.
CREATE FUNCTION logged_plans(log text) RETURNS TABLE (number bigint, plan jsonb)
BEGIN ATOMIC
	SELECT number - 1, (split_part(entry, E'\n\t}', 1) || '}')::jsonb
	FROM string_to_table(log, E' plan:\n') WITH ORDINALITY entries(entry, number) WHERE number > 1;
END;

-- The kinds of scan and join in those plans.  Only the later half counts, because a prepared
-- statement's first plans need not be its lasting one.
CREATE FUNCTION logged_nodes(log text) RETURNS text RETURN (
	WITH plans AS (SELECT * FROM logged_plans(log))
	SELECT string_agg(DISTINCT concat_ws(' ', CASE WHEN (node->'Parallel Aware')::boolean THEN 'Parallel' END,
		node->>'Node Type'), ', ')
	FROM plans, jsonb_path_query(plan, 'strict $.** ? (@."Node Type" like_regex "Scan|Join|Loop|Append")') node
	WHERE number > (SELECT count(*) / 2 FROM plans));

-- Three significant digits, or all those before the point.
CREATE FUNCTION rounded(value float8) RETURNS text
	RETURN round(value::numeric, CASE WHEN abs(value) >= 100 THEN 0 WHEN abs(value) >= 10 THEN 1 ELSE 2 END);

CREATE FUNCTION readable_ratio(ratio float8) RETURNS text
	RETURN CASE WHEN ratio < 1.1 THEN round(ratio::numeric, 3)::text ELSE rounded(ratio) END;

-- Seconds get a unit that suits them.  A "share" of the stock code's time is shown as a gain.
CREATE FUNCTION readable(value float8, unit text) RETURNS text RETURN CASE
	WHEN unit = 'share' THEN readable_ratio(1 / value) || '×'
	WHEN unit <> 's' OR value >= 1 THEN rounded(value) || ' ' || unit
	WHEN value >= 1e-3 THEN rounded(value * 1e3) || ' ms'
	ELSE rounded(value * 1e6) || ' µs' END;

CREATE FUNCTION readable_bound(bound text) RETURNS text
	RETURN replace(replace(bound, '<=', '≤'), '>=', '≥');

-- A figure's ratio, with its interval, its verdict, and under 1.1 a control that is off by 1%.
CREATE FUNCTION readable_outcome(figure figures) RETURNS text RETURN concat_ws(', ',
	readable_ratio(figure.ratio) || CASE WHEN figure.low < figure.high
		THEN format(' (%s–%s)', readable_ratio(figure.low), readable_ratio(figure.high)) ELSE '' END,
	CASE WHEN figure.ratio < 1.1 AND abs(figure.control - 1) >= 0.01 THEN 'control ' || readable_ratio(figure.control) END,
	nullif(figure.verdict, ''));

-- A figure as a line for the terminal.
CREATE FUNCTION readable(figure figures) RETURNS text RETURN figure.work || ': ' || concat_ws('; ',
	readable(figure.ours, figure.unit) || coalesce(' against ' || readable(figure.baseline, figure.unit), ''),
	nullif(readable_outcome(figure), ''), 'floor ' || readable_bound(figure.bound));

-- The figures of these suites as the lines of one Markdown table, with the major versions side by
-- side.  A detail that missed its floor or failed is always shown.
CREATE FUNCTION markdown_table(suites text[], with_details boolean) RETURNS SETOF text
BEGIN ATOMIC
	WITH majors AS (
		SELECT DISTINCT major FROM figures WHERE suite = ANY (suites)
	), works AS (
		SELECT suite, work, max(bound) AS bound, max(position) AS position
		FROM figures WHERE suite = ANY (suites)
		GROUP BY suite, work HAVING bool_or(with_details OR NOT detail OR verdict ~ 'MISSED|FAILED')
	), lines(suite_position, position, line) AS (
		SELECT 0, 0, '| Work | Floor |' || string_agg(format(' On %s | Ratio |', major), '' ORDER BY major)
		FROM majors
		UNION ALL
		SELECT 0, 1, '|---|--:|' || string_agg('--:|---|', '') FROM majors
		UNION ALL
		SELECT array_position(suites, suite), position, format('| %s | %s |', work, readable_bound(bound)) || (
			SELECT string_agg(format(' %s | %s |', readable(ours, unit), readable_outcome(figure)), '' ORDER BY majors.major)
			FROM majors LEFT JOIN figures figure
				ON (figure.major, figure.suite, figure.work) = (majors.major, works.suite, works.work))
		FROM works
	)
	SELECT line FROM lines ORDER BY suite_position, position;
END;
