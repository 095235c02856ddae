/*
 * scan.h
 *		Our state for an Index Scan or Index Only Scan that has begun to run.
 */
#ifndef BUFFERS_EXECUTOR_SCAN_H
#define BUFFERS_EXECUTOR_SCAN_H

#include "executor/nodes.h"
#include "executor/stand_in.h"

/* Some consecutive matches of an index-only scan, as the visibility map showed them. */
typedef struct MapView
{
	int first;
	int count;
	int depth;                 /* how many to look up next time */
	int8 rows[ROWS_MAX_DEPTH]; /* a match's place in "tids"; negative if all-visible */
	ItemPointerData tids[ROWS_MAX_DEPTH];
} MapView;

typedef struct LookupScan
{
	StandIn base;
	ScanState *node;
	Side forward; /* where the plan's forward direction leads */
	int demand;

	/* The node's fields, which the two kinds name differently. */
	int nruntime_keys;
	IndexRuntimeKeyInfo *runtime_keys;
	ExprContext *runtime_context;

	RowReader rows;
	MapView map;
} LookupScan;

#pragma GCC visibility push(hidden)

/* index_only.c */
extern RowFetch index_only_fetch(LookupScan *scan);

#pragma GCC visibility pop

/* Our state for a node that we serve, or NULL if it has not run yet. */
static pg_attribute_always_inline LookupScan *
scan_of(PlanState *node)
{
	IndexScanDesc desc = IsA(node, IndexScanState)
							 ? castNode(IndexScanState, node)->iss_ScanDesc
							 : castNode(IndexOnlyScanState, node)->ioss_ScanDesc;

	return desc != NULL ? desc->opaque : NULL;
}

#endif
