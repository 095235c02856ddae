-- Twelve partitions of narrow rows, 15,000 each per unit of scale, from 100 sensors at random.
SELECT setseed(0);

CREATE TABLE readings (month int, sensor int, value int) PARTITION BY LIST (month);
SELECT format('CREATE TABLE readings_%1$s PARTITION OF readings FOR VALUES IN (%1$s)', month)
FROM generate_series(1, 12) month \gexec

INSERT INTO readings
SELECT month, floor(random() * 100), n FROM generate_series(1, 12) month, generate_series(1, :scale * 15000) n;
CREATE INDEX ON readings (sensor);

VACUUM ANALYZE readings;
