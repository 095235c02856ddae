-- 200 partitions per unit of scale, of 500 rows each.
CREATE TABLE events (id int, device int, payload text) PARTITION BY RANGE (id);
SELECT format('CREATE TABLE events_%s PARTITION OF events FOR VALUES FROM (%s) TO (%s)',
	n, n * 500, n * 500 + 500)
FROM generate_series(0, :scale * 200 - 1) n \gexec

INSERT INTO events
SELECT id, id * 7919::bigint % 100000, repeat('x', 60) FROM generate_series(0, :scale * 100000 - 1) id;
ALTER TABLE events ADD PRIMARY KEY (id);
CREATE INDEX ON events (device);

VACUUM ANALYZE events;
