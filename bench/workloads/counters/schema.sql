-- The first 200 rows, on two pages, take all the traffic.  The rest make the index worth using.
CREATE TABLE counters (id int PRIMARY KEY, value bigint) WITH (fillfactor = 70);
INSERT INTO counters SELECT id, 0 FROM generate_series(1, 100000) id;

VACUUM ANALYZE counters;
