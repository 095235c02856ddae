/*
 * replay.c
 *		Replay of the records that create, remove or shorten relations.
 *
 * The server has no hook for replay, so three redo routines in RmgrTable are wrapped.
 * They run in the startup process, with no lightweight lock held.
 *
 * Replay scans for a removal unless it has cached the size of every fork that exists.
 * We supply the missing sizes if we can bound the buffers of all the record's relations.
 * There is no later pass to rely on, since restartpoints wait for nobody and the files
 * go at once.  A relation is bounded if replay has known it since its creation, or if a
 * census covers it.  Otherwise we take a census in place of the server's scan, and it
 * serves the next records too.  For a truncation the server caches the sizes by itself.
 *
 * The pool is cleared after the server's routine, when no query on a standby can load the
 * pages again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "catalog/pg_tablespace_d.h"
#include "catalog/storage_xlog.h"
#include "commands/dbcommands_xlog.h"

#include "compat/vacuum.h"
#include "drop/internal.h"

typedef void (*RedoRoutine)(XLogReaderState *record);

static RedoRoutine next_transaction_redo;
static RedoRoutine next_storage_redo;
static RedoRoutine next_database_redo;

/* A relation that never exists.  It is watched from the moment of each census. */
static const Storage census_witness = {GLOBALTABLESPACE_OID, InvalidOid, 1};

/*
 * Replay forgets all cached sizes now and then, and measures the files afresh.  To tell
 * whether it has, we cache the one size that it never does, and that is true of every
 * logged relation: its initialization fork has no blocks.
 */
static void
start_watching(Storage storage)
{
	STORAGE_OPEN(storage)->smgr_cached_nblocks[INIT_FORKNUM] = 0;
}

static bool
is_still_watched(Storage storage)
{
	return smgrnblocks_cached(STORAGE_OPEN(storage), INIT_FORKNUM) == 0;
}

/*
 * Fills sizes[] with what replay has cached, or else with what is on disk.  Sets
 * *server_scans if there is a file whose size replay has not cached.
 */
static DropOutcome
measure_relations(const Storage *doomed, int count, ForkSizes *sizes, bool *server_scans)
{
	for (int i = 0; i < count; i++)
	{
		for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
		{
			struct stat status;

			sizes[i].blocks[fork] = smgrnblocks_cached(STORAGE_OPEN(doomed[i]), fork);
			if (BlockNumberIsValid(sizes[i].blocks[fork]))
				continue;
			sizes[i].blocks[fork] = 0;
			if (drop_stat_segment(doomed[i], fork, 0, &status))
			{
				sizes[i].blocks[fork] = Min(status.st_size / BLCKSZ, RELSEG_SIZE);
				*server_scans = true;
			}
			else if (errno != ENOENT)
				return DROP_DAMAGED_FILE;
		}
	}
	return DROP_FAST;
}

/*
 * Can the last census be used for this relation?  Replay makes buffers up to the size
 * that it has cached, even past the end of the file.  So it must not have forgotten one
 * since.
 */
static bool
is_covered(Storage storage, const ForkSizes *sizes)
{
	return is_still_watched(census_witness) &&
		   census_covers(storage, sizes->blocks[MAIN_FORKNUM]);
}

/*
 * Caches sizes past which these relations have no buffer, or leaves them to the server.
 *
 * A main fork that is watched since its creation was extended by replay alone, so its
 * cached size bounds its buffers.  A census taken here needs no test of the files,
 * because replay holds the relations' locks, and nobody can load their pages any more.
 */
static DropOutcome
cache_bounds(const Storage *doomed, int count, ForkSizes *sizes)
{
	DropOutcome outcome = DROP_FAST;

	for (int i = 0; i < count; i++)
	{
		DropOutcome obstacle;

		if (is_still_watched(doomed[i]))
			continue;
		obstacle = census_obstacle(doomed[i]);
		if (obstacle != DROP_FAST)
			return obstacle;
		if (outcome == DROP_FAST && !is_covered(doomed[i], &sizes[i]))
			outcome = DROP_UNPROVEN_SIZE;
	}
	if (outcome == DROP_UNPROVEN_SIZE)
	{
		census_take();
		start_watching(census_witness);
	}

	for (int i = 0; i < count; i++)
	{
		if (is_still_watched(doomed[i]))
			drop_raise_maps(&sizes[i]);
		else
			census_raise(doomed[i], &sizes[i]);
	}
	if (drop_total_blocks(sizes, count) >= DROP_SCAN_THRESHOLD)
		return DROP_TOO_LARGE;
	drop_cache_sizes(doomed, count, sizes);
	return outcome;
}

static DropOutcome
prepare_removal(const Storage *doomed, int count)
{
	ForkSizes *sizes;
	bool server_scans = false;
	DropOutcome outcome = drop_obstacle();

	if (outcome != DROP_FAST)
		return outcome;
	if (count > DROP_RELATION_LIMIT)
		return DROP_TOO_MANY;

	sizes = palloc(count * sizeof(ForkSizes));
	outcome = measure_relations(doomed, count, sizes, &server_scans);
	if (outcome == DROP_FAST && drop_total_blocks(sizes, count) >= DROP_BLOCK_LIMIT)
		outcome = DROP_TOO_LARGE;
	if (outcome == DROP_FAST && server_scans)
		outcome = cache_bounds(doomed, count, sizes);
	pfree(sizes);
	return outcome;
}

static void
redo_transaction_end(XLogReaderState *record, const Storage *doomed, int count)
{
	if (count > 0)
		drop_count(prepare_removal(doomed, count), count);
	next_transaction_redo(record);
	drop_discard_all(doomed, count);
}

static void
redo_transaction(XLogReaderState *record)
{
	uint8 info = XLogRecGetInfo(record);
	void *data = XLogRecGetData(record);
	xl_xact_parsed_commit commit;
	xl_xact_parsed_abort rollback;
	xl_xact_parsed_prepare prepare;

	switch (info & XLOG_XACT_OPMASK)
	{
		case XLOG_XACT_COMMIT:
		case XLOG_XACT_COMMIT_PREPARED:
			ParseCommitRecord(info, data, &commit);
			redo_transaction_end(record, STORAGE_OF_PARSED_RECORD(commit), commit.nrels);
			break;
		case XLOG_XACT_ABORT:
		case XLOG_XACT_ABORT_PREPARED:
			ParseAbortRecord(info, data, &rollback);
			redo_transaction_end(record, STORAGE_OF_PARSED_RECORD(rollback),
								 rollback.nrels);
			break;
		case XLOG_XACT_PREPARE:
			/* The commit may come after a promotion, and never be replayed. */
			next_transaction_redo(record);
			ParsePrepareRecord(info, data, &prepare);
			drop_discard_all(STORAGE_OF_PARSED_RECORD(prepare), prepare.nrels);
			break;
		default:
			next_transaction_redo(record);
			break;
	}
}

static void
redo_storage(XLogReaderState *record)
{
	uint8 kind = XLogRecGetInfo(record) & ~XLR_INFO_MASK;
	const void *data = XLogRecGetData(record);

	next_storage_redo(record);
	if (kind == XLOG_SMGR_CREATE)
	{
		const xl_smgr_create *creation = data;

		/* The creation of a main fork is logged for permanent relations only. */
		if (creation->forkNum == MAIN_FORKNUM && drop_obstacle() == DROP_FAST)
			start_watching(STORAGE_OF_CREATE_RECORD(creation));
	}
	else if (kind == XLOG_SMGR_TRUNCATE)
	{
		const xl_smgr_truncate *truncation = data;

		if (truncation->flags & SMGR_TRUNCATE_HEAP)
			drop_discard_tail(STORAGE_OF_TRUNCATE_RECORD(truncation), truncation->blkno);
	}
}

/* Moving a database to another tablespace ends in a drop record too. */
static void
redo_database(XLogReaderState *record)
{
	next_database_redo(record);
	if ((XLogRecGetInfo(record) & ~XLR_INFO_MASK) == XLOG_DBASE_DROP)
		drop_discard_database(((xl_dbase_drop_rec *) XLogRecGetData(record))->db_id);
}

/* Returns the routine that it replaces. */
static RedoRoutine
wrap_redo(RmgrId manager, RedoRoutine wrapper)
{
	RedoRoutine next = RmgrTable[manager].rm_redo;

	RmgrTable[manager].rm_redo = wrapper;
	return next;
}

void
drop_hook_replay(void)
{
	next_transaction_redo = wrap_redo(RM_XACT_ID, redo_transaction);
	next_storage_redo = wrap_redo(RM_SMGR_ID, redo_storage);
	next_database_redo = wrap_redo(RM_DBASE_ID, redo_database);
}
