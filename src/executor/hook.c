/*
 * hook.c
 *		At executor start, gives each eligible node of the plan our function.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "executor/eligible.h"
#include "executor/lookups.h"
#include "executor/scan.h"

static bool log_lookups;
static ExecutorStart_hook_type previous_hook;

static void
report(const PlanState *node, const char *refusal)
{
	const char *name = get_rel_name(scanned_index(node->plan));

	if (name == NULL || IsParallelWorker())
		return;
	if (refusal == NULL)
		ereport(NOTICE, errmsg("lookups on index \"%s\" are served", name));
	else
		ereport(NOTICE,
				errmsg("lookups on index \"%s\" are not served: %s", name, refusal));
}

static void
consider(PlanState *node, Placement placement)
{
	const char *refusal = lookup_refusal(node, placement);

	if (log_lookups)
		report(node, refusal);
	if (refusal == NULL && !(node->state->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY))
		scan_install(node, placement);
}

static void walk(PlanState *node, Placement placement);

static void
walk_children(const PlanState *parent, PlanState **children, int count,
			  Placement placement)
{
	for (int i = 0; i < count; i++)
		walk(children[i], place_child(parent->plan, children[i]->plan, placement));
}

/* Visits one plan tree, without its subplans.  Every query pays for this walk. */
static void
walk(PlanState *node, Placement placement)
{
	ListCell *cell;

	if (node->lefttree != NULL)
	{
		check_stack_depth();
		walk_children(node, &node->lefttree, 1, placement);
	}
	if (node->righttree != NULL)
		walk_children(node, &node->righttree, 1, placement);

	switch (nodeTag(node))
	{
		case T_IndexScanState:
		case T_IndexOnlyScanState:
		case T_BitmapIndexScanState:
			consider(node, placement);
			break;
		case T_NestLoopState:
			join_install(castNode(NestLoopState, node));
			break;
		case T_AppendState:
			walk_children(node, castNode(AppendState, node)->appendplans,
						  castNode(AppendState, node)->as_nplans, placement);
			break;
		case T_MergeAppendState:
			walk_children(node, castNode(MergeAppendState, node)->mergeplans,
						  castNode(MergeAppendState, node)->ms_nplans, placement);
			break;
		case T_BitmapAndState:
			walk_children(node, castNode(BitmapAndState, node)->bitmapplans,
						  castNode(BitmapAndState, node)->nplans, placement);
			break;
		case T_BitmapOrState:
			walk_children(node, castNode(BitmapOrState, node)->bitmapplans,
						  castNode(BitmapOrState, node)->nplans, placement);
			break;
		case T_SubqueryScanState:
			walk_children(node, &castNode(SubqueryScanState, node)->subplan, 1,
						  placement);
			break;
		case T_CustomScanState:
			foreach (cell, castNode(CustomScanState, node)->custom_ps)
				walk(lfirst(cell), PLACE_CUSTOM);
			break;
		default:
			break;
	}
}

static void
executor_start(QueryDesc *query, int eflags)
{
	ListCell *cell;

	if (previous_hook != NULL)
		previous_hook(query, eflags);
	else
		standard_ExecutorStart(query, eflags);
	if (!(lookups_enabled || log_lookups) || query->planstate == NULL)
		return;

	walk(query->planstate, PLACE_CURSOR);
	foreach (cell, query->estate->es_subplanstates)
		if (lfirst(cell) != NULL)
			walk(lfirst(cell), 0);
}

void
lookup_init(void)
{
	DefineCustomBoolVariable(
		"buffers.lookups", "Serves B-tree equality lookups from the buffers pool.", NULL,
		&lookups_enabled, true, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"buffers.log_lookups",
		"Sends a notice for each index scan, saying whether it is served or why not.",
		NULL, &log_lookups, false, PGC_USERSET, 0, NULL, NULL, NULL);

	previous_hook = ExecutorStart_hook;
	ExecutorStart_hook = executor_start;
	explain_init();
}
