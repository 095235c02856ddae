/*
 * nodes.h
 *		The node functions that replace the server's, and what they have in common.
 *
 * A node stays the server's: the server starts it, evaluates its keys, rescans it,
 * explains it and ends it.  We replace only the source of its rows.
 */
#ifndef BUFFERS_EXECUTOR_NODES_H
#define BUFFERS_EXECUTOR_NODES_H

#include "executor/executor.h"
#include "miscadmin.h"

#include "executor/eligible.h"
#include "heap/heap.h"

#pragma GCC visibility push(hidden)

/* lookup_refusal() has accepted each scan node. */
extern void scan_install(PlanState *node, Placement placement);
extern void bitmap_install(BitmapHeapScanState *node, Placement placement);
extern void bitmap_install_index(BitmapHeapScanState *node, BitmapIndexScanState *index);
extern void join_install(NestLoopState *node);

extern bool scan_is_served(const PlanState *node);
extern bool bitmap_is_served(const PlanState *node);
extern const RowReader *bitmap_rows(const BitmapHeapScanState *node);

#pragma GCC visibility pop

/* ResetExprContext(), without a call if nothing was allocated. */
static pg_attribute_always_inline void
reset_row_memory(ExprContext *context)
{
	MemoryContext memory = context->ecxt_per_tuple_memory;

	if (unlikely(!memory->isReset || memory->firstchild != NULL))
		MemoryContextReset(memory);
}

/*
 * A scan node's result for the row in its scan slot, or NULL if its filter rejects that.
 */
static pg_attribute_always_inline TupleTableSlot *
filter_and_project(ScanState *node)
{
	ExprContext *context = node->ps.ps_ExprContext;

	context->ecxt_scantuple = node->ss_ScanTupleSlot;
	if (node->ps.qual != NULL && !ExecQual(node->ps.qual, context))
	{
		InstrCountFiltered1(node, 1);
		return NULL;
	}
	return node->ps.ps_ProjInfo != NULL ? ExecProject(node->ps.ps_ProjInfo)
										: node->ss_ScanTupleSlot;
}

/* A scan node's result when it has no more rows. */
static pg_attribute_always_inline TupleTableSlot *
no_more_rows(ScanState *node)
{
	return node->ps.ps_ProjInfo != NULL ? ExecClearTuple(node->ps.ps_ResultTupleSlot)
										: node->ss_ScanTupleSlot;
}

static inline bool
slot_may_point(const PlanState *node, Placement placement)
{
	return node->ps_ProjInfo != NULL || (placement.flags & UNDER_READER);
}

#endif
