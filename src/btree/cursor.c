/*
 * cursor.c
 *		Opens a cursor, and takes it from one batch to the next, or back to its mark.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "utils/memutils.h"

#include "btree/visit.h"

/* More matches in a batch would overlap no more cache misses. */
#define MAX_WANTED 64

static bool
key_is_equality(const ScanKeyData *key)
{
	return (key->sk_flags & SK_SEARCHNULL) || key->sk_strategy == BTEqualStrategyNumber;
}

/* A series could use such a row comparison only as a filter, and would read too much. */
static bool
row_rivals_a_series(const ScanKeyData *keys, int nkeys)
{
	uint32 rows = 0;
	uint32 equalities = 0;
	bool has_arrays = false;

	for (const ScanKeyData *key = keys; key < keys + nkeys; key++)
	{
		uint32 column = 1U << (key->sk_attno - 1) % 32;

		rows |= key->sk_flags & SK_ROW_HEADER ? column : 0;
		equalities |= key_is_equality(key) ? column : 0;
		has_arrays |= (key->sk_flags & SK_SEARCHARRAY) != 0;
	}
	return has_arrays && (rows & equalities) != 0;
}

static const char *
keys_refusal(Relation index, const ScanKeyData *keys, int nkeys)
{
	int nequal = 0;

	for (const ScanKeyData *key = keys; key < keys + nkeys; key++)
	{
		int column = key->sk_attno - 1;
		Comparer comparer;

		if (COMPAT_HAS_SKIP_SCAN && column > nequal)
			return "the server can skip over a column that has no equality";
		nequal += column == nequal && key_is_equality(key);
		if (OidIsValid(key->sk_subtype) &&
			key->sk_subtype != index->rd_opcintype[column] &&
			!comparer_init(&comparer, index, column, index->rd_opcintype[column],
						   key->sk_subtype, InvalidOid))
			return "the operator family cannot order two of the scan's types";
	}
	if (nkeys > 1 && row_rivals_a_series(keys, nkeys))
		return "beside a list, a row comparison begins on a column that has an equality";
	return NULL;
}

/* Why no cursor can scan the index by these keys, or NULL.  Ignores their arguments. */
const char *
btree_refusal(Relation index, const ScanKeyData *keys, int nkeys)
{
	bool heap_key_space;
	bool all_equal_image;

	if (index->rd_rel->relam != BTREE_AM_OID)
		return "the index is not a B-tree";
	if (!RelationNeedsWAL(index))
		return "the index is not WAL-logged in this transaction";
	if (ReindexIsProcessingIndex(RelationGetRelid(index)))
		return "the index is being rebuilt";
	_bt_metaversion(index, &heap_key_space, &all_equal_image);
	if (!heap_key_space)
		return "the index has the format of PostgreSQL 11 or older";
	return keys_refusal(index, keys, nkeys);
}

static void
open_batch(Batch *batch, uint8 options)
{
	batch->count = batch->capacity = 0;
	batch->matches = NULL;
	batch->has_dead = false;
	batch->tuples = options & CURSOR_TUPLES ? palloc(BATCH_TUPLE_BYTES) : NULL;
}

/*
 * btree_refusal() has accepted the keys, which outlive the cursor, as does the current
 * memory context.  Caller holds a lock on the index.
 */
void
btree_open(BtreeCursor *cursor, Relation index, const ScanKeyData *keys, int nkeys,
		   uint8 options)
{
	const BTMetaPageData *meta = index->rd_amcache;
	const Range *range = &cursor->range;

	cursor->pages = pages_open(index);
	cursor->options = options;
	cursor->root_pin.frame = NULL;
	cursor->root_trust = 0;
	cursor->leaf_was_copy = false;
	cursor->root = meta != NULL ? meta->btm_fastroot : P_NONE;
	cursor->root_level = meta != NULL ? meta->btm_fastlevel : 0;
	range_open(&cursor->range, index, keys, nkeys);

	/* A cursor that turns round within a batch shows where the stock one's would end. */
	cursor->stepwise = COMPAT_SEARCH_PER_COMBINATION && range->has_series &&
					   (!range->series_is_ordered || (options & CURSOR_REVERSIBLE));

	/* A standby gets the primary's LP_DEAD marks, which ignore its own snapshots. */
	cursor->trust_dead_marks = !TransactionStartedDuringRecovery();

	cursor->batch = &cursor->first_batch;
	cursor->aside = NULL;
	cursor->at = 0;
	cursor->wanted = 1;
	cursor->course = (Course){.toward = SIDE_HIGH};
	open_batch(cursor->batch, options);
	btree_restart(cursor);
}

/* Lets go of the root.  After an error the resource owner may have done so already. */
void
btree_close(BtreeCursor *cursor)
{
	pool_unpin_if_held(&cursor->root_pin);
}

static void
swap_batches(BtreeCursor *cursor)
{
	Batch *batch = cursor->batch;

	cursor->batch = cursor->aside;
	cursor->aside = batch;
}

static pg_noinline void
set_mark_aside(BtreeCursor *cursor)
{
	if (cursor->aside == NULL)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(GetMemoryChunkContext(cursor->range.conditions));

		cursor->aside = palloc(sizeof(Batch));
		open_batch(cursor->aside, cursor->options);
		MemoryContextSwitchTo(caller);
	}
	swap_batches(cursor);
	cursor->marked_course = cursor->course;
	series_mark(&cursor->range);
	cursor->mark_is_aside = true;
}

/*
 * Goes on from a batch of one leaf by way of its sibling.  A series starts again there,
 * and catches up with the first entry.
 */
static pg_noinline void
resume_at_sibling(BtreeCursor *cursor, Side toward)
{
	BUFFERS_ASSERT(cursor->options & CURSOR_REVERSIBLE);
	cursor->course.move = MOVE_SIBLING;
	cursor->course.hopeful = false;
	cursor->searches = 0;
	if (cursor->range.has_series && !cursor->stepwise)
		series_rewind(&cursor->range, toward);
}

/* See btree_step().  Caller holds no buffer lock. */
bool
btree_next_batch(BtreeCursor *cursor, Side toward)
{
	Course *course = &cursor->course;
	Batch *batch;

	btree_leave_batch(cursor);
	if (unlikely(cursor->marked_at >= 0) && !cursor->mark_is_aside)
		set_mark_aside(cursor);
	if (course->move != MOVE_START)
	{
		if (unlikely(toward != course->toward))
			resume_at_sibling(cursor, toward);
		cursor->wanted = Min(8 * cursor->wanted, MAX_WANTED);
	}
	course->toward = toward;

	batch = cursor->batch;
	batch->count = batch->nleaves = 0;
	batch->tuples_used = 0;
	batch->searches = 0;
	cursor->at = 0;
	if (course->move != MOVE_END)
		btree_fill(cursor);
	if (batch->count > 0)
		return true;
	course->move = MOVE_START;
	return false;
}

/* Notes the current match, or that the cursor is on none. */
void
btree_mark(BtreeCursor *cursor)
{
	BUFFERS_ASSERT(cursor->options & CURSOR_REVERSIBLE);
	cursor->marked_at = cursor->batch->count > 0 ? cursor->at : -1;
	cursor->mark_is_aside = false;
}

/* Goes back to the mark.  True if that is in another batch. */
bool
btree_restore(BtreeCursor *cursor)
{
	if (cursor->marked_at < 0)
	{
		btree_restart(cursor);
		return true;
	}
	cursor->at = cursor->marked_at;
	if (!cursor->mark_is_aside)
		return false;

	btree_leave_batch(cursor);
	swap_batches(cursor);
	cursor->course = cursor->marked_course;
	cursor->searches = 0;
	if (cursor->stepwise)
		series_restore(&cursor->range);
	else if (cursor->course.move != MOVE_END)
		resume_at_sibling(cursor, cursor->course.toward);
	cursor->mark_is_aside = false;
	return true;
}
