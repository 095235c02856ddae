/*
 * scan.c
 *		The executor function of a served scan node.
 *
 * The node stays the server's: the server starts it, evaluates its keys, rescans it,
 * explains it and ends it.  We replace only the source of its rows.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "executor/scan.h"

/* The query's memory is going.  After an error the resource owner may have been first. */
static void
end_scan(void *arg)
{
	LookupScan *scan = arg;

	btree_release(&scan->cursor);
	pool_unpin_if_held(&scan->heap.pin);
}

/* Left until the node first runs, which in a plan with many partitions most never do. */
static pg_noinline void
open_scan(LookupScan *scan)
{
	ScanState *node = scan->node;
	EState *estate = node->ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	TupleTableSlot *slot = scan->index_only != NULL ? scan->index_only->ioss_TableSlot
													: node->ss_ScanTupleSlot;

	if (scan->nruntime_keys > 0 && !*scan->rescanned)
		ExecReScan(&node->ps);

	pool_attach();
	btree_open(&scan->cursor, scan->index, scan->keys, scan->nkeys,
			   scan->index_only != NULL);
	scan->heap = (HeapFetcher){
		.pages = pages_open(node->ss_currentRelation),
		.snapshot = estate->es_snapshot,
		.slot = (BufferHeapTupleTableSlot *) slot,
		.slot_may_point = scan->index_only != NULL || node->ps.ps_ProjInfo != NULL ||
						  (scan->placement & PLACE_IN_LOOP),
	};
	scan->searches = compat_search_counter(node);
	scan->on_end = (MemoryContextCallback){.func = end_scan, .arg = scan};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &scan->on_end);
	if (scan->index_only != NULL)
		index_only_open(scan);
	MemoryContextSwitchTo(caller);
}

static pg_attribute_always_inline void
start_lookup(LookupScan *scan)
{
	BtreeSearch result;

	if (unlikely(scan->phase == PHASE_UNOPENED))
		open_scan(scan);
	*scan->rescanned = false;
	scan->phase = PHASE_SERVING;
	scan->next_match = 0;

	/* Like a stock rescan, let go of the last heap page: it may be due for pruning. */
	if (BufferIsValid(scan->heap.slot->buffer))
		heap_release(&scan->heap);

	result = btree_search(&scan->cursor);
	if (unlikely(result == SEARCH_POOL_FULL))
	{
		heap_release(&scan->heap);
		if (scan->index_only != NULL)
			index_only_release(scan);
		scan->phase = PHASE_STOCK;
		pool_count(COUNTER_LOOKUP_FALLBACKS, 1);
		return;
	}

	pool_count(COUNTER_LOOKUPS, 1);
	if (likely(result == SEARCH_DONE) || COMPAT_NULL_KEY_COUNTS_AS_SCAN)
	{
		pgstat_count_index_scan(scan->index);
		if (scan->searches != NULL)
			(*scan->searches)++;
	}
}

/* Puts the lookup's next row in the scan slot, or empties it. */
static pg_attribute_always_inline TupleTableSlot *
next_row(LookupScan *scan)
{
	BtreeCursor *cursor = &scan->cursor;
	TupleTableSlot *slot = scan->node->ss_ScanTupleSlot;

	for (;;)
	{
		int first = scan->next_match;
		HeapFetch result = FETCH_INVISIBLE;
		bool saw_dead = false;

		while (result != FETCH_FOUND && scan->next_match < cursor->nmatches)
		{
			Match *match = &cursor->matches[scan->next_match++];

			CHECK_FOR_INTERRUPTS();
			pgstat_count_index_tuples(scan->index, 1);
			if (scan->index_only != NULL)
				result = index_only_fetch(scan, match);
			else if ((result = heap_fetch_row(&scan->heap, &match->tid)) == FETCH_FOUND)
				pgstat_count_heap_fetch(scan->index);
			if (unlikely(result == FETCH_DEAD))
				match->dead = saw_dead = true;
		}
		heap_pause(&scan->heap);
		if (unlikely(saw_dead))
			btree_kill(cursor, first, scan->next_match);
		if (result == FETCH_FOUND)
			return slot;
		if (cursor->next_leaf == P_NONE)
			break;

		CHECK_FOR_INTERRUPTS();
		btree_step_right(cursor);
		scan->next_match = 0;
	}
	heap_release(&scan->heap);
	return scan->index_only != NULL ? ExecClearTuple(slot) : slot;
}

static TupleTableSlot *
access_row(ScanState *node)
{
	return next_row(scan_of(&node->ps));
}

/* EvalPlanQual builds a plan tree of its own, which our hook never sees. */
static bool
recheck_row(ScanState *node, TupleTableSlot *slot)
{
	elog(ERROR, "unexpected EvalPlanQual recheck in a served index scan");
	return false;
}

static pg_noinline TupleTableSlot *
run_stock(LookupScan *scan)
{
	TupleTableSlot *slot;

	*scan->rescanned = true;
	slot = scan->stock_function(&scan->node->ps);
	*scan->rescanned = false;
	return slot;
}

/* The node's next result row, as ExecProcNode() would give it. */
TupleTableSlot *
scan_execute(LookupScan *scan)
{
	PlanState *node = &scan->node->ps;

	if (*scan->rescanned || unlikely(scan->phase == PHASE_UNOPENED))
		start_lookup(scan);
	if (unlikely(scan->phase == PHASE_STOCK))
		return run_stock(scan);
	if (node->qual != NULL || node->ps_ProjInfo != NULL)
		return ExecScan(scan->node, access_row, recheck_row);

	/* Only an index-only scan allocates there: for columns of type name. */
	if (scan->index_only != NULL)
		ResetExprContext(node->ps_ExprContext);
	return next_row(scan);
}

static TupleTableSlot *
execute_node(PlanState *node)
{
	return scan_execute(scan_of(node));
}

bool
scan_is_served(const PlanState *node)
{
	return node->ExecProcNodeReal == execute_node;
}

/* lookup_refusal() has accepted the node. */
void
scan_install(PlanState *node, Placement placement)
{
	LookupScan *scan = MemoryContextAlloc(node->state->es_query_cxt, sizeof(LookupScan));

	if (IsA(node, IndexScanState))
	{
		IndexScanState *plain = castNode(IndexScanState, node);

		scan->node = &plain->ss;
		scan->index_only = NULL;
		scan->rescanned = &plain->iss_RuntimeKeysReady;
		scan->index = plain->iss_RelationDesc;
		scan->keys = plain->iss_ScanKeys;
		scan->nkeys = plain->iss_NumScanKeys;
		scan->runtime_keys = plain->iss_RuntimeKeys;
		scan->nruntime_keys = plain->iss_NumRuntimeKeys;
		scan->runtime_context = plain->iss_RuntimeContext;
		scan->stock_scan = &plain->iss_ScanDesc;
		plain->iss_OrderByKeys = scan->no_order_keys;
	}
	else
	{
		IndexOnlyScanState *only = castNode(IndexOnlyScanState, node);

		scan->node = &only->ss;
		scan->index_only = only;
		scan->rescanned = &only->ioss_RuntimeKeysReady;
		scan->index = only->ioss_RelationDesc;
		scan->keys = only->ioss_ScanKeys;
		scan->nkeys = only->ioss_NumScanKeys;
		scan->runtime_keys = only->ioss_RuntimeKeys;
		scan->nruntime_keys = only->ioss_NumRuntimeKeys;
		scan->runtime_context = only->ioss_RuntimeContext;
		scan->stock_scan = &only->ioss_ScanDesc;
		only->ioss_OrderByKeys = scan->no_order_keys;
	}
	scan->phase = PHASE_UNOPENED;
	scan->placement = placement;
	scan->stock_function = node->ExecProcNodeReal;
	ExecSetExecProcNode(node, execute_node);
}
