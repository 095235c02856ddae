/*
 * foresight.c
 *		Guesses the keys of a nested loop's next lookups, and prefetches their pages.
 *
 * No outer row is read early, so nothing happens sooner than in the stock plan.  We only
 * peek at the column that the key comes from, in the rows that its scan has lined up.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "parser/parsetree.h"

#include "executor/scan.h"

/*
 * A lookup earns more than a foreseen key costs.  Where filters reject a third of the
 * rows that we peek at, the credit runs out, and we stop.
 */
#define LOOKUP_EARNS 3
#define KEY_COSTS 2
#define MAX_CREDIT (4 * KEY_COSTS * FORESEEN_KEYS)

/* The outer column that the loop passes to the scan's first key, or NULL. */
static const Var *
outer_key(const Foresight *sight)
{
	const Plan *plan = sight->node->plan;
	const List *conditions = IsA(plan, IndexScan) ? ((const IndexScan *) plan)->indexqual
							 : IsA(plan, IndexOnlyScan)
								 ? ((const IndexOnlyScan *) plan)->indexqual
								 : ((const BitmapIndexScan *) plan)->indexqual;
	const Param *param;
	ListCell *cell;

	if (!IsA(linitial(conditions), OpExpr))
		return NULL;
	param = lsecond(linitial_node(OpExpr, conditions)->args);
	if (!IsA(param, Param) || param->paramkind != PARAM_EXEC)
		return NULL;
	foreach (cell, castNode(NestLoop, sight->loop->js.ps.plan)->nestParams)
		if (lfirst_node(NestLoopParam, cell)->paramno == param->paramid)
			return lfirst_node(NestLoopParam, cell)->paramval;
	return NULL;
}

/* Follows the key down to a scan, through joins that take its rows one by one. */
static bool
find_source(Foresight *sight)
{
	PlanState *node = &sight->loop->js.ps;
	const Var *var = outer_key(sight);

	while (var != NULL && IsA(var, Var) &&
		   (var->varno == OUTER_VAR || var->varno == INNER_VAR))
	{
		const TargetEntry *entry;

		if (!IsA(node, NestLoopState) && !IsA(node, HashJoinState) &&
			!IsA(node, LimitState))
			return false;
		node = var->varno == OUTER_VAR ? outerPlanState(node) : innerPlanState(node);
		entry = get_tle_by_resno(node->plan->targetlist, var->varattno);
		var = entry != NULL ? (const Var *) entry->expr : NULL;
	}
	if (var == NULL || !IsA(var, Var) ||
		!(IsA(node, SeqScanState) || scan_is_served(node) || bitmap_is_served(node)))
		return false;

	sight->source = (ScanState *) node;
	sight->batch = PG_UINT32_MAX;
	sight->credit = MAX_CREDIT / 2;
	return sight->source->ss_currentRelation->rd_tableam == GetHeapamTableAmRoutine() &&
		   column_is_fixed(sight->source->ss_ScanTupleSlot->tts_tupleDescriptor,
						   var->varattno, &sight->column);
}

/* Takes the rows to peek at, if the source has got to the last that we did; else none. */
static int
take_rows(Foresight *sight, uint32 batch, int current, int end)
{
	if (batch == sight->batch && current < sight->seen)
		return 0;
	sight->batch = batch;
	sight->seen = Min(end, current + FORESEEN_KEYS);
	return Max(sight->seen - current, 0);
}

/* A sequential scan has its page pinned, and a list of the visible rows there. */
static int
peek_at_page(Foresight *sight, int64 *keys)
{
	const HeapScanDescData *scan = (HeapScanDesc) sight->source->ss_currentScanDesc;
	int count;

	if (scan == NULL || !BufferIsValid(scan->rs_cbuf) ||
		!(scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE))
		return 0;
	count =
		take_rows(sight, scan->rs_cblock, (int) scan->rs_cindex, (int) scan->rs_ntuples);
	for (int i = 0; i < count; i++)
		keys[i] = row_peek(BufferGetPage(scan->rs_cbuf),
						   scan->rs_vistuples[sight->seen - count + i], sight->column);
	return count;
}

static int
peek_at_entries(Foresight *sight, const LookupScan *scan, int64 *keys)
{
	const BtreeCursor *cursor = &scan->base.cursor;
	int count = take_rows(sight, scan->base.batches, cursor->at, cursor->batch->count);

	for (int i = 0; i < count; i++)
		keys[i] = unlocked_integer(
			cursor->batch->tuples + Min(cursor->batch->matches[cursor->at + i].tuple_at +
											sizeof(IndexTupleData) + sight->column.offset,
										BATCH_TUPLE_BYTES - sizeof(int64)),
			sight->column.width);
	return count;
}

static int
peek_at_rows(Foresight *sight, const RowReader *reader, int64 *keys)
{
	int count = take_rows(sight, reader->batch, reader->current, reader->prefetched);

	return rows_peek(reader, reader->current, count, sight->column, keys);
}

static int
peek(Foresight *sight, int64 *keys)
{
	PlanState *source = &sight->source->ps;
	const LookupScan *scan;
	const RowReader *reader;

	if (IsA(source, SeqScanState))
		return peek_at_page(sight, keys);
	if (IsA(source, BitmapHeapScanState))
	{
		reader = bitmap_rows(castNode(BitmapHeapScanState, source));
		return reader != NULL ? peek_at_rows(sight, reader, keys) : 0;
	}
	scan = scan_of(source);
	if (scan == NULL)
		return 0;
	return IsA(source, IndexOnlyScanState) ? peek_at_entries(sight, scan, keys)
										   : peek_at_rows(sight, &scan->rows, keys);
}

/* Called before each lookup but the first, while "loop" is set. */
void
foresight_run(Foresight *sight, const BtreeCursor *cursor)
{
	int64 keys[FORESEEN_KEYS];
	ItemPointerData tids[FORESEEN_KEYS];
	const char *pages[FORESEEN_KEYS];
	int count;

	if ((sight->source == NULL && !(btree_can_foresee(cursor) && find_source(sight))) ||
		sight->credit < 0)
	{
		sight->loop = NULL;
		return;
	}
	sight->credit = Min(sight->credit + LOOKUP_EARNS, MAX_CREDIT);
	count = peek(sight, keys);
	if (count < 2)
		return;
	sight->credit -= KEY_COSTS * count;
	count = btree_foresee(cursor, keys, count, tids);
	if (sight->rows != NULL)
		rows_prefetch_these(&sight->rows->pages, tids, count, true, 0, pages);
}
