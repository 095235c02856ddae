
-- The end of every script.
DROP VIEW pg_temp.buffers_objects;
