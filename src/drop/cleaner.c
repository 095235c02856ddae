/*
 * cleaner.c
 *		The background worker that makes sure that removed relations left no buffer.
 *
 * A backend queues its relations here before it removes them by lookups.  The cleaner
 * lets the queue gather for a moment, and then makes one pass over the buffer
 * descriptors for all of them.  It sleeps while the queue is empty.
 *
 * No checkpoint gets as far as writing buffers until the relations that were queued when
 * it began have had their pass.  So it meets none of their buffers.  And since only such
 * a checkpoint unlinks a relation's first file, which reserves its relfilenumber, no new
 * relation can have that number while the old one is queued.
 *
 * The server's way to hold up a checkpoint is DELAY_CHKPT_START in a PGPROC that has a
 * virtual transaction ID.  The checkpoint waits until the flag is clear or the ID
 * changes.  The cleaner's flag is set exactly while the queue is not empty, and it takes
 * a new ID after each pass, so that a stream of removals cannot starve a checkpoint.  It
 * runs no transaction meanwhile, so the server's code does not touch either field.
 *
 * In a worker slot that subscriptions may need, the cleaner leaves for good as soon as
 * there is one.  It looks in the catalog as it starts, and is told of any new one.
 *
 * The cleaner makes a last pass as it exits, and the shutdown checkpoint comes only after
 * that.  While there is no cleaner, removals go by a census.  A crash resets
 * shared_buffers along with the queue.
 */
#include "postgres.h"

#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/shmem.h"
#include "storage/sinvaladt.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "base/base.h"
#include "base/buffer_search.h"
#include "compat/vacuum.h"
#include "drop/internal.h"

#define CLEANER_NAME "buffers drop cleaner"
#define LOCK_TRANCHE "BuffersDropCleaner"
#define RESTART_SECONDS 1

/* About ten times as long as a pass, which takes 10 ns for each buffer. */
#define GATHER_MS Max(NBuffers / 10000, 50)

/* Room for the largest transaction, on top of what gathers before a pass. */
#define QUEUE_CAPACITY (DROP_RELATION_LIMIT + 4096)

/*
 * The lock protects the rest, and the cleaner's delayChkptFlags.  The cleaner holds it
 * for a whole pass.  A backend that meets it there waits no longer than its own scan
 * would take.
 */
typedef struct Queue
{
	LWLock *lock;
	PGPROC *cleaner; /* NULL while there is none */
	bool hurry;      /* a command is about to wait for a checkpoint */
	bool subscribed; /* a subscription has been created */
	int count;
	Storage removed[FLEXIBLE_ARRAY_MEMBER];
} Queue;

/* NULL if buffers.fast_drop was off at start. */
static Queue *queue;

/* See base_register_worker(). */
static bool slot_is_borrowed;

PGDLLEXPORT void buffers_drop_cleaner_main(Datum argument);

static Size
queue_size(void)
{
	return offsetof(Queue, removed) + QUEUE_CAPACITY * sizeof(Storage);
}

static void
register_cleaner(void)
{
	/* Connecting, though to no database, puts it where checkpoints look for delays. */
	BackgroundWorker worker = {
		.bgw_name = CLEANER_NAME,
		.bgw_type = CLEANER_NAME,
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = RESTART_SECONDS,
		.bgw_library_name = "buffers",
		.bgw_function_name = "buffers_drop_cleaner_main",
	};

	/* Under pg_upgrade a relfilenumber is free at once, and is used again. */
	if (!IsBinaryUpgrade)
		slot_is_borrowed = !base_register_worker(&worker);
}

static void
reserve_queue(void)
{
	RequestAddinShmemSpace(queue_size());
	RequestNamedLWLockTranche(LOCK_TRANCHE, 1);
	register_cleaner();
}

static void
start_up_queue(void)
{
	bool found;

	queue = ShmemInitStruct("buffers drop queue", queue_size(), &found);
	if (!found)
		*queue = (Queue){.lock = &GetNamedLWLockTranche(LOCK_TRANCHE)->lock};
}

void
cleaner_init(void)
{
	base_add_shared_memory(reserve_queue, start_up_queue);
}

/* Reads without the lock, so the answer is only good for a report. */
bool
cleaner_is_running(void)
{
	return queue != NULL && queue->cleaner != NULL;
}

/*
 * Queues relations whose files the caller is about to remove.  Returns DROP_FAST, or else
 * why it has not queued them.  Raises no error.
 */
DropOutcome
cleaner_enqueue(const Storage *doomed, int count)
{
	DropOutcome outcome = DROP_FAST;

	LWLockAcquire(queue->lock, LW_EXCLUSIVE);
	if (queue->cleaner == NULL)
		outcome = DROP_NO_CLEANER;
	else if (count > QUEUE_CAPACITY - queue->count)
		outcome = DROP_TOO_MANY;
	else
	{
		bool was_empty = queue->count == 0;

		memcpy(&queue->removed[queue->count], doomed, count * sizeof(Storage));
		queue->count += count;
		if (was_empty)
		{
			queue->cleaner->delayChkptFlags |= DELAY_CHKPT_START;
			SetLatch(&queue->cleaner->procLatch);
		}
	}
	LWLockRelease(queue->lock);
	return outcome;
}

/* Has the next pass begin at once, if any is due. */
void
cleaner_hurry(void)
{
	if (queue == NULL)
		return;
	LWLockAcquire(queue->lock, LW_EXCLUSIVE);
	if (queue->cleaner != NULL && queue->count > 0)
	{
		queue->hurry = true;
		SetLatch(&queue->cleaner->procLatch);
	}
	LWLockRelease(queue->lock);
}

/* Call when a subscription has been created, before the commit starts its worker. */
void
cleaner_note_subscription(void)
{
	if (queue == NULL)
		return;
	LWLockAcquire(queue->lock, LW_EXCLUSIVE);
	queue->subscribed = true;
	if (queue->cleaner != NULL)
		SetLatch(&queue->cleaner->procLatch);
	LWLockRelease(queue->lock);
}

/*
 * Does any buffer belong to a queued relation?  The server's scan would answer too, but
 * takes several times as long for many relations.
 *
 * Tags are read without a lock, as in that scan.  Nobody loads a page of a removed
 * relation, so a tag that matters can only change by the eviction of its buffer.
 */
static bool
any_buffer_is_left(void)
{
	BufferSearch search;

	qsort(queue->removed, queue->count, sizeof(Storage), storage_compare);
	buffer_search_begin(&search, queue->removed, queue->count, sizeof(Storage));
	return buffer_search_next(&search);
}

/*
 * Has the server drop every buffer of the queued relations.  It scans for them, since it
 * is not in recovery, and finds the first file of each.
 */
static void
drop_queued_buffers(void)
{
	SMgrRelation *relations = palloc(queue->count * sizeof(SMgrRelation));

	for (int i = 0; i < queue->count; i++)
		relations[i] = STORAGE_OPEN(queue->removed[i]);
	compat_drop_all_buffers(relations, queue->count);
	compat_close_all_files();
	pfree(relations);
}

/*
 * Makes a pass, empties the queue, and lets checkpoints go on.  The caller holds the
 * queue's lock.
 */
static void
clean(LocalTransactionId next_id)
{
	if (queue->count > 0 && any_buffer_is_left())
		drop_queued_buffers();
	queue->count = 0;
	queue->hurry = false;

	/* A checkpoint that goes on must find those buffers gone. */
	pg_memory_barrier();
	MyProc->delayChkptFlags &= ~DELAY_CHKPT_START;
	COMPAT_LOCAL_TRANSACTION_ID(MyProc) = next_id;
}

/* Runs on every exit but a crash.  An error can have left the lock held. */
static void
resign(int code, Datum argument)
{
	LWLockReleaseAll();
	LWLockAcquire(queue->lock, LW_EXCLUSIVE);
	queue->cleaner = NULL;
	clean(InvalidLocalTransactionId);
	LWLockRelease(queue->lock);
}

/* With code 0 the worker is not started again, and its slot is free. */
static void
leave_slot_to_subscriptions(void)
{
	ereport(LOG, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("the buffers drop cleaner leaves its worker slot to subscriptions"),
			errhint("Raise \"max_worker_processes\", on standbys first, or lower "
					"\"max_logical_replication_workers\"."));
	proc_exit(0);
}

/* Waits for the latch, or for the timeout unless that is negative.  Exits on SIGTERM. */
static void
wait_for_latch(long timeout_ms)
{
	/* This is read without the lock: whoever sets it sets the latch after. */
	if (slot_is_borrowed && queue->subscribed)
		leave_slot_to_subscriptions();

	(void) WaitLatch(
		MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (timeout_ms >= 0 ? WL_TIMEOUT : 0),
		timeout_ms, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();

	/* With code 1 it is started again, unless the whole server is stopping. */
	if (ShutdownRequestPending)
		proc_exit(1);
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}

/* Reads the queue without the lock: whoever changes these fields sets the latch after. */
static void
wait_until_pass_is_due(void)
{
	const volatile Queue *shared = queue;
	TimestampTz began;

	while (shared->count == 0)
		wait_for_latch(-1);

	began = GetCurrentTimestamp();
	while (!shared->hurry)
	{
		TimestampTz now = GetCurrentTimestamp();
		long waited_ms = TimestampDifferenceMilliseconds(began, now);

		if (now < began || waited_ms >= GATHER_MS)
			break;
		wait_for_latch(GATHER_MS - waited_ms);
	}
}

void
buffers_drop_cleaner_main(Datum argument)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	if (slot_is_borrowed && base_is_subscriber())
		leave_slot_to_subscriptions();

	/* If the last cleaner failed in its last pass, its numbers are no longer reserved. */
	LWLockAcquire(queue->lock, LW_EXCLUSIVE);
	queue->count = 0;
	clean(GetNextLocalTransactionId());
	before_shmem_exit(resign, 0);
	queue->cleaner = MyProc;
	LWLockRelease(queue->lock);

	for (;;)
	{
		wait_until_pass_is_due();
		LWLockAcquire(queue->lock, LW_EXCLUSIVE);
		clean(GetNextLocalTransactionId());
		LWLockRelease(queue->lock);

		/* Signals are heard even if the queue is never empty and always urgent. */
		wait_for_latch(0);
	}
}
