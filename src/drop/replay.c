/*
 * replay.c
 *		Replay of the records that remove or shorten relations.
 *
 * The server has no hook for replay, so three redo routines in RmgrTable are
 * wrapped.  They run in the startup process, with no lightweight lock held.  The
 * pool is cleared after the server's routine, when no query on a standby can
 * load the pages again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "catalog/storage_xlog.h"
#include "commands/dbcommands_xlog.h"
#include "miscadmin.h"

#include "drop/internal.h"

typedef void (*RedoRoutine)(XLogReaderState *record);

static RedoRoutine next_transaction_redo;
static RedoRoutine next_storage_redo;
static RedoRoutine next_database_redo;

/* The server forgets the cached sizes again when it has removed the files. */
static void
redo_transaction_end(XLogReaderState *record, const Storage *doomed, int count)
{
	if (count > 0)
		drop_prepare_removal(doomed, count);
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

/* The blocks of the forks that a truncation can shorten.  Replay caches each size. */
static int64
blocks_of(Storage storage)
{
	SMgrRelation smgr = STORAGE_OPEN(storage);
	int64 blocks = 0;

	BUFFERS_ASSERT(InRecovery);
	for (ForkNumber fork = MAIN_FORKNUM; fork <= VISIBILITYMAP_FORKNUM; fork++)
	{
		if (smgrexists(smgr, fork))
			blocks += smgrnblocks(smgr, fork);
	}
	return blocks;
}

/*
 * With the sizes cached, the server looks the lost blocks up.  Newer minor
 * releases cache them by themselves.
 */
static void
redo_truncation(XLogReaderState *record, Storage storage, BlockNumber first_block)
{
	int64 blocks_before = drop_fast ? blocks_of(storage) : 0;
	BlockNumber main_before = smgrnblocks_cached(STORAGE_OPEN(storage), MAIN_FORKNUM);

	next_storage_redo(record);

	/*
	 * Older minor releases cache the requested size even if the file is shorter.
	 * Replay would then make buffers past its end, where we would not look.
	 */
	STORAGE_OPEN(storage)->smgr_cached_nblocks[MAIN_FORKNUM] = InvalidBlockNumber;

	/* The server scans if the file was shorter already, or missing. */
	drop_count(drop_fast && BlockNumberIsValid(main_before) &&
				   first_block <= main_before &&
				   blocks_before - blocks_of(storage) < DROP_SCAN_THRESHOLD,
			   1);
	drop_discard_tail(storage, first_block);
}

static void
redo_storage(XLogReaderState *record)
{
	const xl_smgr_truncate *truncation = (xl_smgr_truncate *) XLogRecGetData(record);

	if ((XLogRecGetInfo(record) & ~XLR_INFO_MASK) == XLOG_SMGR_TRUNCATE &&
		(truncation->flags & SMGR_TRUNCATE_HEAP))
		redo_truncation(record, STORAGE_OF_TRUNCATE_RECORD(truncation),
						truncation->blkno);
	else
		next_storage_redo(record);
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
