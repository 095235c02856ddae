/*
 * utility.c
 *		The one hook on utility statements, which takes each through the parts' steps.
 */
#include "postgres.h"

#include "base/utility.h"

#define MAX_STEPS 4

static UtilityStep steps[MAX_STEPS];
static int nsteps;
static ProcessUtility_hook_type next_process_utility;

void
utility_continue(UtilityCall *call)
{
	if (call->steps_left > 0)
		steps[--call->steps_left](call);
	else
		next_process_utility(call->plan, call->query, call->read_only_tree, call->context,
							 call->params, call->environment, call->dest,
							 call->completion);
}

static void
on_process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
				   ProcessUtilityContext context, ParamListInfo params,
				   QueryEnvironment *environment, DestReceiver *dest,
				   QueryCompletion *completion)
{
	utility_continue(&(UtilityCall){plan, query, read_only_tree, context, params,
									environment, dest, completion, nsteps});
}

void
base_add_utility_step(UtilityStep step)
{
	if (nsteps == MAX_STEPS)
		elog(FATAL, "too many parts of buffers watch utility statements");
	if (nsteps == 0)
	{
		next_process_utility =
			ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
		ProcessUtility_hook = on_process_utility;
	}
	steps[nsteps++] = step;
}
