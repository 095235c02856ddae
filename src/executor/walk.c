/*
 * walk.c
 *		Walks a plan that has just been started, and takes over its scan nodes.
 *
 * On the way down it works out each node's placement from its parent's.  Every query pays
 * for this walk, so all else waits until a node first runs.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "base/base.h"
#include "executor/lookups.h"
#include "executor/read_ahead.h"
#include "executor/verdict.h"

/* A client that does not say how many rows it wants, likely wants at least a few. */
#define CLIENT_DEMAND 8

bool lookups_enabled = true;

typedef struct Walk
{
	PlanState *root;
	const char *refusal; /* of every scan in the query */
	bool will_run;
	bool serves;
	bool gives_verdicts; /* if not, the walk only looks for work */
	bool has_work;
} Walk;

static int
demand_of_limit(const Limit *limit)
{
	const Const *count = (const Const *) limit->limitCount;

	if (count == NULL || !IsA(count, Const) || count->constisnull)
		return 1;
	return (int) Max(Min(DatumGetInt64(count->constvalue), STREAM_MAX_DEPTH), 1);
}

static bool
stops_at_first_match(const Join *join)
{
	return join->inner_unique || join->jointype == JOIN_SEMI ||
		   join->jointype == JOIN_ANTI;
}

static Placement
place_child(PlanState *node, const Plan *child, Placement placement)
{
	const Plan *parent = node->plan;
	Placement reader = {.demand = placement.demand,
						.slot_use = SLOT_IS_READ,
						.is_under_custom = placement.is_under_custom,
						.loop = placement.loop};

	switch (nodeTag(parent))
	{
		case T_NestLoop:
			if (child == innerPlan(parent))
				reader.loop = castNode(NestLoopState, node);
			if (child == innerPlan(parent) && stops_at_first_match((const Join *) parent))
				reader.demand = 1;
			return reader;
		case T_MergeJoin:
			/* It copies the inner row that it marks, even if it need not restore it. */
			if (child == innerPlan(parent))
				reader.slot_use = SLOT_MAY_BE_KEPT;
			reader.may_turn = child == innerPlan(parent) &&
							  !((const MergeJoin *) parent)->skip_mark_restore;
			return reader;
		case T_HashJoin:
		case T_Memoize:
			return reader;
		case T_Agg:
		case T_Hash:
		case T_Sort:
			reader.demand = STREAM_MAX_DEPTH;
			return reader;
		case T_Append:
			return placement;
		case T_Limit:
			placement.demand = demand_of_limit((const Limit *) parent);
			if (((const Limit *) parent)->limitOption == LIMIT_OPTION_WITH_TIES)
				placement.slot_use = SLOT_MAY_BE_KEPT;
			return placement;
		default:
			placement.slot_use = SLOT_MAY_BE_KEPT;
			placement.is_under_custom |=
				IsA(parent, CustomScan) || IsA(parent, ForeignScan);
			return placement;
	}
}

/* Notes the indexes that a bitmap is made from. */
static void
note_bitmap_indexes(ServedNode *served, const Plan *plan)
{
	ListCell *cell;

	if (!IsA(plan, BitmapIndexScan))
	{
		foreach (cell, IsA(plan, BitmapOr) ? ((const BitmapOr *) plan)->bitmapplans
										   : ((const BitmapAnd *) plan)->bitmapplans)
			note_bitmap_indexes(served, lfirst(cell));
	}
	else if (!OidIsValid(served->relation))
		served->relation = ((const BitmapIndexScan *) plan)->indexid;
	else
	{
		MemoryContext caller =
			MemoryContextSwitchTo(served->node->ps.state->es_query_cxt);

		served->other_indexes =
			lappend_oid(served->other_indexes, ((const BitmapIndexScan *) plan)->indexid);
		MemoryContextSwitchTo(caller);
	}
}

/* Gives a scan node its verdict.  "relation" is what its scans are counted under. */
static void
consider(Walk *walk, PlanState *plan_state, Placement placement, Oid relation,
		 ExecProcNodeMtd function)
{
	ScanState *node = (ScanState *) plan_state;
	const char *refusal =
		walk->refusal != NULL ? walk->refusal : node_refusal(node, placement);
	ServedNode *served;

	if (refusal == NULL)
		walk->has_work = true;
	if (!walk->gives_verdicts)
		return;
	if (refusal == NULL && !walk->serves)
		refusal = "buffers.gains runs this execution on the stock code";

	served = node_register(node, placement, refusal);
	served->relation = relation;
	served->root = walk->root;
	if (IsA(node, BitmapHeapScanState))
		note_bitmap_indexes(served, outerPlan(plan_state->plan));
	if (log_lookups)
		notice_verdict(served);
	if (!walk->will_run)
		return;

	if (refusal == NULL)
		ExecSetExecProcNode(plan_state, function);
	else if (walk->serves)
	{
		served->scans = 1;
		node_report(served);
	}
}

static void visit_node(Walk *walk, PlanState *node, Placement placement);

static void
visit_children(Walk *walk, PlanState *parent, PlanState *const *children, int count,
			   Placement placement)
{
	check_stack_depth();
	for (int i = 0; i < count && (walk->gives_verdicts || !walk->has_work); i++)
		if (children[i] != NULL)
			visit_node(walk, children[i],
					   place_child(parent, children[i]->plan, placement));
}

/* Visits one plan tree, without its subplans. */
static void
visit_node(Walk *walk, PlanState *node, Placement placement)
{
	ListCell *cell;

	switch (nodeTag(node))
	{
		case T_SeqScanState:
			consider(
				walk, node, placement,
				RelationGetRelid(castNode(SeqScanState, node)->ss.ss_currentRelation),
				execute_sequential_scan);
			return;
		case T_IndexScanState:
			consider(walk, node, placement, castNode(IndexScan, node->plan)->indexid,
					 castNode(IndexScan, node->plan)->indexorderby != NIL
						 ? execute_ordered_scan
						 : execute_index_scan);
			return;
		case T_IndexOnlyScanState:
			consider(walk, node, placement, castNode(IndexOnlyScan, node->plan)->indexid,
					 execute_index_only_scan);
			return;
		case T_BitmapHeapScanState:
			consider(walk, node, placement, InvalidOid, execute_bitmap_scan);
			return;
		case T_AppendState:
			visit_children(walk, node, castNode(AppendState, node)->appendplans,
						   castNode(AppendState, node)->as_nplans, placement);
			return;
		case T_MergeAppendState:
			visit_children(walk, node, castNode(MergeAppendState, node)->mergeplans,
						   castNode(MergeAppendState, node)->ms_nplans, placement);
			return;
		case T_SubqueryScanState:
			visit_children(walk, node, &castNode(SubqueryScanState, node)->subplan, 1,
						   placement);
			return;
		case T_ModifyTableState:
			visit_children(walk, node, &outerPlanState(node), 1, placement);
			walk->has_work |= reads_are_slow();
			if (walk->serves && walk->will_run && walk->refusal == NULL)
				writes_watch(castNode(ModifyTableState, node));
			return;
		case T_CustomScanState:
			foreach (cell, castNode(CustomScanState, node)->custom_ps)
				visit_children(walk, node, (PlanState *[]){lfirst(cell)}, 1, placement);
			break;
		default:
			break;
	}
	if (node->lefttree != NULL || node->righttree != NULL)
		visit_children(walk, node, (PlanState *[]){node->lefttree, node->righttree}, 2,
					   placement);
}

bool
lookups_start(QueryDesc *query, bool serve)
{
	EState *estate = query->estate;
	bool is_on = lookups_enabled && buffers_enabled;
	Walk walk = {.root = query->planstate,
				 .will_run = !(estate->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY),
				 .serves = is_on && serve};
	ListCell *cell;

	walk.gives_verdicts = walk.serves || log_lookups || explain_is_running;
	if (!(is_on || walk.gives_verdicts) || query->planstate == NULL)
		return false;
	walk.refusal = query_refusal(estate);

	visit_node(&walk, query->planstate,
			   (Placement){.demand = CLIENT_DEMAND,
						   .slot_use = SLOT_IS_RESULT,
						   .may_turn = (estate->es_top_eflags &
										(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK)) != 0});
	foreach (cell, estate->es_subplanstates)
		if (lfirst(cell) != NULL)
			visit_node(&walk, lfirst(cell), (Placement){.demand = 1});
	if (explain_is_running)
		explain_note_query(query);
	return walk.has_work;
}

void
lookup_init(void)
{
	DefineCustomBoolVariable(
		"buffers.lookups", "Serves sequential, index and bitmap scans through buffers.",
		NULL, &lookups_enabled, true, PGC_USERSET, 0, NULL, NULL, NULL);
	explain_init();
	inserts_init(&lookups_enabled);
	open_scan_feed = scan_feed_open;
}
