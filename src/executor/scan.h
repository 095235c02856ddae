/*
 * scan.h
 *		Our state for an index scan or index-only scan node that we serve.
 */
#ifndef BUFFERS_LOOKUP_SCAN_H
#define BUFFERS_LOOKUP_SCAN_H

#include "btree/btree.h"
#include "executor/eligible.h"
#include "heap/heap.h"

typedef enum ScanPhase
{
	PHASE_UNOPENED, /* the node has not run yet */
	PHASE_SERVING,
	PHASE_STOCK, /* the stock code runs the current lookup */
} ScanPhase;

typedef struct LookupScan
{
	ScanState *node;
	IndexOnlyScanState *index_only; /* the same node, if it is one */
	ScanPhase phase;
	Placement placement;
	int next_match;

	/*
	 * The node's RuntimeKeysReady.  Each rescan sets it, and we clear it when we start
	 * the lookup, so it tells us of rescans.
	 */
	bool *rescanned;

	/* More of the node's fields, which the two kinds name differently. */
	Relation index;
	ScanKey keys;
	int nkeys;
	int nruntime_keys;
	IndexRuntimeKeyInfo *runtime_keys;
	ExprContext *runtime_context;
	IndexScanDesc *stock_scan;
	uint64 *searches;

	BtreeCursor cursor;
	HeapFetcher heap;
	ExecProcNodeMtd stock_function;
	MemoryContextCallback on_end;

	/* A B-tree scan has no ORDER BY keys.  The node's empty array leads back to us. */
	ScanKeyData no_order_keys[FLEXIBLE_ARRAY_MEMBER];
} LookupScan;

#pragma GCC visibility push(hidden)

/* scan.c */
extern void scan_install(PlanState *node, Placement placement);
extern bool scan_is_served(const PlanState *node);
extern TupleTableSlot *scan_execute(LookupScan *scan);

/* index_only.c */
extern void index_only_open(LookupScan *scan);
extern HeapFetch index_only_fetch(LookupScan *scan, const Match *match);
extern void index_only_release(LookupScan *scan);

/* join.c */
extern void join_install(NestLoopState *node);

#pragma GCC visibility pop

/* Our state for a node that we serve. */
static pg_attribute_always_inline LookupScan *
scan_of(PlanState *node)
{
	char *keys = (char *) (IsA(node, IndexScanState)
							   ? castNode(IndexScanState, node)->iss_OrderByKeys
							   : castNode(IndexOnlyScanState, node)->ioss_OrderByKeys);

	return (LookupScan *) (keys - offsetof(LookupScan, no_order_keys));
}

#endif
