/*
 * keeper.c
 *		The background worker that holds kept pages in shared_buffers, and sends a
 *		loader to each database in turn.  It is connected to none.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/sinval.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "keep/internal.h"

#define RESTART_SECONDS 2
#define ROUND_MS 1000
#define AFTER_FAILURE_MS 5000

/* A visit reads every descriptor, so a round is longer by a millisecond for this many. */
#define BUFFERS_PER_ROUND_MS 2048

/*
 * A raised page survives five turns of the clock.  Between sweeps, a hand that passes a
 * million buffers a second makes two.
 */
#define BUFFERS_PER_NAP_MS 500
#define MIN_NAP_MS 2
#define MAX_NAP_MS 200

#define NEVER DT_NOEND
#define AT_ONCE DT_NOBEGIN

typedef struct Database
{
	Oid oid; /* the hash key */
	TimestampTz due;
	bool exists;
} Database;

static HTAB *databases;
static BackgroundWorkerHandle *loader; /* NULL between visits */
static Database *visited;

/*
 * Nobody has asked for this keeper, and it has yet to start a loader.  If it cannot, it
 * has the last slot, which a server that keeps nothing may need.
 */
static bool on_trial;

BackgroundWorker
keeper_description(bool at_start)
{
	return (BackgroundWorker){.bgw_name = "buffers keeper",
							  .bgw_type = "buffers keeper",
							  .bgw_flags = BGWORKER_SHMEM_ACCESS |
										   BGWORKER_BACKEND_DATABASE_CONNECTION,
							  .bgw_start_time = BgWorkerStart_ConsistentState,
							  .bgw_restart_time = RESTART_SECONDS,
							  .bgw_library_name = "buffers",
							  .bgw_function_name = "buffers_keeper_main",
							  .bgw_main_arg = BoolGetDatum(at_start)};
}

static TimestampTz
in_milliseconds(int delay)
{
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), delay);
}

/* A new database is due, for its template may have had a list. */
static void
mark_existing(TimestampTz now)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database form = (Form_pg_database) GETSTRUCT(tuple);
		Database *database;
		bool known;

		if (database_is_invalid_form(form))
			continue;
		database = hash_search(databases, &form->oid, HASH_ENTER, &known);
		database->exists = true;
		if (!known)
			database->due = now;
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/*
 * The database that is due first, or NULL if none ever is.  Caller is in a transaction.
 */
static Database *
first_due(TimestampTz now)
{
	Request request = mailbox_take_request();
	Database *first = NULL;
	Database *database;
	HASH_SEQ_STATUS all;

	mark_existing(now);
	hash_seq_init(&all, databases);
	while ((database = hash_seq_search(&all)) != NULL)
	{
		if (!database->exists)
		{
			shares_assign(database->oid, (KeptSet){0});
			hash_search(databases, &database->oid, HASH_REMOVE, NULL);
			continue;
		}
		database->exists = false;
		if (request.all || request.database == database->oid)
			database->due = Min(database->due, request.all ? now : now - 1);
		if (database->due <= now && loader_would_obstruct(database->oid))
			database->due = in_milliseconds(ROUND_MS);
		if (database->due < (first != NULL ? first->due : NEVER))
			first = database;
	}
	return first;
}

static void
start_visit(Database *database)
{
	static bool complained;
	BackgroundWorker description = loader_description(database->oid);

	visited = database;
	if (RegisterDynamicBackgroundWorker(&description, &loader))
	{
		complained = on_trial = false;
		return;
	}
	if (!complained)
		ereport(LOG, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("buffers has no background worker slot to load kept relations"),
				errhint("Raise \"max_worker_processes\" if this lasts."));
	if (on_trial && mailbox_close())
		proc_exit(0);
	complained = true;
	loader = NULL;
	database->due = in_milliseconds(ROUND_MS);
}

static void
end_visit(void)
{
	switch (mailbox_take_outcome(visited->oid))
	{
		case OUTCOME_FAILED:
			visited->due = in_milliseconds(AFTER_FAILURE_MS);
			break;
		case OUTCOME_EMPTY:
			visited->due = NEVER;
			break;
		case OUTCOME_DONE:
			visited->due = in_milliseconds(ROUND_MS + NBuffers / BUFFERS_PER_ROUND_MS);
			break;
		case OUTCOME_UNFINISHED:
			visited->due = GetCurrentTimestamp();
			break;
	}
	pfree(loader);
	loader = NULL;
}

/*
 * Starts the next visit if it is time, and returns when to look again.  A standby's
 * keeper stays with nothing to do, for nobody there could start another.
 */
static TimestampTz
plan_visits(void)
{
	bool on_standby = RecoveryInProgress(); /* first: the last replayed signal counts */
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next_round = in_milliseconds(ROUND_MS);
	Database *database;

	StartTransactionCommand();
	database = first_due(now);
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);

	if (database == NULL && !on_standby && mailbox_close())
		proc_exit(0);
	if (database == NULL)
		return next_round;
	if (database->due > now)
		return Min(database->due, next_round);
	start_visit(database);
	return next_round;
}

/* Returns whether it was woken. */
static bool
sleep_until(TimestampTz until, bool sweeping, uint32 wait_event)
{
	long nap = Max(MIN_NAP_MS, Min(NBuffers / BUFFERS_PER_NAP_MS, MAX_NAP_MS));
	long delay = loader != NULL
					 ? ROUND_MS
					 : TimestampDifferenceMilliseconds(GetCurrentTimestamp(), until);
	int events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						   Min(delay, sweeping ? nap : ROUND_MS), wait_event);

	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	if (ShutdownRequestPending)
		proc_exit(1); /* to be restarted, unless the server is stopping */
	if (catchupInterruptPending)
		ProcessCatchupInterrupt();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
	return (events & WL_LATCH_SET) != 0;
}

void
buffers_keeper_main(Datum argument)
{
	HASHCTL sizes = {.keysize = sizeof(Oid), .entrysize = sizeof(Database)};
	KeptSet set = {
		.files = MemoryContextAlloc(TopMemoryContext, KEEP_MAX_FILES * sizeof(KeptFile))};
	uint64 version = 0;
	TimestampTz plan_at = AT_ONCE;
	uint32 wait_event;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	if (!mailbox_open())
		return;
	wait_event = compat_wait_event("BuffersKeeperMain");
	databases = hash_create("buffers databases", 16, &sizes, HASH_ELEM | HASH_BLOBS);
	shares_copy(&set, &version);
	on_trial = DatumGetBool(argument) && set.count == 0 && !RecoveryInProgress();

	for (;;)
	{
		pid_t pid;

		if (loader != NULL && GetBackgroundWorkerPid(loader, &pid) == BGWH_STOPPED)
		{
			end_visit();
			plan_at = AT_ONCE;
		}

		/* Requests wait during a visit, whose outcome may be older than they are. */
		if (loader == NULL && plan_at <= GetCurrentTimestamp())
			plan_at = plan_visits();
		shares_copy(&set, &version);
		sweep_behind_hand(set);
		if (sleep_until(plan_at, set.count > 0, wait_event))
			plan_at = AT_ONCE;
	}
}
