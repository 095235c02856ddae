/*
 * utility.h
 *		How a part of buffers acts before, after or in place of a utility statement.
 */
#ifndef BUFFERS_BASE_UTILITY_H
#define BUFFERS_BASE_UTILITY_H

#include "tcop/utility.h"

/* The arguments of ProcessUtility(), which a step may change for those after it. */
typedef struct UtilityCall
{
	PlannedStmt *plan;
	const char *query;
	bool read_only_tree;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *environment;
	DestReceiver *dest;
	QueryCompletion *completion;
	int steps_left;
} UtilityCall;

/*
 * Calls utility_continue() once, or not at all to skip the statement.  Every BEGIN,
 * COMMIT and EXECUTE pays for it.
 */
typedef void (*UtilityStep)(UtilityCall *call);

#pragma GCC visibility push(hidden)

/* Call it while the library is preloaded.  The step that is added last runs first. */
extern void base_add_utility_step(UtilityStep step);

/* Runs the remaining steps, and the statement. */
extern void utility_continue(UtilityCall *call);

#pragma GCC visibility pop

#endif
