/*
 * loader.c
 *		The background worker that visits one database: it reads the list, assigns the
 *		shares, loads missing pages and exits.
 *
 * A process that stayed connected would make DROP DATABASE and its like fail.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/index.h"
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

/* For the keeper.  Returns false if there is no free slot. */
bool
loader_start(Oid database, BackgroundWorkerHandle **handle)
{
	BackgroundWorker loader = {.bgw_name = "buffers loader",
							   .bgw_type = "buffers loader",
							   .bgw_flags = BGWORKER_SHMEM_ACCESS |
											BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "buffers",
							   .bgw_function_name = "buffers_loader_main",
							   .bgw_main_arg = ObjectIdGetDatum(database),
							   .bgw_notify_pid = MyProcPid};

	return RegisterDynamicBackgroundWorker(&loader, handle);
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
		must_leave = lock_visit_is_in_the_way() || GetCurrentTimestamp() > deadline;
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

/* A new partition invalidates its parent, and a successor the one that it replaces. */
static Oid
highest_relid(List *relids, KeptSet set)
{
	Oid highest = InvalidOid;
	ListCell *cell;

	foreach (cell, relids)
	{
		List *members = partition_tree(lfirst_oid(cell));

		list_sort(members, list_oid_cmp);
		highest = Max(highest, llast_oid(members));
	}
	for (int i = 0; i < set.count; i++)
		highest = Max(highest, set.files[i].relid);
	return highest;
}

/* Caller is in a transaction. */
static Visit
find_files(KeptSet *set)
{
	KeepList list;
	List *names = list_find(&list) ? list_names(&list) : NIL;
	List *relids = list_resolve(names);
	KeptSet old_list = files_of(list_make1_oid(list_find_old_table()));
	bool name_waits = list_length(relids) < list_length(names);

	*set = files_of(relids);
	if (files_demand(old_list).pages > 0)
		return (Visit){OUTCOME_OLD_LIST, highest_relid(NIL, old_list)};
	return (Visit){names != NIL ? OUTCOME_DONE : OUTCOME_EMPTY,
				   name_waits ? OID_MAX : highest_relid(relids, *set)};
}

static Visit
make_visit(void)
{
	uint32 version = shares_version();
	bool is_changing = lock_list_is_changing();
	Visit visit;
	KeptSet set;

	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	visit = find_files(&set);
	CommitTransactionCommand();

	shares_replace(MyDatabaseId, set, is_changing ? 0 : version);

	/* This stands if an error ends the process. */
	mailbox_put_visit((Visit){.outcome = OUTCOME_UNREADABLE});
	if (!load_files(set))
		visit.outcome = OUTCOME_UNFINISHED;
	else if (is_changing)
		visit.outcome = OUTCOME_UNSETTLED;
	return visit;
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
	mailbox_put_visit(make_visit());
}
