/*
 * copy_prefetch.c
 *		Prefetches the leaves into which COPY is about to insert, if they are in memory.
 *
 * COPY fills the table with many rows before it tells the indexes of the first.  So the
 * next keys are on that row's page, where we peek at them without a lock.  A wrong key
 * costs only its prefetch.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "utils/uuid.h"

#include "ahead/internal.h"
#include "btree/btree.h"
#include "compare/compare.h"
#include "heap/heap.h"

/* Fewer descents than this hardly overlap. */
#define MIN_KEYS 4

/* An index that does not gain is passed over for ever more rows, up to so many. */
#define MAX_PAUSE 4096

/* For one index during one COPY.  It is kept in ii_AmCache, which B-trees do not use. */
typedef struct Prefetcher
{
	bool is_possible;
	PeekedColumn column;
	int rows_to_pass;
	int pause;
	bool awaits_key; /* the next row will show whether we peeked at the right keys */
	int64 next_key;
	RecentLeaves recent;
} Prefetcher;

#ifdef BUFFERS_TESTING

static int64 keys_prefetched;

PG_FUNCTION_INFO_V1(buffers_test_prefetched);

/* buffers_test_prefetched(): for how many of COPY's keys this backend has descended. */
Datum
buffers_test_prefetched(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(keys_prefetched);
}

#endif

static Prefetcher *
open_prefetcher(const IndexInfo *info, Relation index, Relation table)
{
	Prefetcher *self = MemoryContextAllocZero(info->ii_Context, sizeof(Prefetcher));

	self->is_possible =
		table->rd_tableam == GetHeapamTableAmRoutine() && info->ii_Predicate == NIL &&
		info->ii_NumIndexKeyAttrs == 1 && btree_has_numeric_order(index) &&
		column_is_peekable(table, info->ii_IndexAttrNumbers[0], &self->column);
	return self;
}

/* Gives the keys of a row and of those after it on its page, and returns their number. */
static int
peek_at_keys(Relation table, const ItemPointerData *first, PeekedColumn column,
			 int64 keys[BTREE_PREFETCH_KEYS])
{
	Pages pages = pages_open_for_advice(table);
	RowId row = {.block = ItemPointerGetBlockNumberNoCheck(first),
				 .offset = first->ip_posid};
	RowId rows[BTREE_PREFETCH_KEYS];
	int count = 0;

	if ((row.guess = pages_find_buffer(&pages, row.block)) == InvalidBuffer)
		return 0;
	for (; count < BTREE_PREFETCH_KEYS &&
		   row.offset <= unlocked_last_item(guessed_page(row.guess));
		 row.offset++)
		rows[count++] = row;
	return peek_at_column(&pages, rows, count, column, keys);
}

/* Passes over more rows, after "wasted" keys that gained nothing. */
static void
back_off(Prefetcher *self, int wasted)
{
	self->pause = Min(4 * self->pause + Max(wasted, 1), MAX_PAUSE);
	self->rows_to_pass += self->pause;
}

/*
 * Is this the key that we peeked at for this row?  It is not if the rows fill gaps among
 * old ones, or have a NULL before the column.
 */
static bool
is_awaited_key(const Prefetcher *self, NullableDatum key)
{
	if (key.isnull)
		return false;
	if (self->column.length == UUID_LEN)
		return uuid_prefix_at(DatumGetPointer(key.value)) == self->next_key;
	return self->next_key == (self->column.length == sizeof(int64)
								  ? DatumGetInt64(key.value)
								  : DatumGetInt32(key.value));
}

/* Call this before COPY inserts a row's entry.  Caller holds no buffer lock. */
void
prefetch_for_copy(IndexInfo *info, Relation index, Relation table,
				  const ItemPointerData *tid, NullableDatum key)
{
	int64 keys[BTREE_PREFETCH_KEYS];
	Prefetcher *self;
	int count;

	if (!btree_is_deep(index))
		return;
	if (info->ii_AmCache == NULL)
		info->ii_AmCache = open_prefetcher(info, index, table);
	self = info->ii_AmCache;
	if (self->awaits_key && is_awaited_key(self, key))
		self->pause = 0;
	else if (self->awaits_key)
		back_off(self, BTREE_PREFETCH_KEYS);
	self->awaits_key = false;
	if (!self->is_possible || self->rows_to_pass-- > 0)
		return;

	count = peek_at_keys(table, tid, self->column, keys);
	self->rows_to_pass = count - 1;
	if (count >= MIN_KEYS)
	{
		self->awaits_key =
			2 * btree_prefetch_insertions(index, keys, count, &self->recent) > count;
		self->next_key = keys[1];
#ifdef BUFFERS_TESTING
		keys_prefetched += count;
#endif
	}
	if (!self->awaits_key)
		back_off(self, count);
}
