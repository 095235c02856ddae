\set batch random(0, :scale * 20 - 1)
SELECT count(*), sum(id) FROM messages WHERE batch = :batch;
