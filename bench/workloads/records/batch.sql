\set batch random(0, :scale * 75 - 1)
SELECT count(*), sum(amount) FROM records WHERE batch = :batch;
