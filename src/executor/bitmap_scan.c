/*
 * bitmap_scan.c
 *		Serves a Bitmap Heap Scan, whose source is a bitmap or a sorted list of rows.
 *
 * If our cursor can serve the index scans below, and they are only one or a plain OR, we
 * run them ourselves, into a list.  Otherwise the server runs them, with any type of
 * index, and we go through its bitmap.  The server frees the node's bitmap at a rescan
 * and at the end.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "catalog/pg_am.h"
#include "pgstat.h"

#include "btree/btree.h"
#include "compat/executor.h"
#include "compat/scan.h"
#include "executor/read_ahead.h"
#include "executor/row_list.h"

typedef struct BitmapSource
{
	RowList list;
	BitmapIterator iterator; /* both are NULL if the list has the rows, and at the end */
	BlockNumber nblocks;  /* later blocks have no row that we can see; BRIN names some */
	int missing_pages[2]; /* how many of those there were: exact, and lossy */
	bool recheck;         /* on the current page */
	bool has_run;
	PlanState **scans; /* the Bitmap Index Scans that we run */
	int nscans;
	BtreeCursor *cursors[FLEXIBLE_ARRAY_MEMBER];
} BitmapSource;

static void
end_iteration(BitmapSource *source)
{
	if (source->iterator.own != NULL)
		compat_end_private_iterate(source->iterator.own);
	if (source->iterator.shared != NULL)
		tbm_end_shared_iterate(source->iterator.shared);
	source->iterator = (BitmapIterator){0};
}

/* A TakeFunction. */
static int
fill_from_bitmap(void *argument, RowId *rows, int wanted)
{
	BitmapSource *source = argument;
	BitmapPage page;
	int count = 0;

	if (source->iterator.own == NULL && source->iterator.shared == NULL)
		return row_list_read(&source->list, rows, wanted);
	while (count < wanted)
	{
		if (!compat_bitmap_next(source->iterator, &page))
		{
			end_iteration(source);
			break;
		}
		if (page.block >= source->nblocks)
			source->missing_pages[page.count < 0]++;
		else if (page.count < 0)
			rows[count++] = (RowId){.block = page.block, .recheck = page.recheck};
		else
			for (int i = 0; i < page.count; i++)
				rows[count++] = (RowId){.block = page.block,
										.offset = page.offsets[i],
										.recheck = page.recheck};
	}
	return count;
}

static void
stop_source(ServedNode *served)
{
	end_iteration(served->bitmap);
	row_list_clear(&served->bitmap->list);
}

/* Of several index scans, read-ahead serves the first. */
static BitmapIndexScanState *
first_index_scan(const ServedNode *served)
{
	PlanState *below = outerPlanState(served->node);

	if (IsA(below, BitmapOrState))
		below = castNode(BitmapOrState, below)->bitmapplans[0];
	return IsA(below, BitmapIndexScanState) ? castNode(BitmapIndexScanState, below)
											: NULL;
}

static IndexSearches
searches_of(const BitmapIndexScanState *scan, bool fetches_rows)
{
	return (IndexSearches){.index = scan->biss_RelationDesc,
						   .keys = scan->biss_ScanKeys,
						   .nkeys = scan->biss_NumScanKeys,
						   .conditions =
							   castNode(BitmapIndexScan, scan->ss.ps.plan)->indexqual,
						   .fetches_rows = fetches_rows};
}

/* The rows of all elements are fetched together, afterwards. */
static void
before_element(void *argument, BtreeList list)
{
	IndexSearches searches = searches_of(first_index_scan(argument), false);

	read_ahead_in_list(argument, &searches, list);
}

static BtreeCursor *
open_cursor(ServedNode *served, PlanState *below)
{
	BitmapIndexScanState *scan;

	if (!IsA(below, BitmapIndexScanState) || served->node->ps.plan->parallel_aware ||
		transaction_locks_predicates())
		return NULL;
	scan = castNode(BitmapIndexScanState, below);
	return btree_open(
		scan->biss_RelationDesc, scan->biss_ScanKeys, scan->biss_NumScanKeys,
		(BtreeScanOptions){.direction = ForwardScanDirection,
						   .counts = &served->pages,
						   .searches = compat_search_counter(&scan->ss),
						   .before_element =
							   scan == first_index_scan(served) ? before_element : NULL,
						   .argument = served});
}

static void
open_source(ServedNode *served)
{
	PlanState **scans = &outerPlanState(served->node);
	int nscans = 1;
	BitmapSource *source;

	if (IsA(*scans, BitmapOrState))
	{
		nscans = castNode(BitmapOrState, *scans)->nplans;
		scans = castNode(BitmapOrState, *scans)->bitmapplans;
	}
	source = served->bitmap =
		palloc0(offsetof(BitmapSource, cursors) + sizeof(BtreeCursor *) * (Size) nscans);
	served->stop_source = stop_source;
	node_open(
		served, served->node->ss_ScanTupleSlot,
		(StreamOptions){.kind = SCAN_BITMAP, .take = fill_from_bitmap, .source = source});

	for (int i = 0; i < nscans; i++)
		if ((source->cursors[i] = open_cursor(served, scans[i])) == NULL)
			return;
	source->scans = scans;
	source->nscans = nscans;
}

/* Does for a node below what MultiExecProcNode() does before it runs. */
static void
start_node(PlanState *node)
{
	if (node->chgParam != NULL)
		ExecReScan(node);
	if (node->instrument != NULL)
		InstrStartNode(node->instrument);
}

static void
run_index_scan(BitmapIndexScanState *node, BtreeCursor *cursor, RowList *list)
{
	const ItemPointerData *tids;
	int64 total = 0;
	int count;

	if (node->biss_NumRuntimeKeys > 0 && !node->biss_RuntimeKeysReady)
		ExecReScan(&node->ss.ps);
	start_node(&node->ss.ps);
	while ((count = btree_next_leaf(cursor, &tids)) > 0)
	{
		row_list_add(list, tids, count);
		total += count;
	}
	pgstat_count_index_tuples(node->biss_RelationDesc, total);
	if (node->ss.ps.instrument != NULL)
		InstrStopNode(node->ss.ps.instrument, (double) total);
}

/* Call this before the only index scan runs.  It evaluates the keys as that would. */
static void
read_ahead(ServedNode *served, BitmapIndexScanState *scan)
{
	IndexSearches searches = searches_of(scan, true);

	if (scan->ss.ps.chgParam != NULL ||
		(scan->biss_NumRuntimeKeys > 0 && !scan->biss_RuntimeKeysReady))
		ExecReScan(&scan->ss.ps);
	if (served->bitmap->nscans == 0)
		read_ahead_whole_list(served, &searches);
	if (reads_are_slow() && (served->bitmap->has_run || InNoForceRLSOperation()))
		read_ahead_of_search(served, &searches);
}

/* Returns the bitmap, or NULL if the source's list has the rows. */
static TIDBitmap *
run_index_scans(ServedNode *served, PlanState *below)
{
	BitmapSource *source = served->bitmap;

	if ((reads_are_slow() || source->nscans == 0) && IsA(below, BitmapIndexScanState) &&
		castNode(BitmapIndexScanState, below)->biss_RelationDesc->rd_rel->relam ==
			BTREE_AM_OID)
		read_ahead(served, castNode(BitmapIndexScanState, below));
	source->has_run = true;
	if (source->nscans == 0)
	{
		ReadTimer timer;
		Node *bitmap;

		read_timer_start(&timer);
		bitmap = MultiExecProcNode(below);
		read_timer_stop(&timer);
		return castNode(TIDBitmap, bitmap);
	}

	if (IsA(below, BitmapOrState))
		start_node(below);
	for (int i = 0; i < source->nscans; i++)
		run_index_scan(castNode(BitmapIndexScanState, source->scans[i]),
					   source->cursors[i], &source->list);
	if (IsA(below, BitmapOrState) && below->instrument != NULL)
		InstrStopNode(below->instrument, 0);
	row_list_finish(&source->list);
	return source->list.bitmap;
}

/*
 * Says whether this process is to build a parallel scan's bitmap.  If another is, waits
 * until it has.  This is the server's protocol, since other processes may be running the
 * stock code.
 */
static bool
claim_shared_bitmap(ParallelBitmapHeapState *shared)
{
	SharedBitmapState state;

	for (;;)
	{
		SpinLockAcquire(&shared->mutex);
		state = shared->state;
		if (state == BM_INITIAL)
			shared->state = BM_INPROGRESS;
		SpinLockRelease(&shared->mutex);
		if (state != BM_INPROGRESS)
			break;
		ConditionVariableSleep(&shared->cv, WAIT_EVENT_PARALLEL_BITMAP_SCAN);
	}
	ConditionVariableCancelSleep();
	return state == BM_INITIAL;
}

static TBMSharedIterator *
join_parallel_scan(BitmapHeapScanState *node)
{
	ParallelBitmapHeapState *shared = node->pstate;

	if (claim_shared_bitmap(shared))
	{
		node->tbm = castNode(TIDBitmap, MultiExecProcNode(outerPlanState(node)));
		compat_share_bitmap(node);
		SpinLockAcquire(&shared->mutex);
		shared->state = BM_FINISHED;
		SpinLockRelease(&shared->mutex);
		ConditionVariableBroadcast(&shared->cv);
	}
	return tbm_attach_shared_iterate(node->ss.ps.state->es_query_dsa,
									 shared->tbmiterator);
}

/* Under SERIALIZABLE, rows that we cannot see matter too.  Some servers know the size. */
static BlockNumber
blocks_to_visit(const ScanState *node)
{
	if (IsolationIsSerializable())
		return InvalidBlockNumber;
	return node->ss_currentScanDesc != NULL
			   ? ((HeapScanDesc) node->ss_currentScanDesc)->rs_nblocks
			   : RelationGetNumberOfBlocks(node->ss_currentRelation);
}

static pg_noinline void
begin_scan(ServedNode *served, BitmapHeapScanState *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	BitmapSource *source;

	if (served->visitor == NULL)
		open_source(served);
	node_begin(served);
	source = served->bitmap;
	source->missing_pages[false] = source->missing_pages[true] = 0;
	source->nblocks = source->list.nblocks = blocks_to_visit(&node->ss);
	if (node->pstate != NULL)
		source->iterator.shared = join_parallel_scan(node);
	else if ((node->tbm = run_index_scans(served, outerPlanState(node))) != NULL)
		source->iterator.own = compat_begin_private_iterate(node->tbm);
	MemoryContextSwitchTo(caller);
}

/* Takes the visitor to the next page, and counts it for EXPLAIN ANALYZE. */
static bool
next_page(ServedNode *served, BitmapHeapScanState *node)
{
	BitmapSource *source = served->bitmap;
	const RowId *page = stream_next_page(served->stream);

	if (likely(page != NULL))
	{
		source->recheck = page->recheck;
		compat_count_heap_blocks(node, page->offset == InvalidOffsetNumber, 1);
		return true;
	}
	if (COMPAT_COUNTS_MISSING_BLOCKS)
	{
		compat_count_heap_blocks(node, true, source->missing_pages[true]);
		compat_count_heap_blocks(node, false,
								 source->missing_pages[false] +
									 row_list_unread_pages(&source->list));
	}
	source->missing_pages[false] = source->missing_pages[true] = 0;
	row_list_clear(&source->list);
	return false;
}

TupleTableSlot *
execute_bitmap_scan(PlanState *plan_state)
{
	BitmapHeapScanState *node = castNode(BitmapHeapScanState, plan_state);
	ServedNode *served = served_node(plan_state);

	if (unlikely(!served->has_begun))
		begin_scan(served, node);
	ResetExprContext(plan_state->ps_ExprContext);
	for (;;)
	{
		RowResult row = visitor_next(served->visitor, ForwardScanDirection);
		TupleTableSlot *result;

		CHECK_FOR_INTERRUPTS();
		for (; row == ROW_NONE;
			 row = visitor_first(served->visitor, ForwardScanDirection))
			if (!next_page(served, node))
				return node_end_result(&node->ss);
		if ((result = node_result(
				 served, row, served->bitmap->recheck ? node->bitmapqualorig : NULL)) !=
			NULL)
			return result;
	}
}
