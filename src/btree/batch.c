/*
 * batch.c
 *		Copies entries from a leaf into a batch, and marks on the leaf those found dead.
 */
#include "postgres.h"

#include "btree/batch.h"

#define FIRST_CAPACITY 16

/* Makes room for "more" matches.  Both arrays are in one piece of memory. */
static pg_noinline void
grow(Batch *batch, int more)
{
	int capacity = Max(Max(2 * batch->capacity, FIRST_CAPACITY), batch->count + more);
	Match *matches = MemoryContextAlloc(
		batch->memory, (sizeof(Match) + sizeof(ItemPointerData)) * (Size) capacity);
	void *tids = matches + capacity;

	if (batch->matches != NULL)
	{
		memcpy(matches, batch->matches, sizeof(Match) * (Size) batch->count);
		memcpy(tids, batch->tids, sizeof(ItemPointerData) * (Size) batch->count);
		pfree(batch->matches);
	}
	batch->matches = matches;
	batch->tids = tids;
	batch->capacity = capacity;
}

/* Copies an entry's columns, without its posting list, and returns their place. */
static pg_attribute_always_inline uint16
keep_entry(Batch *batch, IndexTuple tuple)
{
	Size place = batch->entries_used;
	Size size = BTreeTupleIsPosting(tuple) ? BTreeTupleGetPostingOffset(tuple)
										   : IndexTupleSize(tuple);

	batch->entries_used += MAXALIGN(size);
	if (unlikely(batch->entries_used > BLCKSZ))
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("the entries of a B-tree leaf are larger than its page"));

	/* A constant size needs no call, and this is that of any one integer column. */
	if (size == 2 * sizeof(uint64))
		memcpy(batch->entries + place, tuple, 2 * sizeof(uint64));
	else
		memcpy(batch->entries + place, tuple, size);
	return (uint16) place;
}

/* Returns the number of an entry's heap TIDs, and where they are. */
static pg_attribute_always_inline int
heap_tids_of(IndexTuple tuple, const ItemPointerData **tids)
{
	bool is_posting = BTreeTupleIsPosting(tuple);

	*tids = is_posting ? BTreeTupleGetPosting(tuple) : &tuple->t_tid;
	return is_posting ? BTreeTupleGetNPosting(tuple) : 1;
}

/* Adds an entry's heap TIDs, for which the batch has room. */
static pg_attribute_always_inline void
append_matches(Batch *batch, const ItemPointerData *tids, int count, Match match)
{
	ItemPointerData *new_tids = batch->tids + batch->count;
	Match *new_matches = batch->matches + batch->count;

	batch->count += count;
	for (int i = 0; i < count; i++)
	{
		new_tids[i] = tids[i];
		new_matches[i] = match;
	}
}

/*
 * Adds the items from "first" to "end" - 1 of a leaf.  A posting list ascends in either
 * direction, as in the stock scan.
 */
void
batch_add(Batch *batch, Page page, int first, int end, ScanDirection direction)
{
	int offset = ScanDirectionIsForward(direction) ? first : end - 1;
	bool skips_dead = batch->skips_dead;
	int left = end - first;

	/* The front of a queue can be thousands of leaves of these. */
	for (; skips_dead && left > 0 && ItemIdIsDead(PageGetItemId(page, offset)); left--)
		offset += direction;
	for (; left > 0; left--, offset += direction)
	{
		ItemId item = PageGetItemId(page, offset);
		Match match = {.offset = (OffsetNumber) offset};
		const ItemPointerData *tids;
		IndexTuple tuple;
		int count;

		if (ItemIdIsDead(item) && skips_dead)
			continue;
		tuple = (IndexTuple) PageGetItem(page, item);
		count = heap_tids_of(tuple, &tids);
		if (unlikely(batch->count + count > batch->capacity))
			grow(batch, count + left - 1);
		if (batch->entries != NULL)
			match.entry = keep_entry(batch, tuple);
		append_matches(batch, tids, count, match);
	}
}

/*
 * Returns the entry that has exactly these heap TIDs, or NULL.  Insertions may have moved
 * it to the right of "offset".
 */
static ItemId
find_entry(Page page, int offset, const ItemPointerData *wanted, int count)
{
	for (offset = Max(offset, P_FIRSTDATAKEY(BTPageGetOpaque(page)));
		 offset <= (int) PageGetMaxOffsetNumber(page); offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		const ItemPointerData *tids;

		if (heap_tids_of((IndexTuple) PageGetItem(page, item), &tids) == count &&
			memcmp(tids, wanted, sizeof(ItemPointerData) * (Size) count) == 0)
			return item;
	}
	return NULL;
}

/*
 * Sets LP_DEAD on the entries whose rows are all dead, and says whether there are any.
 * Caller holds a share lock on the batch's leaf, and knows that VACUUM has not been
 * through it since the batch was taken, so that no heap TID has been given to another
 * row.
 */
bool
batch_mark_dead(const Batch *batch, Buffer leaf)
{
	Page page = BufferGetPage(leaf);
	bool found = false;
	bool changed = false;
	int end;

	for (int first = 0; first < batch->count; first = end)
	{
		OffsetNumber offset = batch->matches[first].offset;
		bool all_dead = true;
		ItemId item;

		for (end = first; end < batch->count && batch->matches[end].offset == offset;
			 end++)
			all_dead &= batch->matches[end].is_dead;
		item =
			all_dead ? find_entry(page, offset, &batch->tids[first], end - first) : NULL;
		found |= item != NULL;
		if (item != NULL && !ItemIdIsDead(item))
		{
			ItemIdMarkDead(item);
			changed = true;
		}
	}
	if (changed)
	{
		BTPageGetOpaque(page)->btpo_flags |= BTP_HAS_GARBAGE;
		MarkBufferDirtyHint(leaf, true);
	}
	return found;
}
