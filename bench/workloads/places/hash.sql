\set first random(0, :scale * 25000 - 100)
SELECT count(*), sum(visits) FROM generate_series(0, 99) n JOIN places ON owner = :first + n;
