/*
 * plan_feed.c
 *		The values that some expressions of a plan node will have for its next rows.
 *
 * Each is followed down the plan for as long as it is a column that nodes pass on
 * unchanged.  The node at which that ends may have its next rows at hand.  Whether the
 * nodes between will drop a row cannot be known without running them.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "utils/memutils.h"

#include "ahead/internal.h"

/* Finding a key may not take much longer than a read would. */
#define MAX_REJECTED_ROWS 4096

/* After so many rows in vain, the feed has none for this many restarts. */
#define RESTS 16

ScanFeedOpener open_scan_feed;

typedef struct PlanFeed
{
	Feed feed;
	PlanState *node;
	Expr **expressions; /* by the feed's column; may be NULL */
	int ncolumns;
	const KeyShape *shape;

	PlanState *source;
	AttrNumber *source_columns; /* InvalidAttrNumber where the source has no such */
	Feed *rows;                 /* of the source, or NULL */
	MemoryContext rows_memory;
	List *kept_feeds;
	int rests_left;
} PlanFeed;

/* Returns the child from which a node has a variable, or NULL if it stores rows. */
static PlanState *
child_with(PlanState *node, const Var *variable)
{
	const AppendState *append =
		IsA(node, AppendState) ? castNode(AppendState, node) : NULL;

	switch (nodeTag(node))
	{
		case T_NestLoopState:
			return variable->varno == OUTER_VAR ? outerPlanState(node)
												: innerPlanState(node);
		case T_HashJoinState:
		case T_MergeJoinState:
		case T_ResultState:
		case T_LimitState:
		case T_LockRowsState:
		case T_MaterialState:
		case T_MemoizeState:
		case T_UniqueState:
		case T_ProjectSetState:
			return variable->varno == OUTER_VAR ? outerPlanState(node) : NULL;
		case T_AggState:
			/* Until it has its groups, it is on one of the rows that go into them. */
			return castNode(AggState, node)->table_filled ? NULL : outerPlanState(node);
		case T_SubqueryScanState:
			return castNode(SubqueryScanState, node)->subplan;
		default:
			return append != NULL && append->as_whichplan >= 0 &&
						   append->as_whichplan < append->as_nplans
					   ? append->appendplans[append->as_whichplan]
					   : NULL;
	}
}

static bool
may_drop_rows(const PlanState *node)
{
	return node->qual != NULL || IsA(node, LimitState) || IsA(node, NestLoopState) ||
		   IsA(node, HashJoinState) || IsA(node, MergeJoinState);
}

/*
 * Follows an expression of a node down to the last node that has it as a plain variable,
 * and returns that and the variable's number there, or NULL.  Sets "has_doubts" if a node
 * between the two may drop rows.
 */
PlanState *
trace_column(PlanState *node, const Expr *expression, AttrNumber *column,
			 bool *has_doubts)
{
	for (const PlanState *top = node; expression != NULL;)
	{
		const TargetEntry *entry;
		PlanState *child;

		while (IsA(expression, RelabelType))
			expression = ((const RelabelType *) expression)->arg;
		if (!IsA(expression, Var))
			break;
		*column = ((const Var *) expression)->varattno;
		child = child_with(node, (const Var *) expression);
		if (child == NULL)
			return innerPlanState(node) == NULL ? node : NULL;
		*has_doubts |= node != top && may_drop_rows(node);
		node = child;
		entry = get_tle_by_resno(node->plan->targetlist, *column);
		expression = entry != NULL ? entry->expr : NULL;
	}
	return NULL;
}

static PlanState *
source_of(PlanFeed *self, int column)
{
	return trace_column(self->node, self->expressions[column],
						&self->source_columns[column], &self->feed.has_doubts);
}

/* Under an Append the source changes.  Of several, the key's last column decides. */
static void
find_source(PlanFeed *self)
{
	PlanState *source = NULL;
	MemoryContext caller;

	for (int i = self->shape->ncolumns - 1; i >= 0 && source == NULL; i--)
		source = source_of(self, self->shape->columns[i] - 1);
	for (int i = 0; i < self->ncolumns; i++)
		if (source_of(self, i) != source)
			self->source_columns[i] = InvalidAttrNumber;
	if (source == self->source)
		return;

	self->rows = NULL;
	self->source = source;
	MemoryContextReset(self->rows_memory);
	caller = MemoryContextSwitchTo(self->rows_memory);
	if (source != NULL &&
		(self->rows = node_feed_open(source, &self->kept_feeds)) == NULL)
		self->rows = open_scan_feed(source);
	MemoryContextSwitchTo(caller);
}

static void
restart(Feed *feed)
{
	PlanFeed *self = (PlanFeed *) feed;

	self->rests_left -= self->rests_left > 0;
	find_source(self);
	if (self->rows != NULL)
		self->rows->restart(self->rows);
}

static bool
advance(Feed *feed)
{
	PlanFeed *self = (PlanFeed *) feed;
	Feed *rows = self->rows;

	for (int rejected = 0; rows != NULL && self->rests_left == 0 && rows->advance(rows);)
	{
		/* An aggregate's conditions are on what it has yet to compute. */
		if (IsA(self->source, AggState))
			rows->has_doubts = self->source->qual != NULL;
		else if (!conditions_may_hold(self->source->plan->qual, rows,
									  self->source->state))
		{
			self->rests_left = ++rejected == MAX_REJECTED_ROWS ? RESTS : 0;
			continue;
		}
		feed->has_doubts |= rows->has_doubts;
		return true;
	}
	return false;
}

static bool
column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	const PlanFeed *self = (PlanFeed *) feed;

	return number >= 1 && number <= self->ncolumns &&
		   self->source_columns[number - 1] != InvalidAttrNumber &&
		   self->rows->column(self->rows, self->source_columns[number - 1], value);
}

/* Returns a feed in the query's memory, which is current.  The arguments last as long. */
Feed *
plan_feed_open(PlanState *node, Expr **columns, int ncolumns, const KeyShape *shape)
{
	PlanFeed *self = palloc(sizeof(PlanFeed));

	*self = (PlanFeed){.feed = {.restart = restart, .advance = advance, .column = column},
					   .node = node,
					   .expressions = columns,
					   .ncolumns = ncolumns,
					   .shape = shape,
					   .source_columns = palloc0(sizeof(AttrNumber) * (Size) ncolumns),
					   .rows_memory = AllocSetContextCreate(CurrentMemoryContext,
															"buffers rows to come",
															ALLOCSET_SMALL_SIZES)};
	return &self->feed;
}

/* The same for the columns of a scan's table that a key has. */
Feed *
scan_columns_feed_open(ScanState *scan, const KeyShape *shape)
{
	int ncolumns = RelationGetNumberOfAttributes(scan->ss_currentRelation);
	Expr **columns = palloc0(sizeof(Expr *) * (Size) ncolumns);

	for (int i = 0; i < shape->ncolumns; i++)
		columns[shape->columns[i] - 1] =
			&makeVar(1, shape->columns[i], InvalidOid, -1, InvalidOid, 0)->xpr;
	return plan_feed_open(&scan->ps, columns, ncolumns, shape);
}
