/*
 * index_only.c
 *		What an index-only scan does with a match.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "utils/builtins.h"

#include "executor/scan.h"

/*
 * Looks up the next few matches in the visibility map, and makes a batch of those whose
 * rows must be fetched.
 *
 * The stock scan keeps the leaf pinned, which holds VACUUM back.  We do not, so VACUUM
 * could remove our entry and its dead row, and then mark the heap page all-visible.
 * Removing the entry changes the leaf, so the map counts if the leaf is unchanged
 * after we read it.
 */
static void
view_map(LookupScan *scan, IndexOnlyScanState *node)
{
	const BtreeCursor *cursor = &scan->base.cursor;
	const ItemPointerData *tids = cursor->batch->tids + cursor->at;
	const Match *matches = cursor->batch->matches + cursor->at;
	MapView *map = &scan->map;
	int count = Min(map->depth, cursor->batch->count - cursor->at);
	BlockNumber block = InvalidBlockNumber;
	bool all_visible = false;
	int checked_leaf = -1;
	bool unchanged = false;
	int nrows = 0;

	map->count = 0;
	for (int i = 0; i < count; i++)
	{
		if (ItemPointerGetBlockNumberNoCheck(&tids[i]) != block)
		{
			block = ItemPointerGetBlockNumberNoCheck(&tids[i]);
			all_visible =
				VM_ALL_VISIBLE(node->ss.ss_currentRelation, block, &node->ioss_VMBuffer);
		}
		map->rows[i] = all_visible ? -1 : 0;
	}

	STOP_POINT("index-only-map-read");
	pg_read_barrier();
	for (int i = 0; i < count; i++)
	{
		if (map->rows[i] < 0 && matches[i].leaf != checked_leaf)
		{
			checked_leaf = matches[i].leaf;
			unchanged = btree_leaf_is_unchanged(cursor, &matches[i]);
		}
		if (map->rows[i] == 0 || !unchanged)
		{
			map->tids[nrows] = tids[i];
			map->rows[i] = (int8) nrows++;
		}
	}
	map->first = cursor->at;
	map->count = count;
	map->depth = Min(4 * map->depth, ROWS_MAX_DEPTH);
	rows_begin(&scan->rows, map->tids, nrows);
}

static void
store_entry(IndexOnlyScanState *node, IndexTuple entry)
{
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	TupleDesc columns = RelationGetDescr(node->ioss_RelationDesc);

	if (unlikely(TTS_SHOULDFREE(slot)))
		ExecClearTuple(slot);
	if (columns->natts == 1)
		slot->tts_values[0] = index_getattr(entry, 1, columns, &slot->tts_isnull[0]);
	else
		index_deform_tuple(entry, columns, slot->tts_values, slot->tts_isnull);

	/* An index stores a name without its padding. */
	for (int i = 0; i < node->ioss_NameCStringCount; i++)
	{
		AttrNumber column = node->ioss_NameCStringAttNums[i];
		Name name;

		if (slot->tts_isnull[column])
			continue;
		name = MemoryContextAlloc(node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory,
								  sizeof(NameData));
		namestrcpy(name, DatumGetCString(slot->tts_values[column]));
		slot->tts_values[column] = NameGetDatum(name);
	}
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
	slot->tts_nvalid = (AttrNumber) slot->tts_tupleDescriptor->natts;
}

/* Puts the current entry's columns in the scan slot, if the snapshot sees its row. */
RowFetch
index_only_fetch(LookupScan *scan)
{
	IndexOnlyScanState *node = castNode(IndexOnlyScanState, scan->node);
	const BtreeCursor *cursor = &scan->base.cursor;
	const ItemPointerData *tid = &cursor->batch->tids[cursor->at];
	MapView *map = &scan->map;
	int8 row;

	if (map->count == 0 || (uint32) (cursor->at - map->first) >= (uint32) map->count)
		view_map(scan, node);
	row = map->rows[cursor->at - map->first];
	if (row >= 0)
	{
		RowFetch result;

		InstrCountTuples2(node, 1);
		result = rows_fetch(&scan->rows, row);
		if (result != ROW_FOUND)
			return result;
		pgstat_count_heap_fetch(cursor->pages.relation);
		tid = &node->ioss_TableSlot->tts_tid;
	}

	/* WHERE CURRENT OF reads this. */
	node->ioss_ScanDesc->xs_heaptid = *tid;
	store_entry(node, btree_tuple(cursor));
	return ROW_FOUND;
}
