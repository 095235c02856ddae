/*
 * tail.c
 *		Finding the empty pages at the end of a table, and cutting them off.
 *
 * The exclusive lock stops every query on the table.  So, like the server, we cut
 * what we have found and let go as soon as we notice a waiter, and never queue for
 * the lock.  The intervals and the messages are the server's.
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

/*
 * Cut off the pages that are empty now, whatever they were when VACUUM saw them.
 * The caller holds AccessExclusiveLock, and has measured tail->blocks under it.
 */
void
tail_cut(Tail *tail)
{
	BlockNumber keep;

	BUFFERS_ASSERT(CheckRelationLockedByMe(tail->table, AccessExclusiveLock, false));
	BUFFERS_ASSERT(RelationGetNumberOfBlocks(tail->table) == tail->blocks);
	STOP_POINT("truncate-locked");

	keep = blocks_to_keep(tail);
	if (keep < tail->blocks)
	{
		drop_truncate(tail->table, keep);
		tail->blocks = keep;
	}
}

/* Waiting in the queue would hold others up, and could deadlock with our weaker lock. */
static bool
lock_again(const Tail *tail)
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

/* Returns whether it cut anything.  A table that has grown is left as it is. */
static bool
cut_again(Tail *tail)
{
	BlockNumber blocks = tail->blocks;

	tail->yielded = false;
	if (!lock_again(tail))
		return false;
	if (RelationGetNumberOfBlocks(tail->table) == blocks)
		tail_cut(tail);
	UnlockRelation(tail->table, AccessExclusiveLock);
	return tail->blocks < blocks;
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
report_cut(const Tail *tail, BlockNumber blocks_before)
{
	ereport(tail->message_level,
			errmsg("table \"%s\": truncated %u to %u pages",
				   RelationGetRelationName(tail->table), blocks_before, tail->blocks));
}

/* An error's context can read no catalog. */
typedef struct Whereabouts
{
	const Tail *tail;
	const char *schema;
} Whereabouts;

static void
add_error_context(void *arg)
{
	const Whereabouts *where = arg;

	errcontext("while truncating relation \"%s.%s\" to %u blocks", where->schema,
			   RelationGetRelationName(where->tail->table), where->tail->blocks);
}

/*
 * Report the first cut, and go on cutting for as long as only waiters have
 * stopped us.  The caller holds VACUUM's own lock, and has let go of the other.
 */
void
tail_finish(Tail *tail, BlockNumber blocks_before)
{
	Whereabouts where = {tail, get_namespace_name(RelationGetNamespace(tail->table))};
	ErrorContextCallback context = {error_context_stack, add_error_context, &where};

	BUFFERS_ASSERT(CheckRelationLockedByMe(tail->table, ShareUpdateExclusiveLock, true));

	error_context_stack = &context;
	report_cut(tail, blocks_before);
	if (tail->yielded)
	{
		resume_progress_report(tail->table);
		while (tail->yielded)
		{
			blocks_before = tail->blocks;
			if (!cut_again(tail))
				break;
			report_cut(tail, blocks_before);
		}
		pgstat_progress_end_command();
	}
	error_context_stack = context.previous;
}
