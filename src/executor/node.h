/*
 * node.h
 *		Our state for a scan node, and what all kinds of node have in common.
 *
 * A node stays the server's: the server starts it, evaluates its keys, rescans it,
 * explains it and ends it.  We replace only the function that returns its next row, with
 * one that joins a source, a stream and a visitor.  EvalPlanQual builds plan trees of its
 * own, which we never see.
 */
#ifndef BUFFERS_EXECUTOR_NODE_H
#define BUFFERS_EXECUTOR_NODE_H

#include "executor/executor.h"
#include "miscadmin.h"

#include "base/address_map.h"
#include "stream/stream.h"

/* What becomes of the slot that a node returns. */
typedef enum SlotUse
{
	SLOT_MAY_BE_KEPT, /* a node above may copy it to another slot */
	SLOT_IS_READ,     /* one only reads it */
	SLOT_IS_RESULT,   /* all pass it on, to the query's DestReceiver */
} SlotUse;

/* What the nodes above a scan may do with it. */
typedef struct Placement
{
	int demand; /* how many rows they are likely to want */
	SlotUse slot_use;
	bool may_turn;        /* they may scan backward, or restore a position */
	bool is_under_custom; /* another extension's node is among them */
	NestLoopState *loop;  /* the nearest that has it on its inner side, or NULL */
} Placement;

typedef struct ServedNode ServedNode;

struct ServedNode
{
	AddressEntry entry; /* in node_map; it must come first */
	ScanState *node;
	bool has_begun; /* since the node was last rescanned */

	/* These are made when the node first runs, which most partitions' never do. */
	Visitor *visitor;
	Stream *stream;
	union
	{
		struct IndexSource *index;
		struct BitmapSource *bitmap;
		struct BlockSource *blocks;
	};
	void (*stop_source)(ServedNode *served); /* may be NULL */

	/* For read-ahead. */
	int rows_to_watch; /* for a toasted value */
	struct ToastWatch *toast;
	struct ScanKeys *keys;
	PlanState *root; /* of the query's plan */

	Placement placement;
	const char *refusal; /* not NULL if the node runs the stock code after all */

	/* Counts that have yet to go to the survey. */
	Oid relation;        /* the index, or else the table */
	List *other_indexes; /* of a bitmap scan */
	bool is_sequential;
	uint32 scans;
	PageCounts pages;
	MemoryContextCallback on_query_end;
};

#pragma GCC visibility push(hidden)

/* node.c */
extern AddressMap node_map;
extern ServedNode *node_register(ScanState *node, Placement placement,
								 const char *refusal);
extern ServedNode *node_search(const PlanState *node);
extern void node_open(ServedNode *served, TupleTableSlot *slot, StreamOptions options);
extern void node_begin(ServedNode *served);
extern void node_report(ServedNode *served);

/* toast.c */
extern void toast_note_row(ServedNode *served);

/* The functions that return a node's next row, from the files of their names. */
extern TupleTableSlot *execute_sequential_scan(PlanState *node);
extern TupleTableSlot *execute_index_scan(PlanState *node);
extern TupleTableSlot *execute_index_only_scan(PlanState *plan_state);
extern TupleTableSlot *execute_ordered_scan(PlanState *node);
extern TupleTableSlot *execute_bitmap_scan(PlanState *plan_state);

#pragma GCC visibility pop

/* Returns the state of a node that is registered. */
static pg_attribute_always_inline ServedNode *
served_node(const PlanState *node)
{
	AddressEntry *entry = *address_map_bucket(&node_map, node);

	return likely(entry->address == node) ? (ServedNode *) entry : node_search(node);
}

static pg_attribute_always_inline void
watch_for_toast(ServedNode *served)
{
	const HeapTupleTableSlot *slot =
		(HeapTupleTableSlot *) served->node->ss_ScanTupleSlot;

	served->rows_to_watch--;
	if (unlikely(HeapTupleHasExternal(slot->tuple)))
		toast_note_row(served);
}

/*
 * Returns the node's result for the row in its scan slot, or NULL if that fails "recheck"
 * or the filter.
 */
static pg_attribute_always_inline TupleTableSlot *
node_result(ServedNode *served, RowResult row, ExprState *recheck)
{
	ScanState *node = served->node;
	ExprContext *context = node->ps.ps_ExprContext;

	context->ecxt_scantuple = node->ss_ScanTupleSlot;
	if (served->rows_to_watch > 0)
		watch_for_toast(served);
	if (unlikely(recheck != NULL) && !ExecQualAndReset(recheck, context))
	{
		InstrCountFiltered2(node, 1);
		return NULL;
	}
	if (node->ps.qual != NULL && row != ROW_QUALIFIED &&
		!ExecQual(node->ps.qual, context))
	{
		InstrCountFiltered1(node, 1);
		ResetExprContext(context);
		visitor_note_rejection(served->visitor);
		return NULL;
	}
	return node->ps.ps_ProjInfo != NULL ? ExecProject(node->ps.ps_ProjInfo)
										: node->ss_ScanTupleSlot;
}

/* Returns the node's result when it has no more rows, and its scan slot is empty. */
static pg_attribute_always_inline TupleTableSlot *
node_end_result(const ScanState *node)
{
	return node->ps.ps_ProjInfo != NULL ? ExecClearTuple(node->ps.ps_ResultTupleSlot)
										: node->ss_ScanTupleSlot;
}

#endif
