/*
 * writes.c
 *		Supplies the keys of the rows that an INSERT, UPDATE or MERGE is about to index.
 *
 * We stand between a ModifyTable node and its subplan, and so see each row on its way up,
 * and what has become of the one before.  Nothing is taken from the subplan early.  Its
 * later rows come from a plan feed, where their columns pass through unchanged.
 *
 * The server opens a table's indexes for its first row, so this begins with the second.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"

#include "ahead/internal.h"
#include "base/address_map.h"

/* Each row is shown to this many partitions at most. */
#define MAX_TARGETS 64

typedef struct IndexTarget
{
	Lookahead *lookahead; /* NULL if the index is not helped */
	KeyShape shape;       /* has no columns unless the index is a plain B-tree */
	Feed *row;            /* has the key of the row on its way up */
	bool is_arbiter;      /* of ON CONFLICT, which fetches the row that it finds there */
} IndexTarget;

/* A table that is written.  As a feed, it has the row on its way up, in its columns. */
typedef struct Target
{
	Feed feed;
	SlotFeed row;
	SlotFeed old_row; /* of the scan that finds the rows to update */
	int ncolumns;
	AttrNumber *from_subplan; /* for each column; InvalidAttrNumber if it is not there */
	List *bounds;
	int nindexes;
	IndexTarget indexes[FLEXIBLE_ARRAY_MEMBER];
} Target;

typedef struct Writer
{
	AddressEntry entry; /* under the subplan's address; it must come first */
	ModifyTableState *node;
	ExecProcNodeMtd next_row; /* the subplan's own function */
	TupleTableSlot *row;      /* that is being written, or NULL */
	ReadTimer timer;
	bool notes_rows;  /* for the checks of foreign keys */
	Target **targets; /* NULL until reads are slow */
	MemoryContextCallback on_query_end;
} Writer;

static AddressMap writers = ADDRESS_MAP_INIT(writers);

/* Notes which of the subplan's columns the expressions of a MERGE's action are. */
static void
map_action(const MergeAction *action, AttrNumber *from_subplan, int ncolumns)
{
	ListCell *cell;

	foreach (cell, action->targetList)
	{
		const Expr *value = lfirst_node(TargetEntry, cell)->expr;
		int position = foreach_current_index(cell);
		int column = action->commandType == CMD_UPDATE &&
							 position < list_length(action->updateColnos)
						 ? list_nth_int(action->updateColnos, position)
						 : position + 1;

		while (IsA(value, RelabelType))
			value = ((const RelabelType *) value)->arg;
		if (column <= ncolumns && IsA(value, Var) &&
			((const Var *) value)->varno == INNER_VAR)
			from_subplan[column - 1] = ((const Var *) value)->varattno;
	}
}

/* The plan's lists also cover the tables that were pruned as the executor started. */
static List *
list_of_first_table(const ModifyTableState *node, const List *lists)
{
	const ModifyTable *plan = castNode(ModifyTable, node->ps.plan);
	ListCell *table;
	ListCell *list;

	forboth(table, plan->resultRelations, list, lists)
	{
		if ((Index) lfirst_int(table) == node->resultRelInfo->ri_RangeTableIndex)
			return lfirst(list);
	}
	return NIL;
}

/*
 * Returns for each column of a table the subplan's column that has its new value, if any.
 * "named" is the table in whose columns the plan speaks.  A MERGE inserts into the root,
 * whose columns may be in another order than those of the child that it updates.
 */
static AttrNumber *
map_columns(const ModifyTableState *node, Relation named, Relation table)
{
	const ModifyTable *plan = castNode(ModifyTable, node->ps.plan);
	TupleDesc columns = RelationGetDescr(table);
	int ncolumns = RelationGetNumberOfAttributes(named);
	AttrNumber *of_named = palloc0(sizeof(AttrNumber) * (Size) ncolumns);
	AttrNumber *of_table = palloc0(sizeof(AttrNumber) * (Size) columns->natts);
	ListCell *cell;

	if (plan->operation == CMD_INSERT)
		for (int i = 0; i < ncolumns; i++)
			of_named[i] = (AttrNumber) (i + 1);
	else if (plan->operation == CMD_UPDATE)
		foreach (cell, list_of_first_table(node, plan->updateColnosLists))
			of_named[lfirst_int(cell) - 1] =
				(AttrNumber) (foreach_current_index(cell) + 1);
	else
		foreach (cell, list_of_first_table(node, plan->mergeActionLists))
			if (named == (lfirst_node(MergeAction, cell)->commandType == CMD_INSERT
							  ? node->rootResultRelInfo->ri_RelationDesc
							  : table))
				map_action(lfirst(cell), of_named, ncolumns);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		int number = named == table
						 ? i + 1
						 : get_attnum(RelationGetRelid(named), NameStr(column->attname));
		AttrNumber found = number > 0 ? of_named[number - 1] : InvalidAttrNumber;

		/* A generated column is a NULL in the subplan. */
		if (!column->attisdropped && !column->attgenerated)
			of_table[i] = found;
	}
	return of_table;
}

static bool
target_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	Target *target = (Target *) feed;

	return number >= 1 && number <= target->ncolumns &&
		   target->row.feed.column(&target->row.feed, target->from_subplan[number - 1],
								   value);
}

/* Returns the feed of the subplan's later rows, in the table's columns. */
static Feed *
open_feed(PlanState *subplan, const Target *target, const KeyShape *shape)
{
	Expr **columns = palloc0(sizeof(Expr *) * (Size) target->ncolumns);

	for (int i = 0; i < target->ncolumns; i++)
		if (target->from_subplan[i] != InvalidAttrNumber)
			columns[i] = list_nth_node(TargetEntry, subplan->plan->targetlist,
									   target->from_subplan[i] - 1)
							 ->expr;
	return plan_feed_open(subplan, columns, target->ncolumns, shape);
}

/*
 * Returns the scan that finds the rows to update, or NULL.  Their old versions have the
 * keys that do not change, which need new entries too unless the update is HOT.
 */
static ScanState *
scan_of_old_rows(const ModifyTableState *node, const ResultRelInfo *result)
{
	PlanState *subplan = outerPlanState(node);
	bool has_doubts = false;
	AttrNumber column;
	PlanState *scan =
		node->operation == CMD_UPDATE
			? trace_column(subplan,
						   list_nth_node(TargetEntry, subplan->plan->targetlist,
										 result->ri_RowIdAttNo - 1)
							   ->expr,
						   &column, &has_doubts)
			: NULL;

	return scan != NULL &&
				   (IsA(scan, SeqScanState) || IsA(scan, IndexScanState) ||
					IsA(scan, BitmapHeapScanState)) &&
				   ((ScanState *) scan)->ss_currentRelation == result->ri_RelationDesc
			   ? (ScanState *) scan
			   : NULL;
}

/*
 * Cuts an index's key to the columns that one feed has, and returns that feed, or NULL.
 * "scan" is from scan_of_old_rows().
 */
static Feed *
choose_feed(PlanState *subplan, ScanState *scan, Target *target, IndexTarget *index)
{
	KeyShape *shape = &index->shape;
	bool is_new = target->from_subplan[shape->columns[0] - 1] != InvalidAttrNumber;
	int count = 1;

	while (count < shape->ncolumns && (target->from_subplan[shape->columns[count] - 1] !=
									   InvalidAttrNumber) == is_new)
		count++;
	shape->ncolumns = shape->nequal = count;
	index->row = is_new ? &target->feed : &target->old_row.feed;
	if (is_new)
		return open_feed(subplan, target, shape);
	return scan != NULL ? scan_columns_feed_open(scan, shape) : NULL;
}

static Target *
open_target(const Writer *writer, const ResultRelInfo *result, Relation named)
{
	const ModifyTable *plan = castNode(ModifyTable, writer->node->ps.plan);
	Relation table = result->ri_RelationDesc;
	Target *target = palloc0(offsetof(Target, indexes) +
							 sizeof(IndexTarget) * (Size) result->ri_NumIndices);
	ScanState *scan = scan_of_old_rows(writer->node, result);

	target->old_row = slot_feed(scan != NULL ? scan->ss_ScanTupleSlot : NULL);
	target->feed.column = target_column;
	target->ncolumns = RelationGetNumberOfAttributes(table);
	target->from_subplan = map_columns(writer->node, named, table);
	target->bounds = named != table ? partition_bounds(table) : NIL;
	target->nindexes = result->ri_NumIndices;
	for (int i = 0; i < target->nindexes; i++)
	{
		Relation index = result->ri_IndexRelationDescs[i];
		IndexTarget *ours = &target->indexes[i];
		Feed *feed;

		inserts_watch(index);
		if (!index_is_plain_btree(index))
			continue;
		ours->shape = shape_of_entries(index);
		if ((feed = choose_feed(outerPlanState(writer->node), scan, target, ours)) ==
			NULL)
			continue;
		ours->is_arbiter = plan->onConflictAction != ONCONFLICT_NONE &&
						   index->rd_index->indisunique &&
						   (result->ri_onConflictArbiterIndexes == NIL ||
							list_member_oid(result->ri_onConflictArbiterIndexes,
											RelationGetRelid(index)));
		ours->lookahead = lookahead_open(
			index, table, &ours->shape,
			(LookaheadOptions){.feed = feed,
							   .is_sure = plan->operation == CMD_INSERT &&
										  innerPlan(outerPlan(plan)) == NULL &&
										  !IsA(outerPlan(plan), Limit) &&
										  (plan->onConflictAction == ONCONFLICT_NONE ||
										   ours->is_arbiter),
							   .is_routed = named != table,
							   .wants_one_row = true});
	}
	return target;
}

/* Tells a table's indexes of the row, if it is that table's. */
static void
step_target(Target *target, TupleTableSlot *row)
{
	NullableDatum key[INDEX_MAX_KEYS];
	bool all_are_known = true;

	target->row = slot_feed(row);
	if (!conditions_may_hold(target->bounds, &target->feed, NULL))
		return;
	for (IndexTarget *index = target->indexes; index < target->indexes + target->nindexes;
		 index++)
		if (index->lookahead != NULL && key_of_row(index->row, &index->shape, key))
			all_are_known &= lookahead_step(index->lookahead, key, index->is_arbiter);
		else if (index->shape.ncolumns > 0)
			all_are_known = false;
	row_is_advised = all_are_known;
}

/* Returns the n-th table written by the node, or NULL, and what the plan calls it. */
static const ResultRelInfo *
nth_result(const ModifyTableState *node, int n, Relation *named)
{
	const List *partitions = node->ps.state->es_tuple_routing_result_relations;

	*named = node->rootResultRelInfo->ri_RelationDesc;
	if ((*named)->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
		node->operation != CMD_UPDATE)
		return n < list_length(partitions) ? list_nth(partitions, n) : NULL;
	*named = node->resultRelInfo->ri_RelationDesc;
	return n == 0 && node->mt_nrels == 1 ? node->resultRelInfo : NULL;
}

/* "row" is NULL after the last, when what is learnt serves only later statements. */
static pg_noinline void
read_ahead(Writer *writer, TupleTableSlot *row)
{
	ModifyTableState *node = writer->node;
	MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
	const ResultRelInfo *result;
	Relation named;

	row_is_advised = false;
	for (int n = 0; n < MAX_TARGETS && (result = nth_result(node, n, &named)) != NULL;
		 n++)
	{
		/* The list of partitions is that of all the statement's nodes. */
		if (result->ri_NumIndices == 0 ||
			result->ri_RelationDesc->rd_tableam != GetHeapamTableAmRoutine() ||
			(result != node->resultRelInfo &&
			 result->ri_RootResultRelInfo != node->rootResultRelInfo))
			continue;
		if (row == NULL)
		{
			for (int i = 0; i < result->ri_NumIndices; i++)
				inserts_watch(result->ri_IndexRelationDescs[i]);
			continue;
		}
		if (writer->targets == NULL)
			writer->targets = palloc0(sizeof(Target *) * MAX_TARGETS);
		if (writer->targets[n] == NULL)
			writer->targets[n] = open_target(writer, result, named);
		step_target(writer->targets[n], row);
	}
	MemoryContextSwitchTo(caller);
}

/* Notes where the last row has been put, or from where it has been deleted. */
static pg_noinline void
note_written_row(const Writer *writer)
{
	const ModifyTableState *node = writer->node;
	const ResultRelInfo *result = node->resultRelInfo;
	const TupleTableSlot *stored = result->ri_newTupleSlot;
	Oid table = RelationGetRelid(result->ri_RelationDesc);
	Datum row_id;
	bool is_null;

	if (node->operation == CMD_INSERT)
	{
		if (stored == NULL || TTS_EMPTY(stored))
			stored = writer->row;
		written_rows_add(stored->tts_tableOid, stored->tts_tid, CMD_INSERT);
		return;
	}
	if (AttributeNumberIsValid(node->mt_resultOidAttno))
		table = DatumGetObjectId(
			slot_getattr(writer->row, node->mt_resultOidAttno, &is_null));
	row_id = slot_getattr(writer->row, result->ri_RowIdAttNo, &is_null);
	if (!is_null)
		written_rows_add(table, *(ItemPointer) DatumGetPointer(row_id), CMD_DELETE);
}

static TupleTableSlot *
pass_row(PlanState *subplan)
{
	Writer *writer = (Writer *) address_map_find(&writers, subplan);
	TupleTableSlot *row;

	if (writer->row != NULL)
		read_timer_stop(&writer->timer);
	if (writer->row != NULL && writer->notes_rows &&
		writer->node->operation == CMD_INSERT)
		note_written_row(writer);
	row = writer->next_row(subplan);
	writer->row = TupIsNull(row) ? NULL : row;
	if (writer->node->operation == CMD_DELETE)
	{
		if (writer->row != NULL)
			note_written_row(writer);
	}
	else if (reads_are_slow())
		read_ahead(writer, writer->row);
	if (writer->row != NULL)
		read_timer_start(&writer->timer);
	return row;
}

static void
on_query_end(void *argument)
{
	Writer *writer = argument;

	address_map_remove(&writers, &writer->entry);
	row_is_advised = false;
}

/* Call this at executor start, once the node's subplan has its final function. */
void
writes_watch(ModifyTableState *node)
{
	Relation table = node->rootResultRelInfo->ri_RelationDesc;
	PlanState *subplan = outerPlanState(node);
	MemoryContext memory = node->ps.state->es_query_cxt;
	bool notes_rows =
		has_foreign_key_triggers(table, node->operation) &&
		(node->operation == CMD_INSERT ||
		 node->resultRelInfo->ri_RelationDesc->rd_rel->relkind == RELKIND_RELATION);
	Writer *writer;

	if (!notes_rows && (node->operation == CMD_DELETE ||
						!(table->rd_rel->relhasindex ||
						  table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)))
		return;
	if (notes_rows)
		written_rows_make_room();
	writer = MemoryContextAlloc(memory, sizeof(Writer));
	*writer = (Writer){.node = node,
					   .next_row = subplan->ExecProcNodeReal,
					   .notes_rows = notes_rows,
					   .on_query_end = {.func = on_query_end, .arg = writer}};
	address_map_add(&writers, &writer->entry, subplan);
	MemoryContextRegisterResetCallback(memory, &writer->on_query_end);
	ExecSetExecProcNode(subplan, pass_row);
}
