/*
 * node.c
 *		Leads from a plan node to our state, and follows the node through its life.
 *
 * A PlanState has no field for an extension, so a hash table maps its address to ours.
 * The server does not tell us of a rescan or of the end either, but at both it runs the
 * callbacks of the node's expression context.  After an error it runs none: the resource
 * owner releases the pins, and the query's memory takes the rest with it.
 */
#include "postgres.h"

#include "tcop/pquery.h"

#include "executor/node.h"
#include "survey/survey.h"

/* A node that is rescanned reports its counts after so many scans. */
#define SCANS_PER_REPORT 256

/* A scan whose first so many rows have no toasted value is taken to have none. */
#define ROWS_TO_WATCH 64

AddressMap node_map = ADDRESS_MAP_INIT(node_map);

/* Returns a node's state, or NULL if it has none.  The next search for it is quick. */
ServedNode *
node_search(const PlanState *node)
{
	return (ServedNode *) address_map_promote(&node_map, node);
}

/* Moves the node's counts to the survey.  It reads no relation, and raises no error. */
void
node_report(ServedNode *served)
{
	SurveyCounts counts = {.scans = served->scans,
						   .copy_hits = served->pages.copy_hits,
						   .located_hits = served->pages.located_hits,
						   .misses = served->pages.misses,
						   .reads = served->pages.reads};
	ListCell *cell;

	if (served->is_sequential)
		survey_add_table(served->relation, served->refusal, &counts);
	else
		survey_add(served->relation, served->refusal, &counts);
	foreach (cell, served->other_indexes)
		survey_add(lfirst_oid(cell), served->refusal,
				   &(SurveyCounts){.scans = served->scans});
	served->scans = 0;
	served->pages = (PageCounts){0};
}

/* The plan may be gone by now. */
static void
on_query_end(void *argument)
{
	ServedNode *served = argument;

	address_map_remove(&node_map, &served->entry);
	if (served->visitor != NULL)
		node_report(served);
}

/* Makes the state of a node, which lasts as long as the query's memory. */
ServedNode *
node_register(ScanState *node, Placement placement, const char *refusal)
{
	MemoryContext memory = node->ps.state->es_query_cxt;
	ServedNode *served = MemoryContextAlloc(memory, sizeof(ServedNode));

	*served = (ServedNode){.node = node,
						   .placement = placement,
						   .refusal = refusal,
						   .is_sequential = IsA(node, SeqScanState),
						   .on_query_end = {.func = on_query_end, .arg = served}};
	address_map_add(&node_map, &served->entry, node);
	MemoryContextRegisterResetCallback(memory, &served->on_query_end);
	return served;
}

/*
 * Are the running query's rows being sent to a client?  A later FETCH from its portal may
 * have another of the server's receivers, but none of those has a slot to copy a row to.
 */
static bool
sends_to_client(const EState *estate)
{
	const QueryDesc *query = ActivePortal != NULL ? ActivePortal->queryDesc : NULL;

	return query != NULL && query->estate == estate &&
		   (query->dest->mydest == DestRemote ||
			query->dest->mydest == DestRemoteExecute);
}

/* See the field of this name in VisitorOptions. */
static bool
slot_is_only_read(const ServedNode *served, const TupleTableSlot *slot)
{
	const ScanState *node = served->node;
	SlotUse use = served->placement.slot_use;

	return slot != node->ss_ScanTupleSlot || node->ps.ps_ProjInfo != NULL ||
		   use == SLOT_IS_READ ||
		   (use == SLOT_IS_RESULT && sends_to_client(node->ps.state));
}

/*
 * Makes the visitor, which puts rows in "slot", and the stream.  The caller has set the
 * kind and the source in "options".  The current memory context is the query's.
 */
void
node_open(ServedNode *served, TupleTableSlot *slot, StreamOptions options)
{
	ScanState *node = served->node;

	pool_attach();
	options.visitor = visitor_open(
		(VisitorOptions){.kind = options.kind,
						 .node = node,
						 .slot = slot,
						 .counts = &served->pages,
						 .slot_is_only_read = slot_is_only_read(served, slot)});
	options.demand = served->placement.demand;
	options.is_shared = node->ps.plan->parallel_aware;
	served->stream = stream_open(options);
	served->visitor = options.visitor;
	if (OidIsValid(node->ss_currentRelation->rd_rel->reltoastrelid) &&
		slot == node->ss_ScanTupleSlot)
		served->rows_to_watch = ROWS_TO_WATCH;
}

/*
 * Releases all that the scan holds, as a stock rescan does.  Its relations may be closed.
 */
static void
on_rescan_or_end(Datum argument)
{
	void *state = DatumGetPointer(argument);
	ServedNode *served = state;

	served->has_begun = false;
	stream_reset(served->stream);
	visitor_stop(served->visitor);
	if (served->stop_source != NULL)
		served->stop_source(served);
}

/* Call this as an open node begins a scan, before it takes any pin. */
void
node_begin(ServedNode *served)
{
	RegisterExprContextCallback(served->node->ps.ps_ExprContext, on_rescan_or_end,
								PointerGetDatum(served));
	served->has_begun = true;
	if (unlikely(served->scans == SCANS_PER_REPORT))
		node_report(served);
	served->scans++;
}
