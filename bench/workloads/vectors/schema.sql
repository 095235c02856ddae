-- 1,000 documents per unit of scale, each with a random vector of 32 dimensions.  Needs pgvector.
SELECT setseed(0);
CREATE EXTENSION vector;

CREATE TABLE documents AS
SELECT id, (SELECT array_agg(random()) FROM generate_series(1, 32) WHERE id > 0)::vector(32) AS embedding,
	repeat('x', 500) AS body
FROM generate_series(1, :scale * 1000) id;
ALTER TABLE documents ADD PRIMARY KEY (id);
CREATE INDEX ON documents USING hnsw (embedding vector_l2_ops);

VACUUM ANALYZE documents;
