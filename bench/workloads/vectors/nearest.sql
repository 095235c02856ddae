\set seed random(1, 1000000)
SELECT count(*), sum(id) FROM (
	SELECT id FROM documents
	ORDER BY embedding <-> (SELECT array_agg(hashint4(:seed + n) / 2 ^ 32 + 0.5)::vector FROM generate_series(1, 32) n)
	LIMIT 40) found;
