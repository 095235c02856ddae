/*
 * hook.c
 *		At executor start, gives each eligible node of the plan our function.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/base.h"
#include "executor/lookups.h"
#include "executor/nodes.h"
#include "survey/survey.h"

static bool log_lookups;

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

/* Where the walk is. */
typedef struct Walk
{
	Placement placement;
	BitmapHeapScanState *bitmap; /* the nearest above */
} Walk;

static bool
will_run(const PlanState *node)
{
	return !(node->state->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY);
}

/* For a node that scans an index. */
static void
consider(PlanState *node, Walk walk)
{
	static const SurveyCounts one_scan = {.scans = 1};
	const char *refusal = lookup_refusal(node, walk.placement);

	if (log_lookups)
		report(node, refusal);
	if (explain_lookups)
		explain_note_scan(node, refusal == NULL);
	if (!will_run(node) || !lookups_enabled)
		return;

	if (refusal != NULL)
		survey_add(scanned_index(node->plan), refusal, &one_scan);
	else if (IsA(node, BitmapIndexScanState))
		bitmap_install_index(walk.bitmap, castNode(BitmapIndexScanState, node));
	else
		scan_install(node, walk.placement);
}

static void visit_node(PlanState *node, Walk walk);

static void
visit_children(PlanState *parent, PlanState **children, int count, Walk walk)
{
	Walk below = walk;

	check_stack_depth();
	for (int i = 0; i < count; i++)
	{
		below.placement = place_child(parent->plan, children[i]->plan, walk.placement);
		below.placement.loop =
			IsA(parent, NestLoopState) && children[i] == parent->righttree
				? castNode(NestLoopState, parent)
				: walk.placement.loop;
		visit_node(children[i], below);
	}
}

/* Visits one plan tree, without its subplans.  Every query pays for this walk. */
static void
visit_node(PlanState *node, Walk walk)
{
	ListCell *cell;

	if (IsA(node, BitmapHeapScanState))
	{
		walk.bitmap = castNode(BitmapHeapScanState, node);
		if (will_run(node) && lookup_refusal(node, walk.placement) == NULL)
			bitmap_install(walk.bitmap, walk.placement);
	}
	if (node->lefttree != NULL)
		visit_children(node, &node->lefttree, 1, walk);
	if (node->righttree != NULL)
		visit_children(node, &node->righttree, 1, walk);

	switch (nodeTag(node))
	{
		case T_IndexScanState:
		case T_IndexOnlyScanState:
		case T_BitmapIndexScanState:
			consider(node, walk);
			break;
		case T_NestLoopState:
			join_install(castNode(NestLoopState, node));
			break;
		case T_AppendState:
			visit_children(node, castNode(AppendState, node)->appendplans,
						   castNode(AppendState, node)->as_nplans, walk);
			break;
		case T_MergeAppendState:
			visit_children(node, castNode(MergeAppendState, node)->mergeplans,
						   castNode(MergeAppendState, node)->ms_nplans, walk);
			break;
		case T_BitmapAndState:
			visit_children(node, castNode(BitmapAndState, node)->bitmapplans,
						   castNode(BitmapAndState, node)->nplans, walk);
			break;
		case T_BitmapOrState:
			visit_children(node, castNode(BitmapOrState, node)->bitmapplans,
						   castNode(BitmapOrState, node)->nplans, walk);
			break;
		case T_SubqueryScanState:
			visit_children(node, &castNode(SubqueryScanState, node)->subplan, 1, walk);
			break;
		case T_CustomScanState:
			walk.placement.flags = UNDER_CUSTOM;
			foreach (cell, castNode(CustomScanState, node)->custom_ps)
				visit_node(lfirst(cell), walk);
			break;
		default:
			break;
	}
}

void
lookups_start(QueryDesc *query, bool serve)
{
	ListCell *cell;

	if (!serve || !buffers_enabled)
		return;
	if (!(lookups_enabled || log_lookups || explain_lookups) || query->planstate == NULL)
		return;

	visit_node(query->planstate, (Walk){.placement = TOP_PLACEMENT});
	foreach (cell, query->estate->es_subplanstates)
		if (lfirst(cell) != NULL)
			visit_node(lfirst(cell), (Walk){.placement = SUBPLAN_PLACEMENT});
}

void
lookup_init(void)
{
	DefineCustomBoolVariable("buffers.lookups",
							 "Serves index and bitmap scans through buffers.", NULL,
							 &lookups_enabled, true, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable(
		"buffers.log_lookups",
		"Sends a notice for each index scan, saying whether it is served or why not.",
		"The notices go to the client, not to the server's log; see the view buffers.index_stats.",
		&log_lookups, false, PGC_USERSET, 0, NULL, NULL, NULL);

	explain_init();
}
