/*
 * ordered_scan.c
 *		Serves an Index Scan in order of distance, of a GiST or SP-GiST index.
 *
 * The index may give only a lower bound of a row's distance.  The true one is then
 * computed, and the row waits in a heap until the index has passed that distance.  Rows
 * go into the heap and come out of it at the same moments as in the stock scan, so ties
 * keep their order.  These index types give distances as floats, which are passed by
 * value.
 */
#include "postgres.h"

#include "lib/pairingheap.h"
#include "utils/sortsupport.h"

#include "executor/index_source.h"

typedef struct WaitingRow
{
	pairingheap_node link;
	HeapTuple tuple;
	NullableDatum distances[FLEXIBLE_ARRAY_MEMBER];
} WaitingRow;

typedef struct Ordering
{
	IndexScanState *node;
	pairingheap *waiting;
	bool has_ended;          /* the index has no more entries */
	NullableDatum *of_entry; /* the distances that the index gave last */
	NullableDatum *of_row;   /* the true ones */
} Ordering;

/* Nulls come last, and two of them end the comparison. */
static int
compare_distances(const IndexScanState *node, const NullableDatum *a,
				  const NullableDatum *b)
{
	int order = 0;

	for (int i = 0; i < node->iss_NumOrderByKeys && order == 0; i++)
	{
		SortSupport sort = &node->iss_SortSupport[i];

		if (a[i].isnull || b[i].isnull)
			return a[i].isnull - b[i].isnull;
		order = sort->comparator(a[i].value, b[i].value, sort);
	}
	return order;
}

/* The heap gives its greatest first, so the nearer row must be the greater. */
static int
compare_waiting(const pairingheap_node *a, const pairingheap_node *b, void *node)
{
	return compare_distances(node,
							 pairingheap_const_container(WaitingRow, link, b)->distances,
							 pairingheap_const_container(WaitingRow, link, a)->distances);
}

/* Returns the nearest row that is waiting, or NULL. */
static WaitingRow *
first_waiting(const Ordering *ordering)
{
	pairingheap_node *first = pairingheap_is_empty(ordering->waiting)
								  ? NULL
								  : pairingheap_first(ordering->waiting);

	return first == NULL ? NULL : pairingheap_container(WaitingRow, link, first);
}

/* Takes that row out of the heap, and returns its tuple for the caller to free. */
static HeapTuple
take_waiting(Ordering *ordering)
{
	WaitingRow *row = first_waiting(ordering);
	HeapTuple tuple = row->tuple;

	pairingheap_remove_first(ordering->waiting);
	pfree(row);
	return tuple;
}

/* Puts the row in the scan slot, whose distances are "of_row", into the heap. */
static void
make_wait(Ordering *ordering)
{
	ScanState *node = &ordering->node->ss;
	MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
	Size bytes = sizeof(NullableDatum) * (Size) ordering->node->iss_NumOrderByKeys;
	WaitingRow *row = palloc(offsetof(WaitingRow, distances) + bytes);

	row->tuple = ExecCopySlotHeapTuple(node->ss_ScanTupleSlot);
	memcpy(row->distances, ordering->of_row, bytes);
	pairingheap_add(ordering->waiting, &row->link);
	MemoryContextSwitchTo(caller);
}

static void
stop_ordering(ServedNode *served)
{
	Ordering *ordering = served->index->ordering;

	while (first_waiting(ordering) != NULL)
		heap_freetuple(take_waiting(ordering));
	ordering->has_ended = false;
}

static void
open_ordering(ServedNode *served, IndexScanState *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	Size bytes = sizeof(NullableDatum) * (Size) node->iss_NumOrderByKeys;
	Ordering *ordering = served->index->ordering = palloc(sizeof(Ordering));

	*ordering = (Ordering){.node = node,
						   .waiting = pairingheap_allocate(compare_waiting, node),
						   .of_entry = palloc(bytes),
						   .of_row = palloc(bytes)};
	served->stop_source = stop_ordering;
	MemoryContextSwitchTo(caller);
}

/* Puts the index's next visible row that meets its condition in the scan slot, if any. */
static bool
fetch_next(ServedNode *served, IndexScanState *node)
{
	ExprContext *context = node->ss.ps.ps_ExprContext;
	const ItemPointerData *tid;

	context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;
	while ((tid = index_source_next(served->index)) != NULL)
	{
		if (!row_is_in_slot(index_source_fetch(served, tid)))
			continue;
		if (!served->index->scan->xs_recheck ||
			ExecQualAndReset(node->indexqualorig, context))
			return true;
		InstrCountFiltered2(node, 1);
	}
	index_source_end(served);
	return false;
}

/*
 * Notes the distances of the row just fetched, and says whether the index gave them
 * right.
 */
static bool
measure_row(Ordering *ordering, IndexScanDesc scan)
{
	IndexScanState *node = ordering->node;
	int order;

	for (int i = 0; i < node->iss_NumOrderByKeys; i++)
	{
		NullableDatum *distance = &ordering->of_row[i];

		*distance = ordering->of_entry[i] =
			(NullableDatum){scan->xs_orderbyvals[i], scan->xs_orderbynulls[i]};
		if (scan->xs_recheckorderby)
			distance->value =
				ExecEvalExprSwitchContext(list_nth(node->indexorderbyorig, i),
										  node->ss.ps.ps_ExprContext, &distance->isnull);
	}
	if (!scan->xs_recheckorderby)
		return true;
	ResetExprContext(node->ss.ps.ps_ExprContext);
	order = compare_distances(node, ordering->of_row, ordering->of_entry);
	if (order < 0)
		elog(ERROR, "index returned tuples in wrong order");
	return order == 0;
}

/* Puts the nearest row that is left in the scan slot.  False if there is none. */
static bool
next_nearest(ServedNode *served, Ordering *ordering)
{
	IndexScanState *node = ordering->node;

	for (;;)
	{
		const WaitingRow *first = first_waiting(ordering);

		CHECK_FOR_INTERRUPTS();
		if (first != NULL &&
			(ordering->has_ended ||
			 compare_distances(node, first->distances, ordering->of_entry) <= 0))
		{
			ExecForceStoreHeapTuple(take_waiting(ordering), node->ss.ss_ScanTupleSlot,
									true);
			return true;
		}
		if (ordering->has_ended)
		{
			ExecClearTuple(node->ss.ss_ScanTupleSlot);
			return false;
		}

		if (!fetch_next(served, node))
			ordering->has_ended = true;
		else if (measure_row(ordering, served->index->scan) &&
				 (first == NULL ||
				  compare_distances(node, ordering->of_row, first->distances) <= 0))
			return true;
		else
			make_wait(ordering);
	}
}

TupleTableSlot *
execute_ordered_scan(PlanState *node)
{
	ServedNode *served = served_node(node);

	if (unlikely(!served->has_begun))
		index_source_begin(served);
	if (unlikely(served->index->ordering == NULL))
		open_ordering(served, castNode(IndexScanState, node));
	ResetExprContext(node->ps_ExprContext);
	while (next_nearest(served, served->index->ordering))
	{
		TupleTableSlot *result = node_result(served, ROW_FOUND, NULL);

		if (result != NULL)
			return result;
	}
	return node_end_result(served->node);
}
