-- Times the queries of RandomTiming.pm.  A ratio is stock CPU time over ours, in the executor.

CREATE TABLE timings (seed int, about text, scan text, query text, ratio numeric);

-- A ratio under 0.98 counts only once it has been measured again at greater length, twice.
CREATE PROCEDURE try_query(seed int, about text, scan text, query text) LANGUAGE plpgsql AS $$
DECLARE
	rounds int;
	ratio numeric;
BEGIN
	PERFORM set_config('enable_' || kind, (kind = scan)::text, true)
	FROM unnest('{seqscan, indexscan, bitmapscan}'::text[]) kind;
	FOREACH rounds IN ARRAY '{2, 10, 40}'::int[] LOOP
		ratio := (buffers.compare(query, rounds)).cpu_speedup;
		EXIT WHEN ratio >= 0.98;
	END LOOP;
	INSERT INTO timings VALUES (seed, about, scan, query, round(ratio, 2));
END $$;

CREATE VIEW worst AS
	SELECT format(E'%s  seed %s, %s, %s\n      %s', ratio, seed, scan, about,
				  left(regexp_replace(query, '\s+', ' ', 'g'), 400))
	FROM timings ORDER BY ratio LIMIT 10;

CREATE VIEW overall AS
	SELECT format('%s queries; stock time over ours is from %s to %s, with a median of %s', count(*),
				  min(ratio), max(ratio), percentile_disc(0.5) WITHIN GROUP (ORDER BY ratio))
	FROM timings;
