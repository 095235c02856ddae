/*
 * bitmap.c
 *		The executor function of a served Bitmap Heap Scan.
 *
 * The server runs the nodes below, of whatever index type.  Those that we serve reach our
 * cursor through their scan descriptors.
 */
#include "postgres.h"

#include "compat/executor.h"
#include "executor/nodes.h"
#include "executor/stand_in.h"
#include "executor/tid_list.h"

/* A batch from a bitmap takes no further page once it has so many row IDs. */
#define BATCH_TIDS 256
#define BATCH_SPACE (BATCH_TIDS + MaxHeapTuplesPerPage)

/* What a scan needs once it has a bitmap to go through. */
typedef struct BitmapWalk
{
	BitmapIterator *iterator; /* NULL at the end */
	BlockNumber nblocks;
	int missing_pages[2]; /* past the table's end: exact and lossy */
	ItemPointerData tids[BATCH_SPACE];
	bool recheck[BATCH_SPACE];
} BitmapWalk;

typedef struct BitmapScan
{
	int next;               /* in the batch */
	OffsetNumber last_item; /* on a lossy page */
	BlockNumber counted;    /* the page that was counted last */
	bool walking;           /* through a bitmap, and not the list */
	bool has_list;
	TidList list;
	BitmapWalk *walk;
	RowReader rows;

	Oid index_id;      /* the first below, whose counts our pages go to */
	bool counts_scans; /* since that index's own scan is not served */
	uint64 scans;      /* not yet in the survey */
	uint32 batches;
	MemoryContextCallback on_end;
} BitmapScan;

/* The node's recheck condition is wrapped in this, which leads back to us. */
typedef struct BitmapHook
{
	ExprState wrapper;
	ExprState *recheck; /* may be NULL */
	Placement placement;
	List *indexes;    /* the Bitmap Index Scans below that we serve */
	BitmapScan *scan; /* NULL until the node runs */
} BitmapHook;

static pg_attribute_always_inline BitmapHook *
hook_of(const BitmapHeapScanState *node)
{
	return node->bitmapqualorig->evalfunc_private;
}

static Datum
evaluate_recheck(ExprState *wrapper, ExprContext *context, bool *is_null)
{
	const BitmapHook *hook = wrapper->evalfunc_private;

	*is_null = false;
	return BoolGetDatum(ExecQual(hook->recheck, context));
}

static void
report(BitmapScan *scan)
{
	report_pages(scan->index_id, scan->scans, &scan->rows.pages, NULL);
	scan->scans = 0;
}

/* The query's memory is going.  After an error the resource owner may have been first. */
static void
on_memory_reset(void *arg)
{
	BitmapScan *scan = arg;

	rows_close(&scan->rows);
	report(scan);
}

static PlanState *
first_index_scan(PlanState *node)
{
	while (!IsA(node, BitmapIndexScanState))
		node = IsA(node, BitmapOrState) ? castNode(BitmapOrState, node)->bitmapplans[0]
										: castNode(BitmapAndState, node)->bitmapplans[0];
	return node;
}

/* Do served scans alone fill the bitmap, each by adding to the same one? */
static bool
can_use_list(PlanState *child, List *indexes)
{
	const BitmapOrState *any;

	if (!IsA(child, BitmapOrState))
		return IsA(child, BitmapIndexScanState) && indexes != NIL;
	any = castNode(BitmapOrState, child);
	for (int i = 0; i < any->nplans; i++)
		if (i >= list_length(indexes) || list_nth(indexes, i) != any->bitmapplans[i])
			return false;
	return true;
}

static void
open_index(BitmapIndexScanState *node, TidList *list, NestLoopState *loop)
{
	StandIn *scan = palloc(sizeof(StandIn));
	IndexScanDesc stock = node->biss_ScanDesc;

	node->biss_ScanDesc =
		stand_in_open(scan, &node->ss.ps, node->biss_RelationDesc, node->biss_ScanKeys,
					  node->biss_NumScanKeys, 0, loop);
	scan->list = list;
	index_endscan(stock);
}

/* Left until the node first runs, which in a plan with many partitions most never do. */
static pg_noinline BitmapScan *
open_scan(BitmapHeapScanState *node, BitmapHook *hook)
{
	EState *estate = node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	BitmapScan *scan = palloc(sizeof(BitmapScan));
	PlanState *first = first_index_scan(outerPlanState(node));
	ListCell *cell;

	pool_attach();
	rows_open(&scan->rows, node->ss.ss_currentRelation, estate->es_snapshot,
			  node->ss.ss_ScanTupleSlot, slot_may_point(&node->ss.ps, hook->placement));
	scan->has_list = can_use_list(outerPlanState(node), hook->indexes);
	scan->list = (TidList){.memory = estate->es_query_cxt};
	scan->walk = NULL;
	scan->index_id = scanned_index(first->plan);
	scan->counts_scans = !list_member_ptr(hook->indexes, first);
	scan->scans = scan->batches = 0;
	scan->on_end = (MemoryContextCallback){.func = on_memory_reset, .arg = scan};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &scan->on_end);
	foreach (cell, hook->indexes)
		open_index(lfirst(cell), scan->has_list ? &scan->list : NULL,
				   hook->placement.loop);
	MemoryContextSwitchTo(caller);
	return hook->scan = scan;
}

/* An index such as BRIN names blocks past the end, and later ones have no visible row. */
static void
begin_walk(BitmapHeapScanState *node, BitmapScan *scan)
{
	if (scan->walk == NULL)
		scan->walk =
			MemoryContextAllocZero(node->ss.ps.state->es_query_cxt, sizeof(BitmapWalk));
	scan->walk->missing_pages[0] = scan->walk->missing_pages[1] = 0;
	scan->walk->nblocks = InvalidBlockNumber;
	scan->walk->iterator = compat_bitmap_begin(node->tbm);
}

/* Runs the nodes below.  The server frees their bitmap at a rescan and at the end. */
static pg_noinline void
begin_scan(BitmapHeapScanState *node, BitmapScan *scan, Placement placement)
{
	const ItemPointerData *tids = NULL;

	rows_release(&scan->rows);
	if (scan->walk != NULL && scan->walk->iterator != NULL)
	{
		compat_bitmap_end(scan->walk->iterator);
		scan->walk->iterator = NULL;
	}
	pool_count(COUNTER_LOOKUPS, 1);
	scan->scans += scan->counts_scans;
	if (++scan->batches % BATCHES_PER_REPORT == 0)
		report(scan);

	tid_list_reset(&scan->list);
	node->tbm = (TIDBitmap *) MultiExecProcNode(outerPlanState(node));
	scan->walking = !scan->has_list || scan->list.spilled;
	if (scan->walking)
		begin_walk(node, scan);
	else
		tids = tid_list_finish(&scan->list);
	rows_begin(&scan->rows, tids, scan->walking ? 0 : scan->list.count);
	scan->rows.depth = placement.demand;
	scan->next = 0;
	scan->last_item = InvalidOffsetNumber;
	scan->counted = InvalidBlockNumber;
	node->initialized = true;
}

static bool
page_exists(BitmapHeapScanState *node, BitmapWalk *walk, const BitmapPage *page)
{
	if (walk->nblocks == InvalidBlockNumber)
		walk->nblocks = RelationGetNumberOfBlocks(node->ss.ss_currentRelation);
	return page->block < walk->nblocks;
}

/* Makes a batch of the bitmap's next pages.  False if there is none. */
static pg_noinline bool
next_batch(BitmapHeapScanState *node, BitmapScan *scan)
{
	BitmapWalk *walk = scan->walk;
	BitmapPage page;
	int count = 0;

	while (walk->iterator != NULL && count < BATCH_TIDS)
	{
		CHECK_FOR_INTERRUPTS();
		if (!compat_bitmap_next(walk->iterator, &page))
		{
			compat_bitmap_end(walk->iterator);
			walk->iterator = NULL;
		}
		else if (!page_exists(node, walk, &page))
			walk->missing_pages[page.count < 0] += COMPAT_COUNTS_MISSING_BLOCKS;
		else
			for (int i = 0; i < abs(page.count); i++)
			{
				ItemPointerSetBlockNumber(&walk->tids[count], page.block);
				walk->tids[count].ip_posid =
					page.count < 0 ? InvalidOffsetNumber : page.offsets[i];
				walk->recheck[count++] = page.recheck;
			}
	}
	for (int lossy = 0; count == 0 && lossy <= 1; lossy++)
		for (; walk->missing_pages[lossy] > 0; walk->missing_pages[lossy]--)
			compat_count_heap_block(node, lossy);

	rows_begin(&scan->rows, walk->tids, count);
	scan->next = 0;
	if (++scan->batches % BATCHES_PER_REPORT == 0)
		report(scan);
	return count > 0;
}

/* Puts the next visible row in the scan slot.  Returns its place in the batch, or -1. */
static pg_attribute_always_inline int
next_row(BitmapHeapScanState *node, BitmapScan *scan)
{
	while (scan->next < scan->rows.count || (scan->walking && next_batch(node, scan)))
	{
		int row = scan->next;
		const ItemPointerData *tid = &scan->rows.tids[row];
		bool lossy = tid->ip_posid == InvalidOffsetNumber;

		CHECK_FOR_INTERRUPTS();
		if (ItemPointerGetBlockNumberNoCheck(tid) != scan->counted)
		{
			scan->counted = ItemPointerGetBlockNumberNoCheck(tid);
			scan->last_item = InvalidOffsetNumber;
			compat_count_heap_block(node, lossy);
		}
		if (unlikely(lossy) &&
			rows_fetch_next_on_page(&scan->rows, row, &scan->last_item))
			return row;
		scan->next++;
		if (likely(!lossy) && rows_fetch(&scan->rows, row) == ROW_FOUND)
			return row;
	}
	rows_release(&scan->rows);
	return -1;
}

static TupleTableSlot *
execute_bitmap_scan(PlanState *plan_state)
{
	BitmapHeapScanState *node = castNode(BitmapHeapScanState, plan_state);
	ExprContext *context = plan_state->ps_ExprContext;
	BitmapHook *hook = hook_of(node);
	BitmapScan *scan = likely(hook->scan != NULL) ? hook->scan : open_scan(node, hook);

	if (unlikely(!node->initialized))
		begin_scan(node, scan, hook->placement);
	for (;;)
	{
		TupleTableSlot *result;
		int row;

		reset_row_memory(context);
		row = next_row(node, scan);
		if (row < 0)
			return no_more_rows(&node->ss);
		pgstat_count_heap_fetch(node->ss.ss_currentRelation);

		context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;
		if (scan->walking && scan->walk->recheck[row] &&
			!ExecQualAndReset(hook->recheck, context))
			InstrCountFiltered2(node, 1);
		else if ((result = filter_and_project(&node->ss)) != NULL)
			return result;
	}
}

bool
bitmap_is_served(const PlanState *node)
{
	return node->ExecProcNodeReal == execute_bitmap_scan;
}

/* A served node's rows, or NULL unless it is in the middle of a scan. */
const RowReader *
bitmap_rows(const BitmapHeapScanState *node)
{
	return node->initialized ? &hook_of(node)->scan->rows : NULL;
}

void
bitmap_install(BitmapHeapScanState *node, Placement placement)
{
	BitmapHook *hook =
		MemoryContextAllocZero(node->ss.ps.state->es_query_cxt, sizeof(BitmapHook));

	NodeSetTag(&hook->wrapper, T_ExprState);
	hook->wrapper.flags = EEO_FLAG_IS_QUAL;
	hook->wrapper.evalfunc = evaluate_recheck;
	hook->wrapper.evalfunc_private = hook;
	hook->recheck = node->bitmapqualorig;
	hook->placement = placement;
	node->bitmapqualorig = &hook->wrapper;
	ExecSetExecProcNode(&node->ss.ps, execute_bitmap_scan);
}

/* For the scans below an installed node, from left to right. */
void
bitmap_install_index(BitmapHeapScanState *node, BitmapIndexScanState *index)
{
	MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

	BUFFERS_ASSERT(bitmap_is_served(&node->ss.ps));
	hook_of(node)->indexes = lappend(hook_of(node)->indexes, index);
	MemoryContextSwitchTo(caller);
}
