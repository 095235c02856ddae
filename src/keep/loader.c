/*
 * loader.c
 *		The background worker that visits one database: it reads the list, assigns the
 *		shares, loads missing pages and exits.
 *
 * A process that stayed connected would make DROP DATABASE and its like fail.  They lock
 * the database and then wait five seconds for others to leave, as a loader does.  But
 * WITH (FORCE) fails at once on a process that the user may not signal.  So the keeper
 * holds a "visit lock" on the database for as long as its loader lives, and DROP DATABASE
 * first takes that.  Replay on a standby takes no such lock, and ends the loader.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "keep/internal.h"

/* The most blocks that are read under one lock, and so that DDL can have to wait for. */
#define BATCH_BLOCKS 32

/* After this long, other databases get their turn. */
#define VISIT_MS 1000

/* How long a file is left alone after an error, such as a damaged page. */
#define RETRY_MS 30000

static emit_log_hook_type next_emit_log;

BackgroundWorker
loader_description(Oid database)
{
	return (BackgroundWorker){.bgw_name = "buffers loader",
							  .bgw_type = "buffers loader",
							  .bgw_flags = BGWORKER_SHMEM_ACCESS |
										   BGWORKER_BACKEND_DATABASE_CONNECTION,
							  .bgw_start_time = BgWorkerStart_ConsistentState,
							  .bgw_restart_time = BGW_NEVER_RESTART,
							  .bgw_library_name = "buffers",
							  .bgw_function_name = "buffers_loader_main",
							  .bgw_main_arg = ObjectIdGetDatum(database),
							  .bgw_notify_pid = MyProcPid};
}

/* The server's lock on a database has the sub-ID 0, and it uses no other. */
#define SERVER_LOCK 0
#define VISIT_LOCK 1

static LOCKTAG
database_lock(Oid database, uint16 which)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, which);
	return tag;
}

/* Fails if a command holds the lock or waits for it.  Needs no transaction. */
static bool
try_lock(LOCKTAG tag)
{
	return LockAcquire(&tag, RowExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

static void
unlock(LOCKTAG tag)
{
	LockRelease(&tag, RowExclusiveLock, true);
}

static bool
is_wanted(LOCKTAG tag)
{
	if (!try_lock(tag))
		return true;
	unlock(tag);
	return false;
}

/* For the keeper.  Fails while the database is dropped, copied, renamed or moved. */
bool
loader_lock_visit(Oid database)
{
	return !is_wanted(database_lock(database, SERVER_LOCK)) &&
		   try_lock(database_lock(database, VISIT_LOCK));
}

void
loader_unlock_visit(Oid database)
{
	unlock(database_lock(database, VISIT_LOCK));
}

/* Waits for the database's loader to exit.  None starts until the transaction ends. */
void
loader_shut_out(Oid database)
{
	LockSharedObject(DatabaseRelationId, database, VISIT_LOCK, AccessExclusiveLock);
}

static bool
is_in_the_way(void)
{
	return is_wanted(database_lock(MyDatabaseId, SERVER_LOCK)) ||
		   is_wanted(database_lock(MyDatabaseId, VISIT_LOCK));
}

/*
 * Locks an index after its table, as the server does, and waits for neither.  Returns
 * NULL unless the file is still the relation's and can be read.  A concurrent build lets
 * us in, but writes behind the server's buffers: a page read then would stay wrong.
 */
static Relation
try_open(const KeptFile *file)
{
	Oid table = IndexGetRelation(file->relid, true);
	Relation relation;

	if ((OidIsValid(table) && !ConditionalLockRelationOid(table, AccessShareLock)) ||
		!ConditionalLockRelationOid(file->relid, AccessShareLock))
		return NULL;
	relation = try_relation_open(file->relid, NoLock);
	if (relation == NULL)
		return NULL;
	if (storage_compare(&STORAGE_OF_RELATION(relation), file) == 0 &&
		(relation->rd_index == NULL || relation->rd_index->indisvalid))
		return relation;
	relation_close(relation, NoLock);
	return NULL;
}

/* The first missing block from this one on, or else the end of the share. */
static BlockNumber
next_missing(const KeptFile *file, const Residency *residency, BlockNumber block)
{
	while (block < file->share &&
		   (residency->present[block / BITS_PER_BYTE] & 1 << block % BITS_PER_BYTE))
		block++;
	return block;
}

/*
 * Reads some missing blocks from this one on, and returns where to go on.  The locks last
 * until the caller's transaction ends.
 */
static BlockNumber
load_batch(const KeptFile *file, const Residency *residency, BlockNumber block)
{
	Relation relation = try_open(file);
	BlockNumber size;

	if (relation == NULL)
		return file->share;
	size = Min(RelationGetNumberOfBlocks(relation), file->share);
	for (int i = 0; i < BATCH_BLOCKS && block < size; i++)
	{
		Buffer buffer = ReadBuffer(relation, block);

		sweep_raise(buffer);
		ReleaseBuffer(buffer);
		block = next_missing(file, residency, block + 1);
	}
	relation_close(relation, NoLock);
	return block < size ? block : file->share;
}

/* Returns false if the visit must end first. */
static bool
load_missing(const KeptFile *file, const Residency *residency, TimestampTz deadline)
{
	BlockNumber block = next_missing(file, residency, 0);
	bool must_leave = false;

	if (block == file->share || !file_can_be_loaded(file, GetCurrentTimestamp()))
		return true;

	/* An error ends this process, and leaves the mark. */
	shares_set_retry(file->storage, TimestampTzPlusMilliseconds(deadline, RETRY_MS));
	while (block < file->share && !must_leave)
	{
		StartTransactionCommand();
		block = load_batch(file, residency, block);
		must_leave = is_in_the_way() || GetCurrentTimestamp() > deadline;
		CommitTransactionCommand();
		CHECK_FOR_INTERRUPTS();
	}
	shares_set_retry(file->storage, 0);
	return !must_leave;
}

/* Files that have failed come last, so that they cannot hold up the others for good. */
static int
compare_turns(const void *left, const void *right)
{
	const KeptFile *a = *(const KeptFile *const *) left;
	const KeptFile *b = *(const KeptFile *const *) right;

	return a->retry_at != b->retry_at ? timestamptz_cmp_internal(a->retry_at, b->retry_at)
									  : (a > b) - (a < b);
}

/* Returns false if the visit had to end first. */
static bool
load_files(KeptSet set)
{
	const Residency *residency = sweep_residency(set);
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), VISIT_MS);
	const KeptFile **turns = palloc(sizeof(KeptFile *) * set.count);

	for (int i = 0; i < set.count; i++)
		turns[i] = &set.files[i];
	qsort(turns, set.count, sizeof(KeptFile *), compare_turns);
	for (int i = 0; i < set.count; i++)
		if (!load_missing(turns[i], &residency[turns[i] - set.files], deadline))
			return false;
	return true;
}

/*
 * Uncommitted entries count, so that the keeper stays for them.  Nothing tells it of
 * ROLLBACK PREPARED, so it comes back until they are settled.  Caller is in a
 * transaction.
 */
static KeptSet
find_files(Report *report)
{
	KeepList list;
	Listing listing;

	report->outcome = OUTCOME_EMPTY;
	if (!list_find(&list))
	{
		List *table = list_make1_oid(list_find_old_table());

		if (files_demand(files_of(table, &report->relations)).pages > 0)
			report->outcome = OUTCOME_OLD_LIST;
		return (KeptSet){0};
	}
	listing = list_resolve(&list, true);
	if (listing.names > 0)
		report->outcome = listing.is_unsettled ? OUTCOME_UNSETTLED : OUTCOME_DONE;

	/* Any relation may come to have a name that has none now. */
	if (listing.names > list_length(listing.relids))
		relation_set_fill(&report->relations);
	relation_set_add(&report->relations, list.relid);
	return files_of(listing.relids, &report->relations);
}

static Report
visit(void)
{
	uint32 version = shares_version();
	Report report = {0};
	KeptSet set;

	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	set = find_files(&report);
	CommitTransactionCommand();

	if (!shares_replace(MyDatabaseId, set, version) && report.outcome == OUTCOME_DONE)
		report.outcome = OUTCOME_UNWATCHED;

	/* This report stands if an error ends the process. */
	mailbox_put_report(&(Report){.outcome = OUTCOME_UNREADABLE});
	if (!load_files(set))
		report.outcome = OUTCOME_UNFINISHED;
	return report;
}

/*
 * It is no fault that replay drops the database.  The three codes are for a loader that
 * is connected by then, one that finds the database invalid, and one that finds none.
 */
static void
on_log_message(ErrorData *message)
{
	if (message->elevel == FATAL &&
		(message->sqlerrcode == ERRCODE_DATABASE_DROPPED ||
		 message->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
		 message->sqlerrcode == ERRCODE_UNDEFINED_DATABASE))
		message->output_to_server = false;
	else if (next_emit_log != NULL)
		next_emit_log(message);
}

void
buffers_loader_main(Datum argument)
{
	Report report;

	/* Giving up on a page is for a person to decide. */
	SetConfigOption("zero_damaged_pages", "off", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("ignore_checksum_failure", "off", PGC_SUSET, PGC_S_OVERRIDE);

	/*
	 * A locked catalog must hold up neither other databases nor DROP DATABASE.  Even
	 * connecting waits for some.
	 */
	SetConfigOption("lock_timeout", "1s", PGC_SUSET, PGC_S_OVERRIDE);
	if (RecoveryInProgress())
	{
		next_emit_log = emit_log_hook;
		emit_log_hook = on_log_message;
	}
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(argument), InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);
	report = visit();
	mailbox_put_report(&report);
}
