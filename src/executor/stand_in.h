/*
 * stand_in.h
 *		A cursor that stands in for the server's scan of an index, under any kind of node.
 */
#ifndef BUFFERS_EXECUTOR_STAND_IN_H
#define BUFFERS_EXECUTOR_STAND_IN_H

#include "access/relscan.h"
#include "nodes/execnodes.h"

#include "executor/foresight.h"

typedef struct StandIn
{
	BtreeCursor cursor;
	RowReader *rows;      /* the node's, or NULL */
	bool begun;           /* since the last rescan */
	bool moved;           /* a restore has brought back another batch */
	struct TidList *list; /* a Bitmap Index Scan's entries go here, if it is not NULL */

	Foresight sight;

	/* Counts. */
	Oid index_id;
	uint64 *searches; /* the node's, or NULL */
	uint64 scans;     /* not yet in the survey */
	uint32 batches;

	MemoryContextCallback on_end;
} StandIn;

/* Counts go to the survey at the end, and after so many batches. */
#define BATCHES_PER_REPORT 256

#pragma GCC visibility push(hidden)
extern IndexScanDesc stand_in_open(StandIn *scan, PlanState *node, Relation index,
								   const ScanKeyData *keys, int nkeys, uint8 options,
								   NestLoopState *loop);
extern void report_pages(Oid index_id, uint64 scans, Pages *first, Pages *second);
extern void stand_in_report(StandIn *scan);
#pragma GCC visibility pop

/* Like a stock rescan, this lets go of the last heap page: it may be due for pruning. */
static pg_attribute_always_inline void
stand_in_restart(StandIn *scan)
{
	scan->begun = false;
	btree_restart(&scan->cursor);
	if (scan->rows != NULL)
		rows_release(scan->rows);
}

static pg_attribute_always_inline void
stand_in_begin(StandIn *scan)
{
	if (scan->sight.loop != NULL && scan->scans > 0)
		foresight_run(&scan->sight, &scan->cursor);
	scan->begun = true;
	scan->scans++;
	pool_count(COUNTER_LOOKUPS, 1);
}

static pg_attribute_always_inline void
stand_in_count_batch(StandIn *scan)
{
	if (unlikely(++scan->batches % BATCHES_PER_REPORT == 0))
		stand_in_report(scan);
}

static pg_attribute_always_inline void
stand_in_count_searches(StandIn *scan, int64 searches)
{
	if (scan->searches != NULL)
		*scan->searches += (uint64) searches;
	compat_count_index_scans(scan->cursor.pages.relation, searches);
}

/* At the end of a scan: the searches that found nothing. */
static pg_attribute_always_inline void
stand_in_count_rest(StandIn *scan)
{
	if (scan->cursor.searches != 0)
		stand_in_count_searches(scan, scan->cursor.searches);
	scan->cursor.searches = 0;
}

#endif
