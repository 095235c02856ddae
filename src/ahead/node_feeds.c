/*
 * node_feeds.c
 *		The rows that a Values Scan, a Function Scan or a hashed aggregate has at hand.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/nodeAgg.h"

#include "ahead/internal.h"
#include "compat/executor.h"

/* A store's read pointers cannot be freed, and each rescan of it takes us a new one. */
#define MAX_READ_POINTERS 256

static bool
slot_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	TupleTableSlot *slot = ((SlotFeed *) feed)->slot;

	if (TTS_EMPTY(slot) || number < 1 || number > slot->tts_tupleDescriptor->natts)
		return false;
	value->value = slot_getattr(slot, number, &value->isnull);
	return true;
}

SlotFeed
slot_feed(TupleTableSlot *slot)
{
	return (SlotFeed){.feed.column = slot_column, .slot = slot};
}

/* A slot that holds no reference to its descriptor, and so need not be dropped. */
static SlotFeed
minimal_tuple_feed(TupleDesc columns)
{
	return slot_feed(
		MakeSingleTupleTableSlot(CreateTupleDescCopy(columns), &TTSOpsMinimalTuple));
}

typedef struct ValuesFeed
{
	Feed feed;
	const ValuesScanState *node;
	int row;
} ValuesFeed;

static void
values_restart(Feed *feed)
{
	((ValuesFeed *) feed)->row = ((ValuesFeed *) feed)->node->curr_idx;
}

static bool
values_advance(Feed *feed)
{
	ValuesFeed *self = (ValuesFeed *) feed;

	if (self->row + 1 >= self->node->array_len)
		return false;
	self->row++;
	return true;
}

static bool
values_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	const ValuesFeed *self = (ValuesFeed *) feed;
	const List *row = self->node->exprlists[self->row];

	return number >= 1 && number <= list_length(row) &&
		   value_at_hand(list_nth(row, number - 1), NULL, self->node->ss.ps.state, value);
}

/* Each function of the node has put all its rows in a store, where we have a pointer. */
typedef struct FunctionRows
{
	SlotFeed row;
	int pointer;
} FunctionRows;

typedef struct FunctionFeed
{
	Feed feed;
	FunctionScanState *node;
	bool has_pointers; /* false after a rescan, which may free the stores */
	FunctionRows functions[FLEXIBLE_ARRAY_MEMBER];
} FunctionFeed;

static void
forget_pointers(Datum argument)
{
	void *state = DatumGetPointer(argument);
	FunctionFeed *self = state;

	self->has_pointers = false;
}

static void
function_restart(Feed *feed)
{
	FunctionFeed *self = (FunctionFeed *) feed;
	FunctionScanState *node = self->node;

	for (int i = 0; i < node->nfuncs; i++)
		if (node->funcstates[i].tstore == NULL ||
			(!self->has_pointers && self->functions[i].pointer > MAX_READ_POINTERS))
			return;
	for (int i = 0; i < node->nfuncs; i++)
	{
		Tuplestorestate *store = node->funcstates[i].tstore;

		if (!self->has_pointers)
			self->functions[i].pointer = tuplestore_alloc_read_pointer(store, 0);
		tuplestore_copy_read_pointer(store, 0, self->functions[i].pointer);
	}
	if (!self->has_pointers)
		RegisterExprContextCallback(node->ss.ps.ps_ExprContext, forget_pointers,
									PointerGetDatum(self));
	self->has_pointers = true;
}

static bool
function_advance(Feed *feed)
{
	FunctionFeed *self = (FunctionFeed *) feed;
	bool has_row = false;

	for (int i = 0; i < self->node->nfuncs && self->has_pointers; i++)
	{
		Tuplestorestate *store = self->node->funcstates[i].tstore;
		TupleTableSlot *slot = self->functions[i].row.slot;
		MemoryContext caller = MemoryContextSwitchTo(slot->tts_mcxt);

		tuplestore_select_read_pointer(store, self->functions[i].pointer);
		has_row |= tuplestore_gettupleslot(store, true, false, slot);
		tuplestore_select_read_pointer(store, 0);
		MemoryContextSwitchTo(caller);
	}
	return has_row;
}

static bool
function_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	FunctionFeed *self = (FunctionFeed *) feed;

	for (int i = 0; i < self->node->nfuncs; i++)
	{
		if (number <= self->node->funcstates[i].colcount)
			return slot_column(&self->functions[i].row.feed, number, value);
		number = (AttrNumber) (number - self->node->funcstates[i].colcount);
	}
	return false;
}

/* It is in the query's memory, where the node's callback will find it. */
static Feed *
function_feed_open(FunctionScanState *node, List **kept)
{
	MemoryContext caller;
	FunctionFeed *self;
	ListCell *cell;

	foreach (cell, *kept)
		if ((self = lfirst(cell))->node == node)
			return &self->feed;

	caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	self = palloc0(offsetof(FunctionFeed, functions) +
				   sizeof(FunctionRows) * (Size) node->nfuncs);
	*kept = lappend(*kept, self);
	self->feed = (Feed){.restart = function_restart,
						.advance = function_advance,
						.column = function_column};
	self->node = node;
	for (int i = 0; i < node->nfuncs; i++)
		self->functions[i].row = minimal_tuple_feed(node->funcstates[i].tupdesc);
	MemoryContextSwitchTo(caller);
	return &self->feed;
}

/* The table may be emptied and filled again under our iterator, but never shrinks. */
typedef struct GroupsFeed
{
	Feed feed;
	AggState *node;
	TupleHashIterator iterator;
	SlotFeed row;
} GroupsFeed;

static void
groups_restart(Feed *feed)
{
	GroupsFeed *self = (GroupsFeed *) feed;

	self->iterator = self->node->table_filled ? self->node->perhash->hashiter
											  : (TupleHashIterator){.done = true};
}

static bool
groups_advance(Feed *feed)
{
	GroupsFeed *self = (GroupsFeed *) feed;
	TupleHashEntry group =
		self->node->table_filled
			? ScanTupleHashTable(self->node->perhash->hashtable, &self->iterator)
			: NULL;

	if (group != NULL)
		ExecStoreMinimalTuple(group->firstTuple, self->row.slot, false);
	return group != NULL;
}

static bool
groups_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	GroupsFeed *self = (GroupsFeed *) feed;
	const AggStatePerHashData *hash = self->node->perhash;

	for (int i = 0; i < hash->numhashGrpCols; i++)
		if (hash->hashGrpColIdxInput[i] == number)
			return slot_column(&self->row.feed, (AttrNumber) (i + 1), value);
	return false;
}

/*
 * Returns the feed of a node's variables, or NULL if it is none of these kinds.  Those
 * that cannot be freed are noted in "kept", and given again.
 */
Feed *
node_feed_open(PlanState *node, List **kept)
{
	if (IsA(node, ValuesScanState))
	{
		ValuesFeed *self = palloc(sizeof(ValuesFeed));

		*self = (ValuesFeed){.feed = {.restart = values_restart,
									  .advance = values_advance,
									  .column = values_column},
							 .node = castNode(ValuesScanState, node)};
		return &self->feed;
	}
	if (IsA(node, AggState) && castNode(AggState, node)->aggstrategy == AGG_HASHED &&
		castNode(AggState, node)->num_hashes == 1)
	{
		GroupsFeed *self = palloc(sizeof(GroupsFeed));

		*self = (GroupsFeed){.feed = {.restart = groups_restart,
									  .advance = groups_advance,
									  .column = groups_column},
							 .node = castNode(AggState, node)};
		self->row =
			minimal_tuple_feed(self->node->perhash->hashslot->tts_tupleDescriptor);
		return &self->feed;
	}
	return IsA(node, FunctionScanState)
			   ? function_feed_open(castNode(FunctionScanState, node), kept)
			   : NULL;
}
