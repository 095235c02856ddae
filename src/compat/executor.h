/*
 * executor.h
 *		How plan nodes and EXPLAIN differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_EXECUTOR_H
#define BUFFERS_COMPAT_EXECUTOR_H

#include "access/htup_details.h"
#include "nodes/execnodes.h"
#include "nodes/tidbitmap.h"

#include "compat/platform.h"

/* Only 18 lets an extension add an option to EXPLAIN. */
#define COMPAT_HAS_EXPLAIN_OPTIONS (PG_VERSION_NUM >= 180000)

/* Does "Heap Blocks" include those of a bitmap that lie past the table's end? */
#define COMPAT_COUNTS_MISSING_BLOCKS (PG_VERSION_NUM < 180000)

/* Adds to EXPLAIN ANALYZE's "Heap Blocks". */
static inline void
compat_count_heap_blocks(BitmapHeapScanState *node, bool lossy, int count)
{
#if PG_VERSION_NUM >= 180000
	node->stats.lossy_pages += lossy ? count : 0;
	node->stats.exact_pages += lossy ? 0 : count;
#else
	node->lossy_pages += lossy ? count : 0;
	node->exact_pages += lossy ? 0 : count;
#endif
}

/*
 * Lets all processes of a parallel scan go through the node's bitmap.  Up to 17, one that
 * runs the stock code expects a second iterator for its prefetching.
 */
static inline void
compat_share_bitmap(BitmapHeapScanState *node)
{
	node->pstate->tbmiterator = tbm_prepare_shared_iterate(node->tbm);
#if PG_VERSION_NUM < 180000
	if (node->prefetch_maximum > 0)
	{
		node->pstate->prefetch_iterator = tbm_prepare_shared_iterate(node->tbm);
		node->pstate->prefetch_pages = 0;
		node->pstate->prefetch_target = -1;
	}
#endif
}

/* The server keeps this to nodeFunctionscan.c.  It is the same from 15 to 18. */
struct FunctionScanPerFuncState
{
	SetExprState *setexpr;
	TupleDesc tupdesc;
	int colcount;
	Tuplestorestate *tstore; /* NULL until the function has run */
	int64 rowcount;
	TupleTableSlot *func_slot;
};

/* One page of a bitmap. */
typedef struct BitmapPage
{
	BlockNumber block;
	int count; /* of "offsets"; negative if the page is lossy */
	bool recheck;
	const OffsetNumber *offsets;
	OffsetNumber space[MaxHeapTuplesPerPage];
} BitmapPage;

#if PG_VERSION_NUM >= 180000
typedef TBMPrivateIterator PrivateBitmapIterator;
#define compat_begin_private_iterate tbm_begin_private_iterate
#define compat_end_private_iterate tbm_end_private_iterate
#else
typedef TBMIterator PrivateBitmapIterator;
#define compat_begin_private_iterate tbm_begin_iterate
#define compat_end_private_iterate tbm_end_iterate
#endif

/* At most one is set.  Either is a single palloc'd piece, and may outlive its bitmap. */
typedef struct BitmapIterator
{
	PrivateBitmapIterator *own;
	TBMSharedIterator *shared;
} BitmapIterator;

/* Fills "page" with the bitmap's next.  False if there is none. */
static inline bool
compat_bitmap_next(BitmapIterator iterator, BitmapPage *page)
{
#if PG_VERSION_NUM >= 180000
	TBMIterateResult result;

	if (iterator.own != NULL ? !tbm_private_iterate(iterator.own, &result)
							 : !tbm_shared_iterate(iterator.shared, &result))
		return false;
	page->block = result.blockno;
	page->count = result.lossy ? -1
							   : tbm_extract_page_tuple(&result, page->space,
														lengthof(page->space));
	page->recheck = result.recheck;
	page->offsets = page->space;
#else
	const TBMIterateResult *result = iterator.own != NULL
										 ? tbm_iterate(iterator.own)
										 : tbm_shared_iterate(iterator.shared);

	if (result == NULL)
		return false;
	page->block = result->blockno;
	page->count = result->ntuples;
	page->recheck = result->recheck;
	page->offsets = result->offsets;
#endif
	return true;
}

#endif
