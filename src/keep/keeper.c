/*
 * keeper.c
 *		The background worker that holds kept pages in shared_buffers, and starts the
 *		loaders, one at a time.
 *
 * It is connected to no database.  Between naps it raises usage counts.  About once a
 * second it also looks for files that have changed size and pages that have gone, and
 * tells the schedule of them.
 */
#include "postgres.h"

#include <time.h>

#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/base.h"
#include "keep/internal.h"

#define RESTART_SECONDS 2

/* Inspections are this far apart, or further if they would use more of a core. */
#define INSPECTION_MS 1000
#define INSPECTION_CPU_SHARE 0.004

/*
 * A raised page survives five turns of the clock.  Between sweeps, a hand that passes a
 * million buffers a second makes two.
 */
#define BUFFERS_PER_NAP_MS 500
#define MIN_NAP_MS 2
#define MIN_IDLE_NAP_MS 20
#define MAX_NAP_MS 200

static BackgroundWorkerHandle *loader; /* NULL between visits */
static Oid visited;

/*
 * Nobody has asked for this keeper, and it has yet to start a loader.  If it cannot, it
 * has the last slot, which a server that keeps nothing may need.
 */
static bool on_trial;

/* Set in the postmaster: see base_register_worker(). */
static bool slot_is_borrowed;

static BackgroundWorker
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

/* For the postmaster, at its start. */
void
keeper_register(void)
{
	BackgroundWorker keeper = keeper_description(true);

	slot_is_borrowed = !base_register_worker(&keeper);
}

/* For a backend.  Returns false if there is no free slot. */
bool
keeper_start(void)
{
	BackgroundWorker keeper = keeper_description(false);

	return RegisterDynamicBackgroundWorker(&keeper, NULL);
}

/* Could a keeper take the slot of a subscription's worker? */
bool
keeper_must_yield(void)
{
	return slot_is_borrowed && base_is_subscriber();
}

/* For the keeper, which exits if it must yield. */
void
keeper_yield_if_needed(void)
{
	if (!keeper_must_yield())
		return;
	ereport(LOG, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("buffers keeps no relations, to leave a worker slot to subscriptions"),
			errhint(WORKER_HINT));
	keeper_state->lacks_worker = true;
	mailbox_close(true);
}

static void
start_visit(Oid database)
{
	static bool complained;

	if (!schedule_begin_visit(database))
		return;
	keeper_state->lacks_worker = !loader_start(database, &loader);
	if (!keeper_state->lacks_worker)
	{
		visited = database;
		complained = on_trial = false;
		return;
	}
	if (!complained)
		ereport(LOG, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("buffers has no background worker slot to load kept relations"),
				errhint(WORKER_HINT));
	if (on_trial)
		mailbox_close(false);
	complained = true;
	loader = NULL;
	schedule_postpone(database);
}

static void
end_visit_if_over(void)
{
	pid_t pid;

	if (loader == NULL || GetBackgroundWorkerPid(loader, &pid) != BGWH_STOPPED)
		return;
	pfree(loader);
	loader = NULL;
	schedule_end_visit(visited, mailbox_take_visit(visited));
}

/* Logs once that the kept relations do not fit, and again only after they have. */
static void
check_allowance(void)
{
	static bool complained;
	uint64 wanted = shares_demand().pages;
	bool fits = wanted <= shares_allowance() || keep_percent == 0;

	if (!fits && !complained)
		ereport(
			LOG, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("kept relations do not fit in \"buffers.max_keep_percent\""),
			errdetail("They have %llu pages, and there is room for %llu.",
					  (unsigned long long) wanted,
					  (unsigned long long) shares_allowance()),
			errhint(
				"Raise the setting, or release a relation.  The views buffers.kept and "
				"buffers.kept_partitions show which are kept only in part."));
	complained = !fits;
}

/*
 * Starts the next visit if it is time, and returns when one is next due.  A standby's
 * keeper stays with nothing to do, for nobody there could start another.
 */
static TimestampTz
plan_visits(bool on_standby)
{
	TimestampTz due;
	bool is_empty;
	Oid database = schedule_next(&due, &is_empty);

	if (is_empty && !on_standby)
		mailbox_close(false);
	if (due > GetCurrentTimestamp())
		return due;
	start_visit(database);
	return loader != NULL ? DT_NOEND : due;
}

/* Looks for files that need a loader, and returns when to do so again. */
static TimestampTz
inspect(KeptSet set)
{
	MemoryContext scratch = AllocSetContextCreate(TopMemoryContext, "buffers inspection",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	clock_t start = clock();
	const Residency *residency = sweep_residency(set);
	TimestampTz now = GetCurrentTimestamp();
	double cpu_ms;

	for (int i = 0; i < set.count; i++)
	{
		const KeptFile *file = &set.files[i];

		if ((residency[i].held < file->share && file_can_be_loaded(file, now)) ||
			files_size(file->storage) != file->pages)
			schedule_note_change(STORAGE_DATABASE(file->storage));
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(scratch);
	cpu_ms = (double) (clock() - start) * 1000 / CLOCKS_PER_SEC;
	return TimestampTzPlusMilliseconds(
		now, Max(INSPECTION_MS, (int64) (cpu_ms / INSPECTION_CPU_SHARE)));
}

static long
nap_length(bool hand_has_moved)
{
	return Max(hand_has_moved ? MIN_NAP_MS : MIN_IDLE_NAP_MS,
			   Min(NBuffers / BUFFERS_PER_NAP_MS, MAX_NAP_MS));
}

/* One turn of the main loop while buffers.enabled is on.  Returns how long to sleep. */
static long
work(bool on_standby)
{
	static KeptSet set;
	static uint32 version;
	static TimestampTz inspect_at;
	TimestampTz wake_at = DT_NOEND;
	long nap;

	check_allowance();
	shares_copy(&set, &version);
	nap = set.count > 0 ? nap_length(sweep_behind_hand(set)) : INSPECTION_MS;
	if (inspect_at <= GetCurrentTimestamp())
		inspect_at = inspect(set);
	if (loader == NULL)
		wake_at = plan_visits(on_standby);
	return Min(nap, TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
													Min(wake_at, inspect_at)));
}

static void
sleep_for(long milliseconds, uint32 wait_event)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 milliseconds, wait_event);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	if (ShutdownRequestPending)
		proc_exit(1); /* to be restarted, unless the server is stopping */
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
		shares_divide();
	}
}

/* The server does not release a session's locks when it exits between transactions. */
static void
unlock_at_exit(int code, Datum argument)
{
	LockReleaseSession(DEFAULT_LOCKMETHOD);
}

void
buffers_keeper_main(Datum argument)
{
	uint32 wait_event;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	if (!mailbox_open())
		return;
	wait_event = compat_wait_event("BuffersKeeperMain");
	before_shmem_exit(unlock_at_exit, 0);
	schedule_init();
	on_trial =
		DatumGetBool(argument) && shares_demand().files == 0 && !RecoveryInProgress();

	for (;;)
	{
		/* This comes first, so that the news includes all that was replayed. */
		bool on_standby = RecoveryInProgress();

		end_visit_if_over();
		schedule_take_news();
		sleep_for(buffers_enabled ? work(on_standby) : INSPECTION_MS, wait_event);
	}
}
