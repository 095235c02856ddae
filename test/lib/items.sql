-- The table for join.sql.
CREATE TABLE item AS SELECT id, id * 2 AS price FROM generate_series(1, 1000) id;
ALTER TABLE item ADD PRIMARY KEY (id);
VACUUM ANALYZE item;
