-- Tables that are searched and written by random keys.  Only even IDs exist, so odd ones can be added.
SELECT :scale * 100000 AS rows \gset
SET max_parallel_maintenance_workers = 0;

CREATE TABLE users AS
SELECT 2 * n AS id, md5(n::text)::uuid AS token, left(md5(n::text), 12) || '@example.com' AS email,
	n % 1000 AS score, repeat('x', 60) AS about
FROM generate_series(1, :rows) n;
ALTER TABLE users ADD PRIMARY KEY (id);
CREATE UNIQUE INDEX ON users (token);
CREATE UNIQUE INDEX ON users (email);

CREATE TABLE teams AS SELECT 2 * n AS id FROM generate_series(1, :rows / 5) n;
ALTER TABLE teams ADD PRIMARY KEY (id);

-- Five scattered rows for each team.  A random 15% of the pages have a mark, which is under 1000 in the
-- first tenth.
CREATE TABLE tasks AS
SELECT 2 * (1 + n::bigint * 7919 % (:rows / 5))::int AS team, 2 * (1 + abs(hashint4(n) % :rows)) AS owner,
	n % 1000 AS hours,
	CASE WHEN n % 88 = 0 AND abs(hashint4(n) % 100) < 15 THEN abs(hashint4(-n) % 1000) + 1000 * (n > :rows / 10)::int END AS mark,
 repeat('x', 40) AS title
FROM generate_series(1, :rows) n;
CREATE INDEX ON tasks (team);
CREATE INDEX ON tasks (mark) WHERE mark IS NOT NULL;
ALTER TABLE tasks ADD FOREIGN KEY (team) REFERENCES teams ON DELETE CASCADE;

CREATE TABLE visits (visitor int REFERENCES users, seconds int);

CREATE TABLE shards (id int, score int, about text) PARTITION BY HASH (id);
SELECT format('CREATE TABLE shard%s PARTITION OF shards FOR VALUES WITH (MODULUS 2, REMAINDER %1$s)', n)
FROM generate_series(0, 1) n \gexec
INSERT INTO shards SELECT id, score, left(about, 20) FROM users;
ALTER TABLE shards ADD PRIMARY KEY (id);

-- A folder's documents were written at different times.
CREATE TABLE documents (folder int, body text);
ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
INSERT INTO documents SELECT n % (:rows / 10000), repeat(md5(n::text), 80) FROM generate_series(1, :rows / 25) n;
CREATE INDEX ON documents (folder);

-- A rolled-back insertion leaves its dead entries, so each batch has keys of its own.
CREATE FUNCTION keys_of(batch int, count int)
RETURNS TABLE (n int, id int, token uuid, email text, team int, new_id int, new_token uuid, new_email text)
BEGIN ATOMIC
	SELECT DISTINCT ON (hashint4(k + batch)) n, 2 * k, md5(k::text)::uuid, left(md5(k::text), 12) || '@example.com',
		2 * (1 + k % (:rows / 5)), 2 * k + 1, md5(k || ' ' || batch)::uuid, left(md5(batch || ' ' || k), 12) || '@example.org'
	FROM generate_series(1, count) n, abs(hashint4(batch * 100000 + n) % :rows) AS hash, int4(hash + 1) AS k
	ORDER BY hashint4(k + batch);
END;

CREATE TABLE wanted AS SELECT * FROM keys_of(0, 400);

-- One row in a hundred is due.
CREATE TABLE reminders AS SELECT id, n % 100 AS day FROM keys_of(0, :rows / 25);
CREATE TABLE logins AS SELECT n, token FROM keys_of(0, :rows / 10) ORDER BY n;
CREATE INDEX ON logins (n);

CREATE TABLE filler WITH (fillfactor = 10) AS SELECT repeat('x', 500) FROM generate_series(1, 4096);

VACUUM ANALYZE;
