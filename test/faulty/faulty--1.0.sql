\echo Use "CREATE EXTENSION faulty" to load this file. \quit

-- A page holds one counter, repeated in every word.  The storage is shared memory.
-- "callback" is read, write or sync.

-- Until further notice, that callback does this first, for one relation or (-1) for all:
-- nothing, fail (EIO), full (ENOSPC), exit (FATAL), reenter (call the API), or wait
-- until it is given another action, which it then takes.
CREATE FUNCTION faulty_inject(callback text, action text, relation int DEFAULT -1)
	RETURNS void AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- How often the callback was entered.
CREATE FUNCTION faulty_calls(callback text) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- The counter in storage, whatever the pool holds.
CREATE FUNCTION faulty_stored(relation int, block int) RETURNS int
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Was the relation written since its last sync began?
CREATE FUNCTION faulty_unsynced(relation int) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Makes calls of the API in the given order, right or wrong, and returns the counter that
-- the last "get" or "add" saw.  Steps are separated by spaces:
--   pin zero share lock get add dirty unlock unpin    on the current pin and block
--   flush sync truncate drop     truncate keeps the blocks before the current one
--   other     switch between two pins, which outlive the call
--   next      go to the next block
--   badlock register nosource     lock in mode 0; register a source; go on with source 0
CREATE FUNCTION faulty_do(steps text, relation int DEFAULT 0, block int DEFAULT 0)
	RETURNS int AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Takes such steps once, at the next "abort" or in a before_shmem_exit, on_shmem_exit or
-- on_proc_exit callback, and then logs "faulty: cleaned up".
CREATE FUNCTION faulty_do_later(moment text, steps text, relation int)
	RETURNS void AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION faulty_add(relation int, block int) RETURNS int
	RETURN faulty_do('pin lock add dirty unlock unpin', relation, block);

CREATE FUNCTION faulty_get(relation int, block int) RETURNS int
	RETURN faulty_do('pin share get unlock unpin', relation, block);

CREATE FUNCTION faulty_flush(relation int) RETURNS int
	RETURN faulty_do('flush', relation);
