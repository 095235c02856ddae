/*
 * scan_keys.c
 *		Supplies the keys of an index scan's later searches.
 *
 * They are the parameters that a nested loop or a subquery's caller will set for its next
 * rows, or the later elements of a key's array, or those of a foreign key's next checks.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "executor/read_ahead.h"

/* A scan that runs a list in one call tries for itself if so many reads are slow. */
#define LONG_LIST 128

/* A list, as the feed of one column. */
typedef struct ListFeed
{
	Feed feed;
	AttrNumber column;
	BtreeList list;
	int position;
	ArrayIterator unsorted; /* if not NULL, it takes the place of "list" */
	NullableDatum value;
} ListFeed;

typedef struct ScanKeys
{
	Relation index;
	KeyShape shape; /* see feed_column() */
	const ScanKeyData *keys[INDEX_MAX_KEYS];
	const Expr *arguments[INDEX_MAX_KEYS];
	int list_column;      /* the key's column that has an array, or negative */
	Lookahead *lookahead; /* NULL if no keys are known */
	ListFeed list;
} ScanKeys;

/* The node that sets a parameter, and what is known of it on the way down the plan. */
typedef struct Provider
{
	int parameter;
	const PlanState *wanted; /* if not NULL, the search is for this node instead */
	int64 limit;             /* as in LookaheadOptions */
	bool is_in_subplan;
	PlanState *node;
	Expr *value;
} Provider;

/* The key of a column that says where a search begins, or -1. */
static int
find_key(const IndexSearches *searches, int column, bool *is_equal)
{
	bool is_descending = (searches->index->rd_indoption[column] & INDOPTION_DESC) != 0;
	int found = -1;

	for (int i = 0; i < searches->nkeys; i++)
	{
		const ScanKeyData *key = &searches->keys[i];

		if (key->sk_attno != column + 1 ||
			(key->sk_flags & (SK_ROW_HEADER | SK_SEARCHNULL | SK_SEARCHNOTNULL)))
			continue;
		*is_equal = key->sk_strategy == BTEqualStrategyNumber;
		if (*is_equal)
			return i;
		if (!(key->sk_flags & SK_SEARCHARRAY) &&
			(key->sk_strategy > BTEqualStrategyNumber) ==
				(is_descending == searches->is_backward))
			found = i;
	}
	return found;
}

/*
 * Returns the number under which a feed has a key's next column.  That is the table's, if
 * the key can stand for it in a partition's bounds: a name cannot for a text.  Otherwise,
 * or if the index has the column twice, it is one past the table's.
 */
static AttrNumber
feed_column(const KeyShape *shape, Relation index, TupleDesc table)
{
	int next = shape->ncolumns;
	AttrNumber number = index->rd_index->indkey.values[next];
	bool is_tables =
		number > 0 && (TupleDescAttr(table, number - 1)->attbyval
						   ? get_typbyval(shape->types[next])
						   : shape->types[next] == index->rd_opcintype[next]);

	for (int i = 0; i < next; i++)
		is_tables &= shape->columns[i] != number;
	return is_tables ? number : (AttrNumber) (table->natts + next + 1);
}

static void
describe_keys(ScanKeys *self, const IndexSearches *searches, Relation table)
{
	Relation index = searches->index;
	KeyShape *shape = &self->shape;
	bool is_equal = true;

	self->index = index;
	self->list_column = -1;
	*shape = (KeyShape){.from_end = searches->is_backward};
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index) && is_equal &&
					index->rd_rel->relam == BTREE_AM_OID;
		 i++)
	{
		int found = find_key(searches, i, &is_equal);
		const ScanKeyData *key = found >= 0 ? &searches->keys[found] : NULL;
		Node *condition;

		if (key == NULL || ((key->sk_flags & SK_SEARCHARRAY) && self->list_column >= 0))
			break;
		if (key->sk_flags & SK_SEARCHARRAY)
			self->list_column = i;
		condition = list_nth(searches->conditions, found);
		self->keys[i] = key;
		self->arguments[i] =
			IsA(condition, OpExpr) ? lsecond(castNode(OpExpr, condition)->args) : NULL;
		shape->types[i] =
			OidIsValid(key->sk_subtype) ? key->sk_subtype : index->rd_opcintype[i];
		shape->columns[i] = feed_column(shape, index, RelationGetDescr(table));
		shape->ncolumns++;
		shape->nequal += is_equal;
	}
}

static void
present_key(const ScanKeys *self, NullableDatum *key)
{
	for (int i = 0; i < self->shape.ncolumns; i++)
		key[i] = (NullableDatum){self->keys[i]->sk_argument,
								 (self->keys[i]->sk_flags & SK_ISNULL) != 0};
}

static bool
find_provider(PlanState *node, void *argument)
{
	Provider *provider = argument;
	Provider above = *provider;
	ListCell *cell;
	ListCell *value;

	if (IsA(node, LimitState) && !castNode(LimitState, node)->noCount)
		provider->limit = Max(Min(castNode(LimitState, node)->count, INT_MAX) +
								  Min(castNode(LimitState, node)->offset, INT_MAX),
							  1);
	else if (IsA(node, SortState) || IsA(node, AggState) || IsA(node, HashState))
		provider->limit = 0;
	provider->is_in_subplan |= list_member_ptr(node->state->es_subplanstates, node);
	provider->node = node;

	foreach (cell,
			 IsA(node, NestLoopState) ? castNode(NestLoop, node->plan)->nestParams : NIL)
		if (lfirst_node(NestLoopParam, cell)->paramno == provider->parameter)
			provider->value = &lfirst_node(NestLoopParam, cell)->paramval->xpr;
	foreach (cell, node->subPlan)
	{
		const SubPlan *subplan = lfirst_node(SubPlanState, cell)->subplan;
		ListCell *id;

		forboth(id, subplan->parParam, value, subplan->args)
		{
			if (lfirst_int(id) == provider->parameter)
				provider->value = lfirst(value);
		}
	}
	if (provider->value != NULL || node == provider->wanted ||
		planstate_tree_walker(node, find_provider, provider))
		return true;
	*provider = above;
	return false;
}

/* Returns the rows after which a LIMIT is likely to stop a scan, or 0. */
int64
limit_above(const ServedNode *served)
{
	Provider found = {.parameter = -1, .wanted = &served->node->ps};

	find_provider(served->root, &found);
	return found.limit;
}

/* Opens the Lookahead for parameters.  It follows those set by the last one's node. */
static void
supply_parameters(ScanKeys *self, const ServedNode *served)
{
	Relation table = served->node->ss_currentRelation;
	int ncolumns = RelationGetNumberOfAttributes(table) + INDEX_MAX_KEYS;
	Provider chosen = {0};
	Expr **columns = NULL;

	for (int i = self->shape.ncolumns - 1; i >= 0; i--)
	{
		const Expr *argument = self->arguments[i];
		Provider provider = {0};

		while (argument != NULL && IsA(argument, RelabelType))
			argument = ((const RelabelType *) argument)->arg;
		if (argument == NULL || !IsA(argument, Param) ||
			((const Param *) argument)->paramkind != PARAM_EXEC)
			continue;
		provider.parameter = ((const Param *) argument)->paramid;
		if (!find_provider(served->root, &provider) ||
			(columns != NULL && provider.node != chosen.node))
			continue;
		if (columns == NULL)
			columns = palloc0(sizeof(Expr *) * (Size) ncolumns);
		chosen = provider;
		columns[self->shape.columns[i] - 1] = provider.value;
	}
	if (columns != NULL)
		self->lookahead = lookahead_open(
			self->index, table, &self->shape,
			(LookaheadOptions){
				.feed = plan_feed_open(chosen.node, columns, ncolumns, &self->shape),
				.is_sure = !chosen.is_in_subplan && IsA(chosen.node, NestLoopState) &&
						   castNode(NestLoopState, chosen.node) == served->placement.loop,
				.is_routed = true,
				.wants_one_row = served->placement.demand == 1,
				.limit = chosen.limit});
}

static void
list_restart(Feed *feed)
{
	((ListFeed *) feed)->position = ((ListFeed *) feed)->list.current;
}

static bool
list_advance(Feed *feed)
{
	ListFeed *self = (ListFeed *) feed;
	int next = self->position + self->list.step;

	if (self->unsorted != NULL)
		return array_iterate(self->unsorted, &self->value.value, &self->value.isnull);
	if (next < 0 || next >= self->list.count)
		return false;
	self->position = next;
	self->value = (NullableDatum){.value = self->list.elements[next]};
	return true;
}

static bool
list_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	*value = ((ListFeed *) feed)->value;
	return number == ((ListFeed *) feed)->column;
}

/* Returns a scan's state for an index, or NULL if it has another for its first. */
static ScanKeys *
scan_keys_of(ServedNode *served, const IndexSearches *searches)
{
	Relation table = served->node->ss_currentRelation;
	MemoryContext caller;
	ScanKeys *self;

	if (served->keys != NULL)
		return served->keys->index == searches->index ? served->keys : NULL;
	caller = MemoryContextSwitchTo(served->node->ps.state->es_query_cxt);
	self = palloc0(sizeof(ScanKeys));
	describe_keys(self, searches, table);
	if (self->list_column < 0)
		supply_parameters(self, served);
	else
	{
		self->list.feed = (Feed){
			.restart = list_restart, .advance = list_advance, .column = list_column};
		self->list.column = self->shape.columns[self->list_column];
		self->lookahead = lookahead_open(
			self->index, table, &self->shape,
			(LookaheadOptions){.feed = &self->list.feed,
							   .is_sure = true,
							   .is_routed = true,
							   .limit =
								   searches->fetches_rows ? limit_above(served) : 0});
	}
	MemoryContextSwitchTo(caller);
	return served->keys = self;
}

/* Call this as a scan begins, with its keys evaluated. */
void
read_ahead_of_search(ServedNode *served, const IndexSearches *searches)
{
	ScanKeys *self = scan_keys_of(served, searches);
	NullableDatum key[INDEX_MAX_KEYS];

	if (self == NULL || self->list_column >= 0 || self->shape.ncolumns == 0)
		return;
	present_key(self, key);
	if (self->lookahead != NULL)
		lookahead_step(self->lookahead, key, searches->fetches_rows);

	/* The server has this flag for nothing else. */
	else if (InNoForceRLSOperation())
		foreign_key_check_begins(self->index, served->node->ss_currentRelation,
								 &self->shape, key);
}

/* Call this as a scan comes to an element of its array, or soon after. */
void
read_ahead_in_list(ServedNode *served, const IndexSearches *searches, BtreeList list)
{
	ScanKeys *self = scan_keys_of(served, searches);
	NullableDatum key[INDEX_MAX_KEYS];

	if (self == NULL || self->list_column < 0 || self->lookahead == NULL ||
		list.current < 0 || list.current >= list.count)
		return;
	self->list.list = list;
	present_key(self, key);
	key[self->list_column].value = list.elements[list.current];
	lookahead_step(self->lookahead, key, searches->fetches_rows);

	/* This scan's feed may ask for more keys after a rescan has freed them. */
	self->list.list.count = 0;
}

/* Call this before the server searches for all elements of an array in one call. */
void
read_ahead_whole_list(ServedNode *served, const IndexSearches *searches)
{
	NullableDatum key[INDEX_MAX_KEYS];
	const ScanKeyData *list = NULL;
	ArrayType *array;
	ScanKeys *self;

	for (int i = 0; i < searches->nkeys; i++)
		if ((searches->keys[i].sk_flags & (SK_SEARCHARRAY | SK_ISNULL)) == SK_SEARCHARRAY)
			list = &searches->keys[i];
	if (list == NULL || VARATT_IS_EXTENDED(DatumGetPointer(list->sk_argument)))
		return;
	array = DatumGetArrayTypeP(list->sk_argument);
	if (!reads_are_slow() && ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) < LONG_LIST)
		return;
	self = scan_keys_of(served, searches);
	if (self == NULL || self->list_column < 0 || self->lookahead == NULL ||
		self->keys[self->list_column] != list)
		return;

	self->list.unsorted = array_create_iterator(array, 0, NULL);
	present_key(self, key);
	if (list_advance(&self->list.feed))
	{
		key[self->list_column] = self->list.value;
		lookahead_run(self->lookahead, key);
	}
	array_free_iterator(self->list.unsorted);
	self->list.unsorted = NULL;
}

/* Returns the Lookahead of a scan's searches, or NULL. */
Lookahead *
lookahead_of(const ServedNode *served)
{
	return served->keys != NULL ? served->keys->lookahead : NULL;
}
