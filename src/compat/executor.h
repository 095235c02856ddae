/*
 * executor.h
 *		How the executor's scan nodes and bitmaps differ between PostgreSQL 15 and 18.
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

/* Where EXPLAIN ANALYZE finds an index scan node's "Index Searches", or NULL. */
static inline uint64 *
compat_search_counter(PlanState *node)
{
#if PG_VERSION_NUM >= 180000
	if (IsA(node, IndexScanState))
		return &castNode(IndexScanState, node)->iss_Instrument.nsearches;
	if (IsA(node, IndexOnlyScanState))
		return &castNode(IndexOnlyScanState, node)->ioss_Instrument.nsearches;
	return &castNode(BitmapIndexScanState, node)->biss_Instrument.nsearches;
#else
	return NULL;
#endif
}

/* Counts one of EXPLAIN ANALYZE's "Heap Blocks". */
static inline void
compat_count_heap_block(BitmapHeapScanState *node, bool lossy)
{
#if PG_VERSION_NUM >= 180000
	node->stats.lossy_pages += lossy;
	node->stats.exact_pages += !lossy;
#else
	node->lossy_pages += lossy;
	node->exact_pages += !lossy;
#endif
}

/* One page of a bitmap. */
typedef struct BitmapPage
{
	BlockNumber block;
	int count; /* of "offsets"; negative if the page is lossy */
	bool recheck;
	const OffsetNumber *offsets;
	OffsetNumber space[MaxHeapTuplesPerPage];
} BitmapPage;

/* An iterator is one palloc'd piece, and can be freed after its bitmap. */
#if PG_VERSION_NUM >= 180000

typedef TBMPrivateIterator BitmapIterator;
#define compat_bitmap_begin tbm_begin_private_iterate
#define compat_bitmap_end tbm_end_private_iterate

static inline bool
compat_bitmap_next(BitmapIterator *iterator, BitmapPage *page)
{
	TBMIterateResult result;

	if (!tbm_private_iterate(iterator, &result))
		return false;
	page->block = result.blockno;
	page->count = result.lossy ? -1
							   : tbm_extract_page_tuple(&result, page->space,
														lengthof(page->space));
	page->recheck = result.recheck;
	page->offsets = page->space;
	return true;
}

#else

typedef TBMIterator BitmapIterator;
#define compat_bitmap_begin tbm_begin_iterate
#define compat_bitmap_end tbm_end_iterate

static inline bool
compat_bitmap_next(BitmapIterator *iterator, BitmapPage *page)
{
	const TBMIterateResult *result = tbm_iterate(iterator);

	if (result == NULL)
		return false;
	page->block = result->blockno;
	page->count = result->ntuples;
	page->recheck = result->recheck;
	page->offsets = result->offsets;
	return true;
}

#endif

#endif
