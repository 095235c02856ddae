/*
 * tail.c
 *		Finding the empty pages at the end of a table, and cutting them off.
 *
 * This runs under the exclusive lock that the server has taken for its own truncation,
 * and which stops every query on the table.  Only the server can let a waiter in and then
 * go on.  So a tail that takes time to read is left to it, whole.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/bufmgr.h"
#include "storage/freespace.h"
#include "storage/lmgr.h"

#include "drop/internal.h"

/* Cutting this many blocks takes about as long as the scan that could be saved. */
#define TAIL_LIMIT ((BlockNumber) Min(DROP_SCAN_THRESHOLD, Max(NBuffers / 512, 256)))

#define STRIDE 32 /* blocks between looks for a waiter, and in one read-ahead */

/* How long a waiter is kept, in the hope of sparing it the scan. */
#define PATIENCE_MS 2

/* A dead item counts, since an index may still point to it. */
static bool
page_is_used(Relation table, BlockNumber block, BufferAccessStrategy strategy)
{
	Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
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

/* A guess, which spares reading a long tail twice. */
static bool
tail_looks_long(Relation table, BlockNumber blocks)
{
	return blocks >= TAIL_LIMIT &&
		   GetRecordedFreeSpace(table, blocks - TAIL_LIMIT) >= MaxHeapTupleSize;
}

static bool
must_yield(Relation table, instr_time began)
{
	instr_time elapsed;

	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, began);
	return INSTR_TIME_GET_MILLISEC(elapsed) >= PATIENCE_MS &&
		   LockHasWaitersRelation(table, AccessExclusiveLock);
}

/* Lowers *keep to the blocks that must stay, or returns why it has stopped looking. */
static DropOutcome
find_tail(Relation table, BufferAccessStrategy strategy, BlockNumber *keep)
{
	BlockNumber blocks = *keep;
	instr_time began;

	if (tail_looks_long(table, blocks))
		return DROP_TOO_LARGE;

	INSTR_TIME_SET_CURRENT(began);
	for (; *keep > 0; (*keep)--)
	{
		BlockNumber last = *keep - 1;

		STOP_POINT("truncate-page");
		CHECK_FOR_INTERRUPTS();
		if (blocks - *keep == TAIL_LIMIT)
			return DROP_TOO_LARGE;
		if (*keep % STRIDE == 0 && must_yield(table, began))
			return DROP_LOCK_WAITER;

		/* The kernel reads ahead only forwards. */
		if (*keep % STRIDE == 0 || *keep == blocks)
		{
			for (BlockNumber block = last / STRIDE * STRIDE; block <= last; block++)
				PrefetchBuffer(table, MAIN_FORKNUM, block);
		}
		if (page_is_used(table, last, strategy))
			break;
	}
	return DROP_FAST;
}

/*
 * Cuts off the pages that are empty now, whatever they were when VACUUM saw them, and
 * lowers *blocks to what is left.  Or changes nothing, and returns why the server had
 * better do it.  The caller holds AccessExclusiveLock.
 */
DropOutcome
tail_cut(Relation table, BufferAccessStrategy strategy, BlockNumber *blocks)
{
	Storage storage = STORAGE_OF_RELATION(table);
	DropOutcome outcome = drop_obstacle();
	BlockNumber keep = *blocks;
	bool covered;

	if (outcome == DROP_FAST)
		outcome = census_obstacle(storage);
	if (outcome != DROP_FAST)
		return outcome;

	/* Ask first, because reading the pages can make us write others to the file. */
	covered = census_covers(storage, *blocks);
	STOP_POINT("truncate-locked");
	outcome = find_tail(table, strategy, &keep);
	if (outcome != DROP_FAST || keep == *blocks)
		return outcome;

	/* This takes the place of the server's scan, and serves the next tables too. */
	if (!covered)
		census_take();
	STOP_POINT("truncate-census");
	CHECK_FOR_INTERRUPTS();

	outcome = drop_truncate(table, keep);
	drop_count(outcome == DROP_FAST && !covered ? DROP_UNPROVEN_SIZE : outcome, 1);
	*blocks = keep;
	return DROP_FAST;
}
