-- 20 batches per unit of scale, each on 100 consecutive pages, but not in order.  The rows are wide,
-- so that a scan's time goes to reading pages.
CREATE TABLE messages AS
SELECT id, id / 700 * 379 % (:scale * 20) AS batch, repeat('x', 1000) AS body
FROM generate_series(0, :scale * 14000 - 1) id;
CREATE INDEX ON messages (batch);

VACUUM ANALYZE messages;
