-- 50,000 places per unit of scale, of about 170 bytes, in random order, with an index of each type.
SELECT setseed(0);

CREATE TABLE places AS
SELECT id, point(random() * 1000, random() * 1000) AS entrance, point(random() * 1000, random() * 1000) AS centre,
	floor(random() * :scale * 25000)::int AS owner, floor(random() * 10)::int AS kind,
	floor(random() * :scale * 50000)::int AS visits, repeat('x', 90) AS description
FROM generate_series(1, :scale * 50000) id;
CREATE INDEX ON places USING gist (entrance);
CREATE INDEX ON places USING spgist (centre);
CREATE INDEX ON places USING hash (owner);
CREATE INDEX ON places (kind, visits);

VACUUM ANALYZE places;
