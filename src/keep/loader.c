/*
 * loader.c
 *		The background worker that visits one database: it reads the list, assigns the
 *		shares, loads missing pages and exits.
 *
 * A process that stayed connected would make DROP DATABASE and its like fail.  They lock
 * the database and then wait five seconds for others to leave, as a loader does.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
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

/*
 * Is the database being dropped, copied, renamed or moved?  Caller is in a transaction.
 */
bool
loader_would_obstruct(Oid database)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
	if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, false);
	return false;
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
	if (files_compare(&STORAGE_OF_RELATION(relation), file) == 0 &&
		(relation->rd_index == NULL || relation->rd_index->indisvalid))
		return relation;
	relation_close(relation, NoLock);
	return NULL;
}

/* The first missing block from this one on, or else the end of the share. */
static BlockNumber
next_missing(const KeptFile *file, const Census *census, BlockNumber block)
{
	while (block < file->share &&
		   (census->present[block / BITS_PER_BYTE] & 1 << block % BITS_PER_BYTE))
		block++;
	return block;
}

/*
 * Reads some missing blocks from this one on, and returns where to go on.  The locks last
 * until the caller's transaction ends.
 */
static BlockNumber
load_batch(const KeptFile *file, const Census *census, BlockNumber block)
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
		block = next_missing(file, census, block + 1);
	}
	relation_close(relation, NoLock);
	return block < size ? block : file->share;
}

/* Returns false if the visit must end first. */
static bool
load_missing(const KeptFile *file, const Census *census, TimestampTz deadline)
{
	BlockNumber block = next_missing(file, census, 0);
	bool must_leave = false;

	if (block == file->share || GetCurrentTimestamp() < file->retry_at)
		return true;

	/* An error ends this process, and leaves the mark. */
	shares_set_retry(file->storage, TimestampTzPlusMilliseconds(deadline, RETRY_MS));
	while (block < file->share && !must_leave)
	{
		StartTransactionCommand();
		block = load_batch(file, census, block);
		must_leave =
			loader_would_obstruct(MyDatabaseId) || GetCurrentTimestamp() > deadline;
		CommitTransactionCommand();
		CHECK_FOR_INTERRUPTS();
	}
	shares_set_retry(file->storage, 0);
	return !must_leave;
}

static Outcome
load_files(KeptSet set)
{
	const Census *census = sweep_census(set);
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), VISIT_MS);

	for (int i = 0; i < set.count; i++)
		if (!load_missing(&set.files[i], &census[i], deadline))
			return OUTCOME_UNFINISHED;
	return OUTCOME_DONE;
}

/*
 * Uncommitted entries count, since nothing tells the keeper of COMMIT PREPARED.  If they
 * are rolled back, the next visit forgets them.
 */
static Outcome
visit(void)
{
	KeptSet set = {0};
	bool any_rows = false;
	Oid list;

	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	list = list_table();
	if (OidIsValid(list) && !ConditionalLockRelationOid(list, AccessShareLock))
	{
		CommitTransactionCommand();
		return OUTCOME_DONE;
	}
	if (OidIsValid(list))
		set = files_of(list_relations(list, true, &any_rows));
	CommitTransactionCommand();

	shares_assign(MyDatabaseId, set);
	return any_rows ? load_files(set) : OUTCOME_EMPTY;
}

void
buffers_loader_main(Datum argument)
{
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(argument), InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);

	/* Giving up on a page is for a person to decide. */
	SetConfigOption("zero_damaged_pages", "off", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("ignore_checksum_failure", "off", PGC_SUSET, PGC_S_OVERRIDE);
	mailbox_put_outcome(visit());
}
