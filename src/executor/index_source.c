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
#include "executor/read_ahead.h"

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

/* An index-only scan of a vacuumed table reads none of its pages. */
static IndexSearches
searches_of(ServedNode *served)
{
	IndexNode fields = index_node(served->node);
	Plan *plan = served->node->ps.plan;

	return (IndexSearches){
		.index = fields.index,
		.keys = fields.keys,
		.nkeys = fields.nkeys,
		.conditions = IsA(plan, IndexScan) ? castNode(IndexScan, plan)->indexqual
										   : castNode(IndexOnlyScan, plan)->indexqual,
		.is_backward = ScanDirectionIsBackward(fields.order),
		.fetches_rows =
			IsA(plan, IndexScan) || visitor_pages(served->visitor)->last_read != 0};
}

static void
before_element(void *argument, BtreeList list)
{
	IndexSearches searches = searches_of(argument);

	read_ahead_in_list(argument, &searches, list);
}

/* index_source_next(), without a cursor.  The server's reads of the index are timed. */
const ItemPointerData *
next_of_own_scan(const IndexSource *source)
{
	ScanDirection direction = index_source_direction(source);
	const BTScanOpaqueData *btree = source->scan->opaque;
	const ItemPointerData *tid;
	ReadTimer timer;

	if (reads_are_slow() && source->has_one_list && btree->numArrayKeys == 1 &&
		btree->currPos.currPage != InvalidBlockNumber &&
		upcoming_of_scan(source->scan, direction).count == 0)
		before_element(source->served,
					   (BtreeList){btree->arrayKeys->elem_values,
								   btree->arrayKeys->num_elems,
								   btree->arrayKeys->cur_elem, direction});
	read_timer_start(&timer);
	tid = index_getnext_tid(source->scan, direction);
	read_timer_stop(&timer);
	return tid;
}

/* btree_later_entry(), for an index-only scan that is on an entry. */
IndexTuple
index_source_later_entry(const IndexSource *source, int *position)
{
	const BTScanOpaqueData *btree;
	void *entry;

	if (source->cursor != NULL)
		return btree_later_entry(source->cursor, position);
	if (source->index->rd_rel->relam != BTREE_AM_OID ||
		!ScanDirectionIsForward(index_source_direction(source)))
		return NULL;
	btree = source->scan->opaque;
	*position = Max(*position, btree->currPos.itemIndex) + 1;
	if (*position > btree->currPos.lastItem)
		return NULL;
	entry = btree->currTuples + btree->currPos.items[*position].tupleOffset;
	return entry;
}

static bool
has_one_list(const IndexNode *fields)
{
	int lists = 0;

	for (int i = 0; i < fields->nkeys; i++)
		lists += (fields->keys[i].sk_flags & SK_SEARCHARRAY) != 0;
	return lists == 1 && fields->index->rd_rel->relam == BTREE_AM_OID;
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
							.node = node,
							.served = served,
							.join_keys.are_unknown = served->placement.loop == NULL,
							.has_one_list = has_one_list(&fields)};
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
										  .searches = compat_search_counter(node),
										  .before_element = before_element,
										  .argument = served});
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
	bool is_first = served->visitor == NULL;

	if (unlikely(is_first))
		open_source(served);

	/* A first search may be the only one, unless it is one of a foreign key's checks. */
	if (reads_are_slow() && (!is_first || InNoForceRLSOperation()))
	{
		IndexSearches searches = searches_of(served);

		read_ahead_of_search(served, &searches);
	}
	if (!is_first && !served->index->join_keys.are_unknown &&
		served->index->cursor != NULL)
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
