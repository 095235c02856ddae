/*
 * index_source.c
 *		Opens the source of an index scan, and forecasts its entries for the stream.
 *
 * The server's own index types collect all matches of an index page at once.  The
 * forecast reads them from the scan's private state, and changes nothing there.  A wrong
 * forecast could cost time, but not an answer.
 */
#include "postgres.h"

#include "access/gist_private.h"
#include "access/hash.h"
#include "access/spgist_private.h"
#include "access/visibilitymap.h"

#include "compat/scan.h"
#include "executor/index_source.h"

/* Heap TIDs that lie in an array of structures. */
typedef struct Upcoming
{
	const ItemPointerData *first;
	int stride; /* in bytes, and negative in a backward scan */
	int count;
} Upcoming;

/*
 * Can a scan of this type of index be forecast?  Without that, serving it gains nothing.
 */
bool
index_type_is_served(Oid access_method)
{
	return access_method == BTREE_AM_OID || access_method == HASH_AM_OID ||
		   access_method == GIST_AM_OID || access_method == SPGIST_AM_OID;
}

/* B-tree and hash scans keep their position in the same way. */
#define UPCOMING_OF_POSITION(position, direction)                                        \
	((Upcoming){&(position).items[(position).itemIndex + (direction)].heapTid,           \
				(direction) * (int) sizeof((position).items[0]),                         \
				ScanDirectionIsForward(direction)                                        \
					? (position).lastItem - (position).itemIndex                         \
					: (position).itemIndex - (position).firstItem})

static Upcoming
upcoming_of_scan(IndexScanDesc scan, ScanDirection direction)
{
	const BTScanOpaqueData *btree = scan->opaque;
	const HashScanOpaqueData *hash = scan->opaque;
	const GISTScanOpaqueData *gist = scan->opaque;
	const SpGistScanOpaqueData *spgist = scan->opaque;

	switch (scan->indexRelation->rd_rel->relam)
	{
		case BTREE_AM_OID:
			return UPCOMING_OF_POSITION(btree->currPos, direction);
		case HASH_AM_OID:
			return UPCOMING_OF_POSITION(hash->currPos, direction);
		case GIST_AM_OID:
			return (Upcoming){&gist->pageData[gist->curPageData].heapPtr,
							  sizeof(GISTSearchHeapItem),
							  gist->nPageData - gist->curPageData};
		default:
			return (Upcoming){&spgist->heapPtrs[spgist->iPtr], sizeof(ItemPointerData),
							  spgist->nPtrs - spgist->iPtr};
	}
}

/*
 * A ForecastFunction.  An index-only scan fetches no row from a page that is all-visible.
 */
static int
forecast(void *argument, RowId *rows, int wanted, int known)
{
	const IndexSource *source = argument;
	bool index_only = IsA(source->node, IndexOnlyScanState);
	Upcoming upcoming = {.stride = sizeof(ItemPointerData)};
	int count = 0;

	if (source->cursor != NULL)
		upcoming.count = btree_upcoming(source->cursor, &upcoming.first);
	else
		upcoming = upcoming_of_scan(source->scan, index_source_direction(source));

	for (int i = index_only ? 0 : known; i < upcoming.count && count < wanted; i++)
	{
		const void *place =
			(const char *) upcoming.first + (ptrdiff_t) i * upcoming.stride;
		const ItemPointerData *tid = place;
		BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);

		if (index_only &&
			(VM_ALL_VISIBLE(source->node->ss_currentRelation, block,
							&castNode(IndexOnlyScanState, source->node)->ioss_VMBuffer) ||
			 known-- > 0))
			continue;
		rows[count++] = (RowId){.block = block, .offset = tid->ip_posid};
	}
	return count;
}

static void
stop_cursor(ServedNode *served)
{
	btree_stop(served->index->cursor);
}

/* What the two kinds of node have under different names. */
typedef struct IndexNode
{
	Relation index;
	ScanKey keys;
	int nkeys;
	ScanKey order_keys;
	int norder_keys;
	bool keys_are_ready;
	IndexScanDesc *scan;
	ScanDirection order;
	TupleTableSlot *table_slot;
} IndexNode;

static pg_attribute_always_inline IndexNode
index_node(ScanState *node)
{
	IndexScanState *plain;
	IndexOnlyScanState *only;

	if (IsA(node, IndexScanState))
	{
		plain = castNode(IndexScanState, node);
		return (IndexNode){plain->iss_RelationDesc,
						   plain->iss_ScanKeys,
						   plain->iss_NumScanKeys,
						   plain->iss_OrderByKeys,
						   plain->iss_NumOrderByKeys,
						   plain->iss_NumRuntimeKeys == 0 || plain->iss_RuntimeKeysReady,
						   &plain->iss_ScanDesc,
						   castNode(IndexScan, node->ps.plan)->indexorderdir,
						   node->ss_ScanTupleSlot};
	}
	only = castNode(IndexOnlyScanState, node);
	return (IndexNode){only->ioss_RelationDesc,
					   only->ioss_ScanKeys,
					   only->ioss_NumScanKeys,
					   only->ioss_OrderByKeys,
					   only->ioss_NumOrderByKeys,
					   only->ioss_NumRuntimeKeys == 0 || only->ioss_RuntimeKeysReady,
					   &only->ioss_ScanDesc,
					   castNode(IndexOnlyScan, node->ps.plan)->indexorderdir,
					   only->ioss_TableSlot};
}

static pg_noinline void
open_source(ServedNode *served)
{
	ScanState *node = served->node;
	IndexNode fields = index_node(node);
	bool index_only = IsA(node, IndexOnlyScanState);
	MemoryContext caller;
	IndexSource *source;

	if (!fields.keys_are_ready)
		ExecReScan(&node->ps);
	caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
	source = served->index = palloc(sizeof(IndexSource));
	*source = (IndexSource){.index = fields.index,
							.order = ScanDirectionIsBackward(fields.order)
										 ? BackwardScanDirection
										 : ForwardScanDirection,
							.node = node};
	node_open(
		served, fields.table_slot,
		(StreamOptions){.kind = SCAN_INDEX, .forecast = forecast, .source = source});

	if (!served->placement.may_turn && !node->ps.plan->parallel_aware &&
		!transaction_locks_predicates())
		source->cursor =
			btree_open(fields.index, fields.keys, fields.nkeys,
					   (BtreeScanOptions){.direction = source->order,
										  .index_only = index_only,
										  .counts = &served->pages,
										  .searches = compat_search_counter(node)});
	if (source->cursor != NULL)
		served->stop_source = stop_cursor;

	/*
	 * WHERE CURRENT OF looks in the descriptor of an index-only scan at the top of a
	 * plan.
	 */
	if (*fields.scan == NULL &&
		(source->cursor == NULL ||
		 (index_only && served->placement.slot_use != SLOT_IS_READ)))
	{
		*fields.scan =
			compat_index_beginscan(node, fields.index, fields.nkeys, fields.norder_keys);
		(*fields.scan)->xs_want_itup = index_only && source->cursor == NULL;
		index_rescan(*fields.scan, fields.keys, fields.nkeys, fields.order_keys,
					 fields.norder_keys);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * The server makes the descriptor of a parallel scan, and may make it anew for a rescan.
 */
void
index_source_begin(ServedNode *served)
{
	if (unlikely(served->visitor == NULL))
		open_source(served);
	else if (served->placement.loop != NULL && served->index->cursor != NULL)
		prefetch_join_keys(served);
	served->index->scan = *index_node(served->node).scan;
	node_begin(served);
}

/* Lets go of the table when the index has no more entries. */
void
index_source_end(ServedNode *served)
{
	stream_reset(served->stream);
	visitor_leave(served->visitor);
}
