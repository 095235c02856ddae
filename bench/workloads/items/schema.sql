-- 100,000 items per unit of scale, of about 200 bytes.  "rank" is a permutation of "id", so
-- neighbours in its index are on unrelated pages.
SELECT setseed(0);

CREATE TABLE kinds AS SELECT id, id % 7 AS tax FROM generate_series(1, 1000) id;
ALTER TABLE kinds ADD PRIMARY KEY (id);

CREATE TABLE items (id int, rank int, kind int, related int, price int, description text);
INSERT INTO items
SELECT row_number() OVER (), rank, 1 + floor(random() * 1000), 1 + floor(random() * :scale * 100000),
	random() * 1000, repeat('x', 150)
FROM (SELECT rank FROM generate_series(1, :scale * 100000) rank ORDER BY random()) shuffled;
ALTER TABLE items ADD PRIMARY KEY (id);
CREATE INDEX ON items (rank);

VACUUM ANALYZE kinds, items;
