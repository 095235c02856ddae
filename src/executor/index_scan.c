/*
 * index_scan.c
 *		Serves an Index Scan and an Index Only Scan.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "utils/builtins.h"

#include "executor/index_source.h"

TupleTableSlot *
execute_index_scan(PlanState *node)
{
	ServedNode *served = served_node(node);
	const ItemPointerData *tid;

	if (unlikely(!served->has_begun))
		index_source_begin(served);
	ResetExprContext(node->ps_ExprContext);
	while ((tid = index_source_next(served->index)) != NULL)
	{
		bool recheck = index_source_needs_recheck(served->index);
		RowResult row = index_source_fetch(served, tid);
		TupleTableSlot *result;

		if (!row_is_in_slot(row))
			continue;
		result = node_result(
			served, row, recheck ? castNode(IndexScanState, node)->indexqualorig : NULL);
		if (result != NULL)
			return result;
	}
	index_source_end(served);
	return node_end_result(served->node);
}

/* Puts the columns of an index tuple in the scan slot, which is a virtual one. */
static pg_attribute_always_inline void
store_entry(IndexOnlyScanState *node, IndexTuple entry, TupleDesc columns)
{
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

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

/* Stores the current entry, and says whether it meets the index condition. */
static pg_attribute_always_inline bool
store_current_entry(IndexOnlyScanState *node, const IndexSource *source)
{
	IndexScanDesc scan = source->scan;
	ExprContext *context = node->ss.ps.ps_ExprContext;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	if (source->cursor != NULL)
	{
		store_entry(node, btree_entry(source->cursor), RelationGetDescr(source->index));
		return true;
	}
	if (scan->xs_hitup == NULL)
		store_entry(node, scan->xs_itup, scan->xs_itupdesc);
	else
	{
		/* The index's descriptor may align a column otherwise than the slot's. */
		ExecClearTuple(slot);
		heap_deform_tuple(scan->xs_hitup, scan->xs_hitupdesc, slot->tts_values,
						  slot->tts_isnull);
		ExecStoreVirtualTuple(slot);
	}
	context->ecxt_scantuple = slot;
	return !scan->xs_recheck || ExecQualAndReset(node->recheckqual, context);
}

/*
 * The visibility map is read after the entry, and while the index keeps VACUUM off the
 * entry's leaf.  So if it says that the page is all-visible, the entry's row is.
 */
TupleTableSlot *
execute_index_only_scan(PlanState *plan_state)
{
	IndexOnlyScanState *node = castNode(IndexOnlyScanState, plan_state);
	ServedNode *served = served_node(plan_state);
	Relation table = node->ss.ss_currentRelation;
	const ItemPointerData *tid;

	if (unlikely(!served->has_begun))
		index_source_begin(served);
	ResetExprContext(plan_state->ps_ExprContext);
	while ((tid = index_source_next(served->index)) != NULL)
	{
		const IndexSource *source = served->index;
		BlockNumber block = ItemPointerGetBlockNumber(tid);
		bool all_visible = VM_ALL_VISIBLE(table, block, &node->ioss_VMBuffer);
		TupleTableSlot *result;

		STOP_POINT("index-only-map-read");
		if (!all_visible)
		{
			InstrCountTuples2(node, 1);
			if (!row_is_in_slot(index_source_fetch(served, tid)))
				continue;
			tid = &node->ioss_TableSlot->tts_tid;
		}
		if (source->cursor == NULL || served->placement.slot_use != SLOT_IS_READ)
			source->scan->xs_heaptid = *tid;
		if (!store_current_entry(node, source))
		{
			InstrCountFiltered2(node, 1);
			continue;
		}

		if (source->cursor == NULL && source->scan->numberOfOrderBys > 0 &&
			source->scan->xs_recheckorderby)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("lossy distance functions are not supported in index-only scans"));

		/* In place of the lock on the row that was not fetched. */
		if (all_visible && source->cursor == NULL)
			PredicateLockPage(table, block, plan_state->state->es_snapshot);
		if ((result = node_result(served, ROW_FOUND, NULL)) != NULL)
			return result;
	}
	index_source_end(served);
	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	return node_end_result(&node->ss);
}
