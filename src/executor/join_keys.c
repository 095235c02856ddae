/*
 * join_keys.c
 *		Prefetches for the next searches of an index scan inside a nested loop.
 *
 * Their keys are in the rows that the loop's outer scan has lined up.  We only peek at
 * those rows, without a lock, so nothing happens sooner than in the stock plan, and a
 * wrong key costs only its prefetch.
 */
#include "postgres.h"

#include "executor/index_source.h"
#include "executor/read_ahead.h"

/* A smaller index is likely to be in the processor's cache. */
#define MIN_INDEX_PAGES 64

/* Returns the outer column that the loop passes to the scan's first key, or NULL. */
static const Var *
outer_key(const NestLoop *loop, const Plan *scan)
{
	const List *conditions = IsA(scan, IndexScan)
								 ? ((const IndexScan *) scan)->indexqual
								 : ((const IndexOnlyScan *) scan)->indexqual;
	const Param *key;
	ListCell *cell;

	if (conditions == NIL || !IsA(linitial(conditions), OpExpr))
		return NULL;
	key = lsecond(linitial_node(OpExpr, conditions)->args);
	if (!IsA(key, Param) || key->paramkind != PARAM_EXEC)
		return NULL;
	foreach (cell, loop->nestParams)
		if (lfirst_node(NestLoopParam, cell)->paramno == key->paramid)
			return lfirst_node(NestLoopParam, cell)->paramval;
	return NULL;
}

/*
 * Follows the key down to a served scan of a table, and notes that.  With a filter there,
 * many of its rows would never give a key.
 */
static bool
find_outer_scan(const ServedNode *served, JoinKeys *keys)
{
	PlanState *node = &served->placement.loop->js.ps;
	const Var *key = outer_key(castNode(NestLoop, node->plan), served->node->ps.plan);
	bool has_doubts = false;
	AttrNumber column;

	node = key != NULL ? trace_column(node, &key->xpr, &column, &has_doubts) : NULL;
	if (node == NULL || node->qual != NULL || IsA(node, IndexOnlyScanState))
		return false;
	keys->outer = node_search(node);
	return keys->outer != NULL && keys->outer->stream != NULL &&
		   column_is_peekable(keys->outer->node->ss_currentRelation, column,
							  &keys->column);
}

/* Call this as a scan with a cursor begins, if it is inside a loop and has run before. */
void
prefetch_join_keys(ServedNode *served)
{
	IndexSource *source = served->index;
	JoinKeys *keys = &source->join_keys;
	RowId rows[BTREE_PREFETCH_KEYS];
	int64 values[BTREE_PREFETCH_KEYS];
	ItemPointerData tids[BTREE_PREFETCH_KEYS];
	int count;

	if (keys->outer == NULL && (source->index->rd_rel->relpages < MIN_INDEX_PAGES ||
								!find_outer_scan(served, keys)))
	{
		keys->are_unknown = true;
		return;
	}
	if (keys->left-- > 0 || !PART_IS_ON(PART_JOIN_KEYS))
		return;

	keys->left = stream_upcoming(keys->outer->stream, rows, BTREE_PREFETCH_KEYS);
	count = peek_at_column(visitor_pages(keys->outer->visitor), rows, keys->left,
						   keys->column, values);
	keys->left--;
	count = btree_prefetch_keys(source->cursor, values, count, tids);
	if (IsA(served->node, IndexScanState))
		stream_prefetch(served->stream, tids, count);
}
