/*
 * index_only.c
 *		What an index-only scan does with a match.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "utils/builtins.h"

#include "executor/scan.h"

/* WHERE CURRENT OF reads the current TID from the stock scan, so there must be one. */
void
index_only_open(LookupScan *scan)
{
	IndexOnlyScanState *node = scan->index_only;

	if (!(scan->placement & PLACE_CURSOR))
		return;
	node->ioss_ScanDesc = compat_begin_index_only_scan(node);
	node->ioss_ScanDesc->xs_want_itup = true;
	index_rescan(node->ioss_ScanDesc, scan->keys, scan->nkeys, NULL, 0);
}

/* Before the stock code runs: it would forget the pin that we keep in its field. */
void
index_only_release(LookupScan *scan)
{
	if (BufferIsValid(scan->index_only->ioss_VMBuffer))
		ReleaseBuffer(scan->index_only->ioss_VMBuffer);
	scan->index_only->ioss_VMBuffer = InvalidBuffer;
}

/*
 * Is the row visible to all, by the visibility map?
 *
 * The stock scan keeps the leaf pinned, which holds VACUUM back.  We do not, so VACUUM
 * could remove our entry and its dead row, and then mark the heap page all-visible.
 * Removing the entry changes the leaf, so the map counts if the leaf is unchanged
 * after we read it.
 */
static bool
is_all_visible(LookupScan *scan, const Match *match)
{
	if (!VM_ALL_VISIBLE(scan->heap.pages.relation, ItemPointerGetBlockNumber(&match->tid),
						&scan->index_only->ioss_VMBuffer))
		return false;
	STOP_POINT("index-only-map-read");
	pg_read_barrier();
	return page_is_unchanged(&scan->cursor.pages.key, scan->cursor.leaf, false);
}

static void
store_entry(LookupScan *scan, const Match *match)
{
	IndexOnlyScanState *node = scan->index_only;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	ExecClearTuple(slot);
	index_deform_tuple((IndexTuple) (scan->cursor.tuples + match->tuple_at),
					   RelationGetDescr(scan->index), slot->tts_values, slot->tts_isnull);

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
	ExecStoreVirtualTuple(slot);
}

/* Puts the entry's columns in the scan slot, if the snapshot sees its row. */
HeapFetch
index_only_fetch(LookupScan *scan, const Match *match)
{
	IndexOnlyScanState *node = scan->index_only;
	const ItemPointerData *tid = &match->tid;

	if (!is_all_visible(scan, match))
	{
		HeapFetch result;

		InstrCountTuples2(node, 1);
		result = heap_fetch_row(&scan->heap, tid);
		if (result != FETCH_FOUND)
			return result;
		pgstat_count_heap_fetch(scan->index);
		tid = &node->ioss_TableSlot->tts_tid;
	}
	if (node->ioss_ScanDesc != NULL)
		node->ioss_ScanDesc->xs_heaptid = *tid;
	store_entry(scan, match);
	return FETCH_FOUND;
}
