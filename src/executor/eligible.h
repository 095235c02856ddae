/*
 * eligible.h
 *		Decides which scan nodes we serve.
 */
#ifndef BUFFERS_EXECUTOR_ELIGIBLE_H
#define BUFFERS_EXECUTOR_ELIGIBLE_H

#include "nodes/execnodes.h"

#include "executor/lookups.h"

/* What a node's ancestors may do with it. */
typedef struct Placement
{
	uint8 flags;  /* UNDER_* */
	uint8 demand; /* rows that they are likely to ask for, from 1 to ROWS_MAX_DEPTH */
	NestLoopState *loop; /* the nearest whose inner side it is on, or NULL */
} Placement;

#define UNDER_MERGE 0x01  /* a merge join may mark and restore it */
#define UNDER_CUSTOM 0x02 /* another extension's node may reach into it */
#define UNDER_READER 0x04 /* its parent never copies its slot as a slot */
#define UNDER_SHARED 0x08 /* it makes a bitmap for a parallel scan */

/* A caller of the executor may stop early, and a subplan's often does. */
#define TOP_PLACEMENT ((Placement){.demand = 8})
#define SUBPLAN_PLACEMENT ((Placement){.demand = 1})

#pragma GCC visibility push(hidden)

/* eligible.c */
extern Placement place_child(const Plan *parent, const Plan *child, Placement placement);
extern Oid scanned_index(const Plan *plan);
extern const char *lookup_refusal(PlanState *node, Placement placement);

/* explain.c */
extern bool explain_lookups;
extern void explain_init(void);
extern void explain_note_scan(const PlanState *node, bool served);

#pragma GCC visibility pop

#endif
