/*
 * kill.c
 *		Marks index entries dead, as the stock scan does.
 *
 * Without this, every lookup in a queue table would visit all the rows that were
 * ever deleted under its key.
 */
#include "postgres.h"

#include "btree/btree.h"

/* Does match "i" begin an entry whose TIDs, all before "end", are all dead? */
static bool
entry_is_dead(const BtreeCursor *cursor, int i, int end)
{
	OffsetNumber offset = cursor->matches[i].offset;

	if (i > 0 && cursor->matches[i - 1].offset == offset)
		return false;
	for (; i < cursor->nmatches && cursor->matches[i].offset == offset; i++)
		if (i >= end || !cursor->matches[i].dead)
			return false;
	return true;
}

/*
 * Sets LP_DEAD on the dead entries among the current leaf's matches "first" to
 * "end" - 1.  If the leaf's LSN has not moved, the same entries are at the same
 * offsets, and VACUUM cannot have let their TIDs be reused; otherwise do nothing.
 */
void
btree_kill(BtreeCursor *cursor, int first, int end)
{
	Relation index = cursor->pages.relation;
	Buffer buffer;
	Page page;
	bool changed = false;

	while (first < end && !entry_is_dead(cursor, first, end))
		first++;
	if (first == end || !cursor->trust_dead_marks)
		return;

	STOP_POINT("kill-items");
	buffer = _bt_getbuf(index, cursor->leaf.block, BT_READ);
	page = BufferGetPage(buffer);
	if (server_page_version(buffer).lsn == cursor->leaf.version.lsn)
	{
		for (int i = first; i < end; i++)
		{
			ItemId item = PageGetItemId(page, cursor->matches[i].offset);

			if (!ItemIdIsDead(item) && entry_is_dead(cursor, i, end))
			{
				ItemIdMarkDead(item);
				changed = true;
			}
		}
		if (changed)
		{
			BTPageGetOpaque(page)->btpo_flags |= BTP_HAS_GARBAGE;
			MarkBufferDirtyHint(buffer, true);
		}

		/* Whether we set the marks or another scan did, the copy lacks them. */
		copy_outdate(&cursor->pages, cursor->leaf.block);
	}
	_bt_relbuf(index, buffer);
}
