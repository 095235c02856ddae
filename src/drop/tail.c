/*
 * tail.c
 *		Finding the empty pages at the end of a table, and cutting them off.
 *
 * The exclusive lock stops every query on the table.  So, like the server, we cut
 * what we have found and let go as soon as we notice a waiter, and never queue for
 * the lock.  The intervals and the messages are the server's.  The pass over
 * shared_buffers comes before the lock, and only if no recent one covers the table.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/backend_status.h"
#include "utils/lsyscache.h"
#include "utils/wait_event.h"

#include "drop/internal.h"

#define STRIDE 32 /* blocks between looks at the clock, and in one read-ahead */
#define WAITER_CHECK_MS 20
#define LOCK_RETRY_MS 50
#define LOCK_RETRIES 100

typedef struct Tail
{
	Relation table;
	const char *schema; /* for the context of an error, which can read no catalog */
	BufferAccessStrategy strategy;
	int message_level;
	BlockNumber blocks; /* the table's size, as VACUUM found it or the last cut left it */
	bool yielded;       /* the last cut stopped early, for a lock waiter */
} Tail;

/* A dead item counts, since an index may still point to it. */
static bool
page_is_used(const Tail *tail, BlockNumber block)
{
	Buffer buffer =
		ReadBufferExtended(tail->table, MAIN_FORKNUM, block, RBM_NORMAL, tail->strategy);
	Page page = BufferGetPage(buffer);
	bool used = false;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (!PageIsNew(page))
	{
		OffsetNumber last = PageGetMaxOffsetNumber(page);

		for (OffsetNumber item = FirstOffsetNumber; item <= last && !used; item++)
			used = ItemIdIsUsed(PageGetItemId(page, item));
	}
	UnlockReleaseBuffer(buffer);
	return used;
}

/* Looks in the lock table only if the last look was long enough ago. */
static bool
someone_waits(Relation table, instr_time *last_look)
{
	instr_time now;
	instr_time elapsed;

	INSTR_TIME_SET_CURRENT(now);
	elapsed = now;
	INSTR_TIME_SUBTRACT(elapsed, *last_look);
	if (INSTR_TIME_GET_MILLISEC(elapsed) < WAITER_CHECK_MS)
		return false;
	*last_look = now;
	return LockHasWaitersRelation(table, AccessExclusiveLock);
}

/* The blocks that must stay, for all that we know when we stop looking. */
static BlockNumber
blocks_to_keep(Tail *tail)
{
	BlockNumber keep;
	instr_time last_look;

	INSTR_TIME_SET_CURRENT(last_look);
	for (keep = tail->blocks; keep > 0; keep--)
	{
		STOP_POINT("truncate-page");
		if (keep % STRIDE == 0 && someone_waits(tail->table, &last_look))
		{
			ereport(
				tail->message_level,
				errmsg(
					"table \"%s\": suspending truncate due to conflicting lock request",
					RelationGetRelationName(tail->table)));
			tail->yielded = true;
			break;
		}
		CHECK_FOR_INTERRUPTS();

		/* The kernel reads ahead only forwards. */
		if (keep % STRIDE == 0 || keep == tail->blocks)
		{
			for (BlockNumber block = (keep - 1) / STRIDE * STRIDE; block < keep; block++)
				PrefetchBuffer(tail->table, MAIN_FORKNUM, block);
		}
		if (page_is_used(tail, keep - 1))
			break;
	}
	return keep;
}

/* Waiting in the queue would hold others up, and could deadlock with our weaker lock. */
static bool
lock_table(const Tail *tail)
{
	for (int retries = 0; !ConditionalLockRelation(tail->table, AccessExclusiveLock);
		 retries++)
	{
		CHECK_FOR_INTERRUPTS();
		if (retries == LOCK_RETRIES)
		{
			ereport(tail->message_level,
					errmsg("\"%s\": stopping truncate due to conflicting lock request",
						   RelationGetRelationName(tail->table)));
			return false;
		}
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 LOCK_RETRY_MS, WAIT_EVENT_VACUUM_TRUNCATE);
		ResetLatch(MyLatch);
	}
	return true;
}

/*
 * Takes the lock, cuts off the pages that are empty now, whatever they were when VACUUM
 * saw them, and lets go.  Returns whether it cut any.  A table that has grown is left as
 * it is.
 */
static bool
cut_once(Tail *tail)
{
	Storage storage = STORAGE_OF_RELATION(tail->table);
	BlockNumber before = tail->blocks;

	if (!census_is_recent() || !census_covers(storage, before))
		census_take_for(storage, before);
	STOP_POINT("truncate-census");

	tail->yielded = false;
	if (!lock_table(tail))
		return false;
	if (RelationGetNumberOfBlocks(tail->table) == before)
	{
		/* Ask first, because reading the pages can make us write others to the file. */
		bool in_census = census_covers(storage, before);
		BlockNumber keep;

		STOP_POINT("truncate-locked");
		keep = blocks_to_keep(tail);
		if (keep < before)
		{
			drop_truncate(tail->table, keep, in_census);
			tail->blocks = keep;
		}
	}
	UnlockRelation(tail->table, AccessExclusiveLock);
	if (tail->blocks == before)
		return false;

	STOP_POINT("truncate-unlocked");
	ereport(tail->message_level,
			errmsg("table \"%s\": truncated %u to %u pages",
				   RelationGetRelationName(tail->table), before, tail->blocks));
	return true;
}

/* The server has ended its progress report, but left the figures in place. */
static void
resume_progress_report(Relation table)
{
	int64 figures[PGSTAT_NUM_PROGRESS_PARAM];

	memcpy(figures, MyBEEntry->st_progress_param, sizeof(figures));
	figures[PROGRESS_VACUUM_PHASE] = PROGRESS_VACUUM_PHASE_TRUNCATE;
	pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(table));
	for (int i = 0; i < PGSTAT_NUM_PROGRESS_PARAM; i++)
		pgstat_progress_update_param(i, figures[i]);
}

static void
add_error_context(void *arg)
{
	const Tail *tail = arg;

	errcontext("while truncating relation \"%s.%s\" to %u blocks", tail->schema,
			   RelationGetRelationName(tail->table), tail->blocks);
}

/*
 * Cuts the empty pages off a table in which VACUUM found this many blocks, and goes on
 * for as long as only waiters stop it.  Returns the blocks that are left.  The caller
 * holds VACUUM's own lock, and has asked census_obstacle().
 */
BlockNumber
tail_cut(Relation table, BlockNumber blocks, BufferAccessStrategy strategy,
		 int message_level)
{
	Tail tail = {.table = table,
				 .schema = get_namespace_name(RelationGetNamespace(table)),
				 .strategy = strategy,
				 .message_level = message_level,
				 .blocks = blocks};
	ErrorContextCallback context = {error_context_stack, add_error_context, &tail};

	BUFFERS_ASSERT(CheckRelationLockedByMe(table, ShareUpdateExclusiveLock, true));

	error_context_stack = &context;
	resume_progress_report(table);
	while (cut_once(&tail) && tail.yielded)
		CHECK_FOR_INTERRUPTS();
	pgstat_progress_end_command();
	error_context_stack = context.previous;
	return tail.blocks;
}
