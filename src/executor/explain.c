/*
 * explain.c
 *		Tells the user each scan node's verdict, in notices and in EXPLAIN.
 *
 * Only 18 has a hook for a node's part of a plan.  So that every server can show
 * verdicts, we add them to the lines of a text plan on their way to the client.  Lines
 * and nodes come in the same order.  The other formats are one row, which matches no node
 * and stays as it is.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "commands/explain.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/utility.h"
#include "compat/executor.h"
#include "executor/verdict.h"

bool log_lookups;
bool explain_is_running;

static bool explain_lookups;

/* One EXPLAIN statement.  It stands between the server and the real receiver. */
typedef struct Marker
{
	DestReceiver receiver;
	DestReceiver *client;
	MemoryContext memory;
	const ErrorContextCallback *level; /* functions run their queries at a deeper one */
	List *seen;                        /* the current plan's nodes; subplans can repeat */
	List *names;                       /* how each scan node's line begins */
	List *verdicts;
	int next;
} Marker;

static Marker *marker;

static char *
verdict_of(const ServedNode *served)
{
	return served->refusal == NULL ? pstrdup("served")
								   : psprintf("not served: %s", served->refusal);
}

static void
notice_relation(const ServedNode *served, Oid relation)
{
	const char *name = get_rel_name(relation);

	if (name != NULL && !IsParallelWorker())
		ereport(NOTICE, errmsg("%s \"%s\" are %s",
							   served->is_sequential ? "sequential scans of table"
													 : "lookups on index",
							   name, verdict_of(served)));
}

void
notice_verdict(const ServedNode *served)
{
	ListCell *cell;

	notice_relation(served, served->relation);
	foreach (cell, served->other_indexes)
		notice_relation(served, lfirst_oid(cell));
}

static const char *
line_start_of(const PlanState *node)
{
	if (IsA(node, SeqScanState))
		return "Seq Scan on ";
	if (IsA(node, BitmapHeapScanState))
		return "Bitmap Heap Scan on ";
	return IsA(node, IndexScanState) ? "Index Scan " : "Index Only Scan ";
}

/* The server's walker visits nodes in the order in which EXPLAIN shows them. */
static bool
note_node(PlanState *node, void *unused)
{
	const ServedNode *served = node_search(node);

	if (served != NULL && !list_member_ptr(marker->seen, node))
	{
		marker->seen = lappend(marker->seen, node);
		marker->names = lappend(marker->names, pstrdup(line_start_of(node)));
		marker->verdicts = lappend(marker->verdicts, verdict_of(served));
	}
	return planstate_tree_walker(node, note_node, unused);
}

/* Call this for each query that starts while "explain_is_running". */
void
explain_note_query(QueryDesc *query)
{
	MemoryContext caller;

	if (!explain_lookups || marker->level != error_context_stack)
		return;
	caller = MemoryContextSwitchTo(marker->memory);
	marker->seen = NIL;
	note_node(query->planstate, NULL);
	MemoryContextSwitchTo(caller);
}

static const char *
after_prefix(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : line;
}

static bool
receive_line(TupleTableSlot *slot, DestReceiver *self)
{
	Datum original = slot->tts_values[0];
	const char *line;
	const char *start;
	bool goes_on;

	if (marker->next < list_length(marker->names))
	{
		line = TextDatumGetCString(original);
		start = after_prefix(after_prefix(line + strspn(line, " "), "->  "), "Parallel ");
		if (after_prefix(start, list_nth(marker->names, marker->next)) != start)
		{
			const char *verdict = list_nth(marker->verdicts, marker->next++);

			slot->tts_values[0] = CStringGetTextDatum(psprintf("%s [%s]", line, verdict));
		}
	}
	goes_on = marker->client->receiveSlot(slot, marker->client);
	slot->tts_values[0] = original;
	return goes_on;
}

static void
start_receiving(DestReceiver *self, int operation, TupleDesc columns)
{
	marker->client->rStartup(marker->client, operation, columns);
}

static void
stop_receiving(DestReceiver *self)
{
	marker->client->rShutdown(marker->client);
}

static void
process_utility(UtilityCall *call)
{
	DestReceiver *client = call->dest;
	Marker *outer = marker;
	Marker own;

	if (!IsA(call->plan->utilityStmt, ExplainStmt))
	{
		utility_continue(call);
		return;
	}

	own = (Marker){.receiver = {.receiveSlot = receive_line,
								.rStartup = start_receiving,
								.rShutdown = stop_receiving,
								.mydest = client->mydest},
				   .client = client,
				   .memory = CurrentMemoryContext,
				   .level = error_context_stack};
	marker = &own;
	if (explain_lookups)
		call->dest = &own.receiver;
	explain_is_running = true;
	PG_TRY();
	{
		utility_continue(call);
	}
	PG_FINALLY();
	{
		call->dest = client;
		marker = outer;
		explain_is_running = outer != NULL;
	}
	PG_END_TRY();
}

#if COMPAT_HAS_EXPLAIN_OPTIONS

#include "commands/defrem.h"
#include "commands/explain_format.h"
#include "commands/explain_state.h"

static int extension_id;
static explain_per_node_hook_type previous_node_hook;

static void
parse_option(ExplainState *es, DefElem *option, ParseState *pstate)
{
	bool *wanted = palloc(sizeof(bool));

	*wanted = defGetBoolean(option);
	SetExplainExtensionState(es, extension_id, wanted);
}

static void
explain_node(PlanState *node, List *ancestors, const char *relationship,
			 const char *plan_name, ExplainState *es)
{
	const bool *wanted = GetExplainExtensionState(es, extension_id);
	const ServedNode *served = node_search(node);

	if (previous_node_hook != NULL)
		previous_node_hook(node, ancestors, relationship, plan_name, es);
	if (wanted != NULL && *wanted && served != NULL)
		ExplainPropertyText("Buffers Lookups", verdict_of(served), es);
}

static void
add_option(void)
{
	extension_id = GetExplainExtensionId("buffers");
	RegisterExtensionExplainOption("buffers_lookups", parse_option);
	previous_node_hook = explain_per_node_hook;
	explain_per_node_hook = explain_node;
}

#else
#define add_option() ((void) 0)
#endif

void
explain_init(void)
{
	DefineCustomBoolVariable(
		"buffers.log_lookups",
		"Sends a notice for each scan, saying whether it is served or why not.",
		"The notices go to the client, not to the server's log; see the view buffers.scans.",
		&log_lookups, false, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("buffers.explain_lookups",
							 "Says in EXPLAIN's text format whether each scan is served.",
							 NULL, &explain_lookups, false, PGC_USERSET, 0, NULL, NULL,
							 NULL);
	base_add_utility_step(process_utility);
	add_option();
}
