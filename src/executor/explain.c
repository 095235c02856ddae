/*
 * explain.c
 *		Shows in EXPLAIN which scans are served.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compat/executor.h"
#include "executor/eligible.h"

bool explain_lookups;

/* The indexes that one started plan scans. */
typedef struct PlanIndexes
{
	dlist_node link;
	const EState *estate;
	List *served;
	List *refused;
	MemoryContextCallback on_end;
} PlanIndexes;

/* Newest first.  A plan's inner queries have ended by the time that it is explained. */
static dlist_head started_plans = DLIST_STATIC_INIT(started_plans);
static explain_get_index_name_hook_type previous_name_hook;

static PlanIndexes *
newest_plan(void)
{
	return dlist_is_empty(&started_plans)
			   ? NULL
			   : dlist_head_element(PlanIndexes, link, &started_plans);
}

static void
forget_plan(void *arg)
{
	PlanIndexes *plan = arg;

	dlist_delete(&plan->link);
}

/* Called for each index scan of a plan that is starting, if "explain_lookups" is on. */
void
explain_note_scan(const PlanState *node, bool served)
{
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	PlanIndexes *plan = newest_plan();
	List **list;

	if (plan == NULL || plan->estate != node->state)
	{
		plan = palloc0(sizeof(PlanIndexes));
		plan->estate = node->state;
		plan->on_end = (MemoryContextCallback){.func = forget_plan, .arg = plan};
		MemoryContextRegisterResetCallback(CurrentMemoryContext, &plan->on_end);
		dlist_push_head(&started_plans, &plan->link);
	}
	list = served ? &plan->served : &plan->refused;
	*list = lappend_oid(*list, scanned_index(node->plan));
	MemoryContextSwitchTo(caller);
}

/* The one hook that every version has in a plan's text.  It is not told the node. */
static const char *
name_index(Oid index_id)
{
	const char *name = previous_name_hook != NULL ? previous_name_hook(index_id) : NULL;
	const PlanIndexes *plan = newest_plan();

	if (!explain_lookups || plan == NULL || !list_member_oid(plan->served, index_id))
		return name;
	return psprintf("%s [%s]", name != NULL ? name : get_rel_name(index_id),
					list_member_oid(plan->refused, index_id) ? "partly served"
															 : "served");
}

#if COMPAT_HAS_EXPLAIN_OPTIONS

#include "commands/defrem.h"
#include "commands/explain_format.h"
#include "commands/explain_state.h"

static int extension_id;
static explain_per_node_hook_type previous_hook;

static void
parse_option(ExplainState *es, DefElem *option, ParseState *pstate)
{
	bool *wanted = palloc(sizeof(bool));

	*wanted = defGetBoolean(option);
	SetExplainExtensionState(es, extension_id, wanted);
}

/* "ancestors" runs from the parent upward; a SubPlan in it starts a tree of its own. */
static Placement
placement_from(const List *ancestors, int level, const Plan *plan)
{
	const Plan *parent;

	if (level == list_length(ancestors) || IsA(list_nth(ancestors, level), SubPlan))
		return TOP_PLACEMENT;
	parent = list_nth(ancestors, level);
	return place_child(parent, plan, placement_from(ancestors, level + 1, parent));
}

static void
explain_node(PlanState *node, List *ancestors, const char *relationship,
			 const char *plan_name, ExplainState *es)
{
	const bool *wanted = GetExplainExtensionState(es, extension_id);
	const char *refusal;

	if (previous_hook != NULL)
		previous_hook(node, ancestors, relationship, plan_name, es);
	if (wanted == NULL || !*wanted ||
		!(OidIsValid(scanned_index(node->plan)) || IsA(node, BitmapHeapScanState)))
		return;
	refusal = lookup_refusal(node, placement_from(ancestors, 0, node->plan));
	ExplainPropertyText("Buffers Lookups",
						refusal == NULL ? "served" : psprintf("not served: %s", refusal),
						es);
}

static void
add_option(void)
{
	extension_id = GetExplainExtensionId("buffers");
	RegisterExtensionExplainOption("buffers_lookups", parse_option);
	previous_hook = explain_per_node_hook;
	explain_per_node_hook = explain_node;
}

#else
#define add_option() ((void) 0)
#endif

void
explain_init(void)
{
	DefineCustomBoolVariable("buffers.explain_lookups",
							 "Marks the indexes of served scans in EXPLAIN.", NULL,
							 &explain_lookups, false, PGC_USERSET, 0, NULL, NULL, NULL);
	previous_name_hook = explain_get_index_name_hook;
	explain_get_index_name_hook = name_index;
	add_option();
}
