/*
 * kill.c
 *		Marks index entries dead, as the stock scan does.
 *
 * Without this, every scan of a queue table would visit all the rows that were ever
 * deleted in its range.
 */
#include "postgres.h"

#include "btree/visit.h"

/* The matches of one entry, from "first" on: where they end, and whether all are dead. */
static int
entry_end(const Batch *batch, int first, bool *dead)
{
	const Match *matches = batch->matches;
	int end = first;

	for (*dead = true; end < batch->count && matches[end].leaf == matches[first].leaf &&
					   matches[end].offset == matches[first].offset;
		 end++)
		*dead &= matches[end].dead;
	return end;
}

/*
 * Sets LP_DEAD on a leaf's dead entries, of which match "first" begins one.  If the
 * leaf's LSN has not moved, the same entries are at the same offsets, and VACUUM cannot
 * have let their TIDs be reused; otherwise it marks nothing.
 */
static void
kill_on_leaf(BtreeCursor *cursor, int first)
{
	const Batch *batch = cursor->batch;
	uint8 leaf = batch->matches[first].leaf;
	const PageWitness *witness = &batch->leaves[leaf];
	Buffer buffer;
	Page page;
	bool unchanged;
	bool marked = false;

	STOP_POINT("kill-items");
	buffer = pages_pin_buffer(&cursor->pages, witness->block, NULL);
	pages_pass_over();
	_bt_lockbuf(cursor->pages.relation, buffer, BT_READ);
	page = BufferGetPage(buffer);
	unchanged = server_page_version(buffer).lsn == witness->version.lsn;

	while (first < batch->count && batch->matches[first].leaf == leaf)
	{
		ItemId item = PageGetItemId(page, batch->matches[first].offset);
		bool dead;

		first = entry_end(batch, first, &dead);
		if (unchanged && dead && !ItemIdIsDead(item))
		{
			ItemIdMarkDead(item);
			marked = true;
		}
	}
	if (marked)
	{
		BTPageGetOpaque(page)->btpo_flags |= BTP_HAS_GARBAGE;
		MarkBufferDirtyHint(buffer, true);
	}

	/* Whether we set the marks or another scan did, a copy lacks them. */
	if (unchanged)
		copy_drop(&cursor->pages, witness->block);
	UnlockReleaseBuffer(buffer);
}

/*
 * As a scan leaves a leaf on which it has noted dead rows.  Caller holds no buffer lock.
 */
void
btree_kill(BtreeCursor *cursor)
{
	Batch *batch = cursor->batch;

	BUFFERS_ASSERT(cursor->trust_dead_marks);
	batch->has_dead = false;
	for (int first = 0, end; first < batch->count; first = end)
	{
		bool dead;

		end = entry_end(batch, first, &dead);
		if (dead && batch->matches[first].leaf == batch->dead_leaf)
		{
			kill_on_leaf(cursor, first);
			return;
		}
	}
}
