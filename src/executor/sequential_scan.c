/*
 * sequential_scan.c
 *		Serves a Seq Scan, whose source is a range of blocks.
 *
 * The server still begins the scan, and so decides on its length, its first block and its
 * predicate lock, and whether it needs a ring of buffers.  In a parallel scan it also
 * hands out the blocks.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/syncscan.h"

#include "executor/node.h"

typedef struct BlockSource
{
	HeapScanDesc scan;
	ScanDirection direction; /* NoMovementScanDirection before the first page */
	bool reports_location;   /* for other scans of the table to start from */
	int64 next;              /* counted from the scan's first block */
	BlockNumber current;     /* the visitor's */

	/* The server frees its own ring before our reads into it would have ended. */
	BufferAccessStrategy ring;
} BlockSource;

static BlockNumber
next_block(BlockSource *source)
{
	HeapScanDesc scan = source->scan;
	int64 position = source->next;

	if (scan->rs_base.rs_parallel != NULL)
		return table_block_parallelscan_nextpage(
			scan->rs_base.rs_rd, scan->rs_parallelworkerdata,
			(ParallelBlockTableScanDesc) scan->rs_base.rs_parallel);
	if (position < 0 || position >= scan->rs_nblocks)
		return InvalidBlockNumber;
	source->next += source->direction;
	position += scan->rs_startblock;
	return (BlockNumber) (position < scan->rs_nblocks ? position
													  : position - scan->rs_nblocks);
}

/* Has this process had all the blocks that a parallel scan set aside for it? */
static bool
chunk_is_used_up(const BlockSource *source)
{
	return source->scan->rs_base.rs_parallel != NULL &&
		   source->scan->rs_parallelworkerdata->phsw_chunk_remaining == 0;
}

/* A TakeFunction.  In a parallel scan it gives at most one of the server's chunks. */
static int
fill_with_blocks(void *argument, RowId *rows, int wanted)
{
	int count = 0;

	for (; count < wanted && (count == 0 || !chunk_is_used_up(argument)); count++)
	{
		rows[count] = (RowId){.block = next_block(argument)};
		if (rows[count].block == InvalidBlockNumber)
			break;
	}
	return count;
}

/*
 * The server has begun the scan already if it is a parallel one, or if this is a rescan.
 */
static pg_noinline void
begin_scan(ServedNode *served)
{
	ScanState *node = served->node;
	MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
	BlockSource *source;

	if (served->visitor == NULL)
	{
		served->blocks = palloc0(sizeof(BlockSource));
		node_open(served, node->ss_ScanTupleSlot,
				  (StreamOptions){.kind = SCAN_SEQUENTIAL,
								  .take = fill_with_blocks,
								  .source = served->blocks});
	}
	if (node->ss_currentScanDesc == NULL)
		node->ss_currentScanDesc = table_beginscan(node->ss_currentRelation,
												   node->ps.state->es_snapshot, 0, NULL);
	source = served->blocks;
	source->scan = (HeapScanDesc) node->ss_currentScanDesc;
	if (source->scan->rs_strategy != NULL && source->ring == NULL)
		source->ring = GetAccessStrategy(BAS_BULKREAD);
	MemoryContextSwitchTo(caller);

	node_begin(served);
	source->direction = NoMovementScanDirection;
	source->reports_location = (source->scan->rs_base.rs_flags & SO_ALLOW_SYNC) &&
							   source->scan->rs_base.rs_parallel == NULL;
	pages_begin_sequential(visitor_pages(served->visitor), source->scan->rs_nblocks,
						   source->ring);
}

/* Has the source go on from the current page in a new direction, or else from one end. */
static pg_noinline void
set_direction(ServedNode *served, ScanDirection direction)
{
	BlockSource *source = served->blocks;
	HeapScanDesc scan = source->scan;
	int64 nblocks = scan->rs_nblocks;

	stream_reset(served->stream);
	if (scan->rs_base.rs_parallel != NULL)
		table_block_parallelscan_startblock_init(
			scan->rs_base.rs_rd, scan->rs_parallelworkerdata,
			(ParallelBlockTableScanDesc) scan->rs_base.rs_parallel);
	else if (source->direction != NoMovementScanDirection)
		source->next =
			(source->current + nblocks - scan->rs_startblock) % nblocks + direction;
	else if (ScanDirectionIsForward(direction))
		source->next = 0;
	else
	{
		source->next = nblocks - 1;
		source->reports_location = false;
	}
	source->direction = direction;
}

/* Takes the visitor to the next page.  After the last, the next call starts afresh. */
static bool
next_page(ServedNode *served, ScanDirection direction)
{
	BlockSource *source = served->blocks;
	const RowId *page;

	if (unlikely(direction != source->direction))
		set_direction(served, direction);
	page = stream_next_page(served->stream);
	source->current = page != NULL ? page->block : source->scan->rs_startblock;
	if (source->reports_location && ScanDirectionIsForward(direction))
		ss_report_location(source->scan->rs_base.rs_rd, source->current);
	if (page == NULL)
		source->direction = NoMovementScanDirection;
	return page != NULL;
}

TupleTableSlot *
execute_sequential_scan(PlanState *node)
{
	ServedNode *served = served_node(node);
	ScanDirection direction = node->state->es_direction;

	if (unlikely(!served->has_begun))
		begin_scan(served);
	ResetExprContext(node->ps_ExprContext);
	for (;;)
	{
		RowResult row = visitor_next(served->visitor, direction);
		TupleTableSlot *result;

		CHECK_FOR_INTERRUPTS();
		for (; row == ROW_NONE; row = visitor_first(served->visitor, direction))
			if (!next_page(served, direction))
				return node_end_result(served->node);
		if ((result = node_result(served, row, NULL)) != NULL)
			return result;
	}
}
