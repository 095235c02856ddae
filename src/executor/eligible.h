/*
 * eligible.h
 *		Decides which scan nodes we serve.
 */
#ifndef BUFFERS_LOOKUP_ELIGIBLE_H
#define BUFFERS_LOOKUP_ELIGIBLE_H

#include "nodes/execnodes.h"

/* What a node's ancestors may do with it: a set of PLACE_* flags. */
typedef uint8 Placement;

#define PLACE_CURSOR 0x01 /* WHERE CURRENT OF may look into it */
#define PLACE_MARKED 0x02 /* a merge join may mark and restore it */
#define PLACE_CUSTOM 0x04 /* another extension's node may reach into it */
#define PLACE_IN_LOOP                                                                    \
	0x08 /* its parent is a nested loop, which never copies its slot                     \
		  */

#pragma GCC visibility push(hidden)

extern bool lookups_enabled;

extern Placement place_child(const Plan *parent, const Plan *child, Placement placement);
extern Oid scanned_index(const Plan *plan);
extern const char *lookup_refusal(PlanState *node, Placement placement);

/* explain.c */
extern void explain_init(void);

#pragma GCC visibility pop

#endif
