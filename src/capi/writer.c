/*
 * writer.c
 *		The background worker that saves the dirty pages at a clean shutdown.
 *
 * It connects to no database, so SQL can neither see nor terminate it, and it runs on
 * a standby too.  It gets its SIGTERM together with the clients, and outwaits them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "storage/condition_variable.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "capi/internal.h"

#define CLIENT_POLL_MS 10

PGDLLEXPORT void buffers_writer_main(Datum arg);

void
writer_register(void)
{
	BackgroundWorker worker = {
		.bgw_name = "buffers shutdown writer",
		.bgw_type = "buffers shutdown writer",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_PostmasterStart,
		.bgw_restart_time = 1,
		.bgw_library_name = "buffers",
		.bgw_function_name = "buffers_writer_main",
	};

	RegisterBackgroundWorker(&worker);
}

/* Returns once we were told to stop and the last client has gone. */
static void
wait_for_shutdown(void)
{
	while (!ShutdownRequestPending || !clients_shut_out())
	{
		int timeout = ShutdownRequestPending ? WL_TIMEOUT : 0;

		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | timeout,
						 CLIENT_POLL_MS, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);

		/* The callbacks may read settings. */
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}

/* Releases what a failed callback may have left behind, as an abort would. */
static void
recover_from_error(void)
{
	HOLD_INTERRUPTS();
	EmitErrorReport();
	FlushErrorState();
	LWLockReleaseAll();
	ConditionVariableCancelSleep();
	pgstat_report_wait_end();
	ReleaseAuxProcessResources(false);
	AtEOXact_Files(false);
	RESUME_INTERRUPTS();
}

/* Writes a page, or syncs its relation.  Logs an error and returns false. */
static bool
attempt(SourceCall call, const PoolTag *tag, MemoryContext scratch)
{
	PoolKey key = pool_key(tag->relation);
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	volatile bool succeeded = false;

	PG_TRY();
	{
		if (call == SOURCE_WRITE)
			transfer_write_if_dirty(&key, tag->block);
		else
			ledger_sync(&key);
		succeeded = true;
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(scratch);
		recover_from_error();
	}
	PG_END_TRY();

	MemoryContextSwitchTo(outer);
	MemoryContextReset(scratch);
	return succeeded;
}

typedef struct Failures
{
	uint32 unwritten; /* pages */
	uint32 unsynced;  /* relations */
} Failures;

/* One failure must not cost the other pages. */
static Failures
write_and_sync_all(MemoryContext scratch)
{
	PoolScan *scan = pool_scan_begin();
	FrameInfo info;
	PoolTag tag = {0};
	uint32 position = 0;
	Failures failures = {0};

	while (pool_scan_next(scan, &info))
		if (info.dirty && !attempt(SOURCE_WRITE, &info.tag, scratch))
			failures.unwritten++;
	while (ledger_next(&position, &tag.relation))
		if (!attempt(SOURCE_SYNC, &tag, scratch))
			failures.unsynced++;
	return failures;
}

static void
save_everything(void)
{
	MemoryContext scratch = AllocSetContextCreate(
		TopMemoryContext, "buffers shutdown writer", ALLOCSET_DEFAULT_SIZES);
	Failures failures = write_and_sync_all(scratch);

	/* A write may have failed only over another relation's sync, in a full ledger. */
	if (failures.unwritten > 0)
		failures = write_and_sync_all(scratch);

	if (failures.unwritten > 0 || failures.unsynced > 0)
		ereport(WARNING, errcode(ERRCODE_IO_ERROR),
				errmsg("the buffers shutdown writer could not save every page"),
				errdetail("Pages not written: %u. Relations not synced: %u.",
						  failures.unwritten, failures.unsynced));
	else
		ereport(LOG, errmsg("the buffers shutdown writer saved every page"));
}

void
buffers_writer_main(Datum arg)
{
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();
	CreateAuxProcessResourceOwner();
	pool_attach();

	clients_admit();
	wait_for_shutdown();
	save_everything();

	/* Not 0, so that we are started again if the signal was not the postmaster's. */
	proc_exit(1);
}
