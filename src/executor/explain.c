/*
 * explain.c
 *		EXPLAIN (BUFFERS_LOOKUPS), where the server allows such an option.
 */
#include "postgres.h"

#include "compat/scan.h"
#include "executor/eligible.h"

#if COMPAT_HAS_EXPLAIN_OPTIONS

#include "commands/defrem.h"
#include "commands/explain.h"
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
		return 0;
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
	if (wanted == NULL || !*wanted || !OidIsValid(scanned_index(node->plan)))
		return;
	refusal = lookup_refusal(node, placement_from(ancestors, 0, node->plan));
	ExplainPropertyText("Buffers Lookups",
						refusal == NULL ? "served" : psprintf("not served: %s", refusal),
						es);
}

void
explain_init(void)
{
	extension_id = GetExplainExtensionId("buffers");
	RegisterExtensionExplainOption("buffers_lookups", parse_option);
	previous_hook = explain_per_node_hook;
	explain_per_node_hook = explain_node;
}

#else

void
explain_init(void)
{
}

#endif
