/*
 * scan.c
 *		The executor functions of a served Index Scan and Index Only Scan.
 */
#include "postgres.h"

#include "executor/scan.h"

StaticAssertDecl(offsetof(LookupScan, base) == 0, "the descriptor must lead to both");

/*
 * A B-tree scan has no ORDER BY keys, so until it runs their field holds its placement.
 */
static ScanKey *
placement_field(PlanState *node)
{
	return IsA(node, IndexScanState)
			   ? &castNode(IndexScanState, node)->iss_OrderByKeys
			   : &castNode(IndexOnlyScanState, node)->ioss_OrderByKeys;
}

static void
open_plain(LookupScan *scan, IndexScanState *node, Placement placement, uint8 options)
{
	if (node->iss_NumRuntimeKeys > 0 && !node->iss_RuntimeKeysReady)
		ExecReScan(&node->ss.ps);
	scan->node = &node->ss;
	scan->forward =
		ScanDirectionIsBackward(castNode(IndexScan, node->ss.ps.plan)->indexorderdir)
			? SIDE_LOW
			: SIDE_HIGH;
	scan->nruntime_keys = node->iss_NumRuntimeKeys;
	scan->runtime_keys = node->iss_RuntimeKeys;
	scan->runtime_context = node->iss_RuntimeContext;
	rows_open(&scan->rows, node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot,
			  node->ss.ss_ScanTupleSlot, slot_may_point(&node->ss.ps, placement));
	node->iss_ScanDesc =
		stand_in_open(&scan->base, &node->ss.ps, node->iss_RelationDesc,
					  node->iss_ScanKeys, node->iss_NumScanKeys, options, placement.loop);
	scan->base.sight.rows = &scan->rows;
}

static void
open_index_only(LookupScan *scan, IndexOnlyScanState *node, Placement placement,
				uint8 options)
{
	if (node->ioss_NumRuntimeKeys > 0 && !node->ioss_RuntimeKeysReady)
		ExecReScan(&node->ss.ps);
	scan->node = &node->ss;
	scan->forward =
		ScanDirectionIsBackward(castNode(IndexOnlyScan, node->ss.ps.plan)->indexorderdir)
			? SIDE_LOW
			: SIDE_HIGH;
	scan->nruntime_keys = node->ioss_NumRuntimeKeys;
	scan->runtime_keys = node->ioss_RuntimeKeys;
	scan->runtime_context = node->ioss_RuntimeContext;
	rows_open(&scan->rows, node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot,
			  node->ioss_TableSlot, true);
	scan->rows.depth = ROWS_MAX_DEPTH;
	node->ioss_ScanDesc = stand_in_open(
		&scan->base, &node->ss.ps, node->ioss_RelationDesc, node->ioss_ScanKeys,
		node->ioss_NumScanKeys, options | CURSOR_TUPLES, placement.loop);
}

/* Left until the node first runs, which in a plan with many partitions most never do. */
static pg_noinline LookupScan *
open_scan(PlanState *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	LookupScan *scan = palloc(sizeof(LookupScan));
	const void *field = *placement_field(node);
	const Placement *placement = field;
	bool reversible =
		(placement->flags & UNDER_MERGE) ||
		(node->state->es_top_eflags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
	uint8 options = reversible ? CURSOR_REVERSIBLE : 0;

	if (IsA(node, IndexScanState))
		open_plain(scan, castNode(IndexScanState, node), *placement, options);
	else
		open_index_only(scan, castNode(IndexOnlyScanState, node), *placement, options);
	scan->base.rows = &scan->rows;
	scan->demand = placement->demand;
	MemoryContextSwitchTo(caller);
	return scan;
}

static pg_attribute_always_inline void
begin_batch(LookupScan *scan, bool index_only)
{
	const Batch *batch = scan->base.cursor.batch;

	scan->base.moved = false;
	if (index_only)
		scan->map.count = 0;
	else
		rows_begin(&scan->rows, batch->tids, batch->count);
	stand_in_count_batch(&scan->base);
}

/* Puts the next visible row in the scan slot.  False if there is none. */
static pg_attribute_always_inline bool
next_row(LookupScan *scan, bool index_only)
{
	BtreeCursor *cursor = &scan->base.cursor;
	Relation index = cursor->pages.relation;
	Side toward = scan->forward * scan->node->ps.state->es_direction;

	if (!scan->base.begun)
	{
		stand_in_begin(&scan->base);
		cursor->wanted = scan->demand;
		*(index_only ? &scan->map.depth : &scan->rows.depth) = scan->demand;
	}
	for (;;)
	{
		CursorStep step = btree_step(cursor, toward);
		Match *match;
		RowFetch result;

		if (step == STEP_END)
			break;
		if (step == STEP_NEW_BATCH || unlikely(scan->base.moved))
			begin_batch(scan, index_only);

		match = &cursor->batch->matches[cursor->at];
		if (match->searches != 0)
		{
			stand_in_count_searches(&scan->base, match->searches);
			match->searches = 0;
		}
		pgstat_count_index_tuples(index, 1);

		CHECK_FOR_INTERRUPTS();
		result =
			index_only ? index_only_fetch(scan) : rows_fetch(&scan->rows, cursor->at);
		if (likely(result == ROW_FOUND))
		{
			if (!index_only)
				pgstat_count_heap_fetch(index);
			return true;
		}
		if (result == ROW_DEAD)
			btree_note_dead(cursor);
	}
	stand_in_count_rest(&scan->base);
	rows_begin(&scan->rows, NULL, 0);
	rows_release(&scan->rows);
	if (index_only)
		ExecClearTuple(scan->node->ss_ScanTupleSlot);
	return false;
}

/* EvalPlanQual builds a plan tree of its own, which our hook never sees. */
static pg_attribute_always_inline TupleTableSlot *
execute(PlanState *node, IndexScanDesc desc, bool index_only)
{
	LookupScan *scan = likely(desc != NULL) ? desc->opaque : open_scan(node);

	for (;;)
	{
		TupleTableSlot *result;

		reset_row_memory(node->ps_ExprContext);
		if (!next_row(scan, index_only))
			return no_more_rows(scan->node);
		result = filter_and_project(scan->node);
		if (result != NULL)
			return result;
	}
}

static TupleTableSlot *
execute_index_scan(PlanState *node)
{
	return execute(node, castNode(IndexScanState, node)->iss_ScanDesc, false);
}

static TupleTableSlot *
execute_index_only_scan(PlanState *node)
{
	return execute(node, castNode(IndexOnlyScanState, node)->ioss_ScanDesc, true);
}

bool
scan_is_served(const PlanState *node)
{
	return node->ExecProcNodeReal == execute_index_scan ||
		   node->ExecProcNodeReal == execute_index_only_scan;
}

void
scan_install(PlanState *node, Placement placement)
{
	void *field = MemoryContextAlloc(node->state->es_query_cxt, sizeof(Placement));

	*placement_field(node) = memcpy(field, &placement, sizeof(Placement));
	ExecSetExecProcNode(node, IsA(node, IndexScanState) ? execute_index_scan
														: execute_index_only_scan);
}
