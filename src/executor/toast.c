/*
 * toast.c
 *		Supplies the keys of the toasted values in a scan's next rows.
 *
 * The nodes above may or may not fetch such a value, and nothing tells us.  So a column
 * is read ahead only once one of its values has been found in the server's buffers after
 * its row's turn.  The TOAST table is locked only for a moment, and only if it is free.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "catalog/pg_type.h"

#include "executor/read_ahead.h"

#define MAX_COLUMNS 8

/* A scan that has had one toasted value is watched for so many rows more. */
#define ROWS_AFTER_VALUE 4096

/* As a feed, it has the values' OIDs for its one column. */
typedef struct ToastColumn
{
	Feed feed;
	Feed *rows;
	KeyShape shape; /* names the table's column */
	Oid value;      /* of the feed's row */
	Oid last_value; /* that the scan has passed */
	bool is_fetched;
	Lookahead *lookahead; /* may be NULL */
} ToastColumn;

typedef struct ToastWatch
{
	ReadTimer timer;
	TimestampTz statement; /* in which the timer was started */
	int ncolumns;
	ToastColumn *columns[MAX_COLUMNS];
} ToastWatch;

/* Returns the OID of a row's value in the TOAST table, if it is there. */
static Oid
toasted_value(Feed *row, AttrNumber number)
{
	struct varatt_external pointer;
	NullableDatum value;

	if (!row->column(row, number, &value) || value.isnull ||
		!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value.value)))
		return InvalidOid;
	VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value.value));
	return pointer.va_valueid;
}

static void
restart(Feed *feed)
{
	Feed *rows = ((ToastColumn *) feed)->rows;

	rows->restart(rows);
}

static bool
advance(Feed *feed)
{
	ToastColumn *self = (ToastColumn *) feed;

	for (int tries = 0; tries < ROWS_AFTER_VALUE && self->rows->advance(self->rows);
		 tries++)
		if (OidIsValid(self->value = toasted_value(self->rows, self->shape.columns[0])))
			return true;
	return false;
}

static bool
column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	*value = (NullableDatum){.value = ObjectIdGetDatum(((ToastColumn *) feed)->value)};
	return true;
}

/* Returns NULL if there is no room for another column. */
static ToastColumn *
find_column(ServedNode *served, AttrNumber number, Relation index, Relation table)
{
	ToastWatch *watch = served->toast;
	MemoryContext caller;
	ToastColumn *self;

	for (int i = 0; i < watch->ncolumns; i++)
		if (watch->columns[i]->shape.columns[0] == number)
			return watch->columns[i];
	if (watch->ncolumns == MAX_COLUMNS)
		return NULL;

	caller = MemoryContextSwitchTo(served->node->ps.state->es_query_cxt);
	self = palloc(sizeof(ToastColumn));
	*self = (ToastColumn){
		.feed = {.restart = restart, .advance = advance, .column = column},
		.shape = {.ncolumns = 1, .nequal = 1, .types = {OIDOID}, .columns = {number}}};
	self->rows = scan_columns_feed_open(served->node, &self->shape);
	self->lookahead = lookahead_open(
		index, table, &self->shape,
		(LookaheadOptions){.feed = &self->feed, .limit = limit_above(served)});
	MemoryContextSwitchTo(caller);
	return watch->columns[watch->ncolumns++] = self;
}

static void
step_column(ToastColumn *self, Oid value, Relation index, Relation table)
{
	lookahead_reopen(self->lookahead, index, table);
	if (!self->is_fetched && OidIsValid(self->last_value))
		self->is_fetched = lookahead_finds_cached(
			self->lookahead,
			&(NullableDatum){.value = ObjectIdGetDatum(self->last_value)});
	if (self->is_fetched)
		lookahead_step(self->lookahead,
					   &(NullableDatum){.value = ObjectIdGetDatum(value)}, true);
	self->last_value = value;
}

static void
read_ahead(ServedNode *served)
{
	ScanState *node = served->node;
	TupleDesc columns = RelationGetDescr(node->ss_currentRelation);
	SlotFeed row = slot_feed(node->ss_ScanTupleSlot);
	Relation table;
	Relation index = NULL;
	List *indexes;

	if (!conditions_may_hold(node->ps.plan->qual, &row.feed, node->ps.state) ||
		(table = open_if_free(node->ss_currentRelation->rd_rel->reltoastrelid)) == NULL)
		return;

	/* It has two only during REINDEX CONCURRENTLY. */
	indexes = RelationGetIndexList(table);
	if (list_length(indexes) == 1)
		index = open_if_free(linitial_oid(indexes));
	list_free(indexes);
	for (AttrNumber number = 1; index != NULL && number <= columns->natts; number++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, number - 1);
		Oid value = attribute->attlen == -1 && !attribute->attisdropped
						? toasted_value(&row.feed, number)
						: InvalidOid;
		ToastColumn *found =
			OidIsValid(value) ? find_column(served, number, index, table) : NULL;

		if (found != NULL && found->lookahead != NULL)
			step_column(found, value, index, table);
	}
	close_and_unlock(index);
	close_and_unlock(table);
}

/* Call this for a row in the scan slot with a toasted value, before its filter. */
void
toast_note_row(ServedNode *served)
{
	TimestampTz statement = GetCurrentStatementStartTimestamp();

	if (served->toast == NULL)
		served->toast = MemoryContextAllocZero(served->node->ps.state->es_query_cxt,
											   sizeof(ToastWatch));

	/* A cursor's client may have taken any time. */
	else if (served->toast->statement == statement)
		read_timer_stop(&served->toast->timer);
	served->rows_to_watch = ROWS_AFTER_VALUE;
	if (reads_are_slow())
		read_ahead(served);
	served->toast->statement = statement;
	read_timer_start(&served->toast->timer);
}
