/*
 * cursor.c
 *		Takes a cursor from leaf to leaf, and hands out the matches of each.
 *
 * A scan descends to the leaf where its range begins, takes the entries up to the range's
 * end, and steps to a sibling if the range goes on.  It reads a leaf only when the caller
 * asks for an entry beyond the last, so it meets no damage that the stock scan would not.
 *
 * Like the stock scan, it keeps the leaf pinned if it is an index-only scan, or if the
 * index has no WAL.  The pin holds VACUUM back: it can neither mark a heap page
 * all-visible after removing a row whose entry we hold, nor let that row's TID be reused.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "pgstat.h"

#include "btree/batch.h"
#include "btree/btree.h"
#include "btree/tree.h"
#include "compat/scan.h"

/* How the scan gets to its next leaf. */
typedef enum NextLeaf
{
	NEXT_BEGIN,   /* no scan is under way */
	NEXT_DESCEND, /* from the root, to the current range */
	NEXT_SIBLING,
	NEXT_NONE,
} NextLeaf;

struct BtreeCursor
{
	Batch batch;
	int current; /* in the batch */
	ScanDirection direction;
	NextLeaf next;
	bool keeps_pin;
	uint64 *searches;
	void (*before_element)(void *argument, BtreeList list);
	void *argument;

	/* The batch's leaf, as it was when we read it.  Pinned only if "keeps_pin". */
	PinnedPage leaf;
	uint64 leaf_lsn;
	BlockNumber sibling;

	/*
	 * The batch has dead entries to mark.  We then hold a reference to the index, since
	 * the executor closes it before it tells us that the scan is over.
	 */
	bool has_dead;

	Tree tree;
	Range range;
};

BtreeCursor *
btree_open(Relation index, const ScanKeyData *keys, int nkeys, BtreeScanOptions options)
{
	BtreeCursor *cursor;
	bool heap_key_space;
	bool all_equal_image;

	if (index->rd_rel->relam != BTREE_AM_OID || !PART_IS_ON(PART_CURSOR) ||
		ReindexIsProcessingIndex(RelationGetRelid(index)))
		return NULL;

	/* An index from PostgreSQL 11 or older orders equal keys differently. */
	_bt_metaversion(index, &heap_key_space, &all_equal_image);
	cursor = palloc(sizeof(BtreeCursor));
	if (!heap_key_space || !range_init(&cursor->range, index, keys, nkeys) ||
		(cursor->range.array_column >= 0 && !ScanDirectionIsForward(options.direction)))
	{
		pfree(cursor);
		return NULL;
	}

	/* A standby gets the primary's LP_DEAD marks, which ignore its own snapshots. */
	cursor->batch = (Batch){.entries = options.index_only ? palloc(BLCKSZ) : NULL,
							.skips_dead = !TransactionStartedDuringRecovery(),
							.memory = CurrentMemoryContext};
	cursor->current = 0;
	cursor->direction = options.direction;
	cursor->next = NEXT_BEGIN;
	cursor->keeps_pin = options.index_only || !RelationNeedsWAL(index);
	cursor->searches = options.searches;
	cursor->before_element = options.before_element;
	cursor->argument = options.argument;
	cursor->leaf.page = NULL;
	cursor->has_dead = false;
	cursor->tree.pages = pages_open(index);
	cursor->tree.prefetched = InvalidBuffer;
	cursor->tree.pages.counts = options.counts;
	cursor->tree.copies_inner_pages = RelationNeedsWAL(index);
	cursor->tree.copies_leaves = !cursor->keeps_pin;
	return cursor;
}

/*
 * Marks the batch's dead entries on their leaf, so that later scans skip them.  If we
 * have not kept it pinned, only an unchanged LSN shows that VACUUM has not been there.
 */
static pg_noinline void
mark_dead_entries(BtreeCursor *cursor)
{
	Pages *pages = &cursor->tree.pages;
	PinnedPage *leaf = &cursor->leaf;
	bool has_marks;

	STOP_POINT("kill-items");
	cursor->has_dead = false;
	if (!cursor->keeps_pin)
		pages_pin(pages, leaf->block, false, leaf);
	_bt_lockbuf(pages->relation, leaf->buffer, BT_READ);
	has_marks =
		(cursor->keeps_pin || page_header_words(leaf->page)->lsn == cursor->leaf_lsn) &&
		batch_mark_dead(&cursor->batch, leaf->buffer);
	_bt_unlockbuf(pages->relation, leaf->buffer);

	/* Whether we set the marks or another scan did, a copy lacks them. */
	if (has_marks && cursor->tree.copies_inner_pages)
		copy_drop(pages, leaf->block);
	RelationDecrementReferenceCount(pages->relation);
}

static pg_attribute_always_inline void
leave_batch(BtreeCursor *cursor)
{
	if (unlikely(cursor->has_dead))
		mark_dead_entries(cursor);
	pages_unpin(&cursor->leaf);
	cursor->batch.count = cursor->current = 0;
	cursor->batch.entries_used = 0;
}

/*
 * Takes the matches from a leaf, and returns how to go on.  The range begins at item
 * "first".  The leaf may hold the ranges of several of an array's elements.
 */
static pg_attribute_always_inline NextLeaf
read_forward(BtreeCursor *cursor, Page page, int first)
{
	Range *range = &cursor->range;
	int end = (int) PageGetMaxOffsetNumber(page) + 1;

	cursor->sibling = BTPageGetOpaque(page)->btpo_next;
	for (;;)
	{
		/* A range that came from the leaf before is likely to cover this one. */
		int past =
			cursor->next == NEXT_SIBLING && page_precedes(range, &range->high, page)
				? end
				: search_near(range, &range->high, page, first, end, first);

		batch_add(&cursor->batch, page, first, past, ForwardScanDirection);
		if (past == end && page_precedes(range, &range->high, page))
			return NEXT_SIBLING;
		if (range->array_column < 0 || (past == end && cursor->sibling == P_NONE) ||
			!range_next(range))
			return NEXT_NONE;
		if (page_precedes(range, &range->low, page))
			return NEXT_DESCEND;
		first = search_near(range, &range->low, page, past, end, past);
	}
}

/* The same for a backward scan, whose range ends before item "past". */
static NextLeaf
read_backward(BtreeCursor *cursor, Page page, int past)
{
	const Range *range = &cursor->range;
	int leftmost = P_FIRSTDATAKEY(BTPageGetOpaque(page));
	int first = search_near(range, &range->low, page, leftmost, past,
							cursor->next == NEXT_SIBLING ? leftmost : past - 1);

	batch_add(&cursor->batch, page, first, past, BackwardScanDirection);
	cursor->sibling = BTPageGetOpaque(page)->btpo_prev;
	return first == leftmost && cursor->sibling != P_NONE ? NEXT_SIBLING : NEXT_NONE;
}

/* tree_descend() to the end of the range at which the scan begins. */
static pg_attribute_always_inline int
descend(BtreeCursor *cursor)
{
	const Range *range = &cursor->range;

	if (reads_are_slow() && range->array_column >= 0 && cursor->before_element != NULL)
		cursor->before_element(cursor->argument, range_list(range));
	pgstat_count_index_scan(range->index);
	if (cursor->searches != NULL)
		(*cursor->searches)++;
	return tree_descend(&cursor->tree, range,
						ScanDirectionIsForward(cursor->direction) ? &range->low
																  : &range->high,
						&cursor->leaf);
}

/*
 * The same, by way of the sibling.  The range need not begin at its edge: since we read
 * our leaf, that may have been deleted, and the sibling have taken over its keys.
 */
static int
step_to_sibling(BtreeCursor *cursor)
{
	const Range *range = &cursor->range;
	PinnedPage *leaf = &cursor->leaf;
	int first;
	int end;

	if (reads_are_slow() && !follows_in_file(leaf->block, cursor->sibling))
		tree_read_ahead(&cursor->tree, cursor->sibling, cursor->direction);
	if (ScanDirectionIsForward(cursor->direction))
		tree_step_right(&cursor->tree, cursor->sibling, leaf);
	else if (!tree_step_left(&cursor->tree, leaf->block, cursor->sibling, leaf))
		return InvalidOffsetNumber;

	tree_prefetch_sibling(&cursor->tree, leaf->page, cursor->direction);
	first = P_FIRSTDATAKEY(BTPageGetOpaque(leaf->page));
	end = (int) PageGetMaxOffsetNumber(leaf->page) + 1;
	return ScanDirectionIsForward(cursor->direction)
			   ? search_near(range, &range->low, leaf->page, first, end, first)
			   : search_near(range, &range->high, leaf->page, first, end, end - 1);
}

int
btree_next_leaf(BtreeCursor *cursor, const ItemPointerData **tids)
{
	PinnedPage *leaf = &cursor->leaf;

	leave_batch(cursor);
	if (cursor->next == NEXT_BEGIN)
	{
		cursor->next = range_first(&cursor->range) ? NEXT_DESCEND : NEXT_NONE;
		if (COMPAT_COUNTS_NULL_SEARCHES && unlikely(cursor->next == NEXT_NONE) &&
			cursor->range.array_column < 0)
			pgstat_count_index_scan(cursor->range.index);
	}
	while (cursor->next != NEXT_NONE)
	{
		int offset =
			cursor->next == NEXT_DESCEND ? descend(cursor) : step_to_sibling(cursor);

		if (leaf->page == NULL)
			break;
		cursor->next = ScanDirectionIsForward(cursor->direction)
						   ? read_forward(cursor, leaf->page, offset)
						   : read_backward(cursor, leaf->page, offset);
		cursor->leaf_lsn = page_header_words(leaf->page)->lsn;
		tree_unlock(&cursor->tree, leaf);
		if (!cursor->keeps_pin || cursor->batch.count == 0)
			pages_unpin(leaf);
		STOP_POINT("leaf-read");
		if (cursor->batch.count > 0)
		{
			*tids = cursor->batch.tids;
			return cursor->batch.count;
		}
	}
	cursor->next = NEXT_BEGIN;
	return 0;
}

const ItemPointerData *
btree_next(BtreeCursor *cursor)
{
	const ItemPointerData *tids;

	if (cursor->current + 1 < cursor->batch.count)
		return &cursor->batch.tids[++cursor->current];
	return btree_next_leaf(cursor, &tids) > 0 ? tids : NULL;
}

int
btree_upcoming(const BtreeCursor *cursor, const ItemPointerData **tids)
{
	*tids = &cursor->batch.tids[cursor->current + 1];
	return cursor->batch.count - cursor->current - 1;
}

int
btree_prefetch_keys(const BtreeCursor *cursor, const int64 *keys, int nkeys,
					ItemPointerData *tids)
{
	return btree_has_numeric_order(cursor->range.index)
			   ? tree_prefetch_keys(&cursor->tree, cursor->range.column_types[0], keys,
									nkeys, tids)
			   : 0;
}

static pg_attribute_always_inline IndexTuple
entry_of_match(const Batch *batch, int match)
{
	void *entry = batch->entries + batch->matches[match].entry;

	return entry;
}

IndexTuple
btree_entry(const BtreeCursor *cursor)
{
	return entry_of_match(&cursor->batch, cursor->current);
}

IndexTuple
btree_later_entry(const BtreeCursor *cursor, int *position)
{
	*position = Max(*position, cursor->current) + 1;
	return *position < cursor->batch.count ? entry_of_match(&cursor->batch, *position)
										   : NULL;
}

void
btree_note_dead(BtreeCursor *cursor)
{
	if (!cursor->batch.skips_dead)
		return;
	if (!cursor->has_dead)
		RelationIncrementReferenceCount(cursor->range.index);
	cursor->has_dead = true;
	cursor->batch.matches[cursor->current].is_dead = true;
}

void
btree_stop(BtreeCursor *cursor)
{
	leave_batch(cursor);
	cursor->next = NEXT_BEGIN;
}
