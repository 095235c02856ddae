-- 150,000 records per unit of scale, of about 170 bytes, analyzed but never vacuumed.
--
-- "account", "city" and "region" each have 1,000 values, at random.  "rank" is a random key whose
-- index grew with the table, so its leaves are scattered over its file.
SELECT setseed(0);

CREATE TABLE records (id int, account int, rank int, day int, amount int,
	name text, email text, city text, note text, region int);
CREATE INDEX ON records (rank);
INSERT INTO records
SELECT id, floor(random() * 1000), floor(random() * 1e9), id / 2000, random() * 10000,
	'Name ' || id, 'user' || id || '@example.org', 'City ' || floor(random() * 1000),
	repeat('x', 50 + id % 41), floor(random() * 1000)
FROM generate_series(1, :scale * 150000) id;
ALTER TABLE records ADD PRIMARY KEY (id);

CREATE TABLE ten AS SELECT * FROM records WHERE id <= 10;

ANALYZE records, ten;

-- Sets the hint bits.
SELECT count(note) FROM records;
