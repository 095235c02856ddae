/*
 * heap.h
 *		Fetches the row versions that a batch of row IDs leads to.
 */
#ifndef BUFFERS_HEAP_HEAP_H
#define BUFFERS_HEAP_HEAP_H

#include "access/htup_details.h"
#include "executor/tuptable.h"

#include "page/page.h"

/* The most rows that are prefetched together, or judged in one visit to a page. */
#define ROWS_MAX_DEPTH 32

/* Taking more columns than a query reads costs a few instructions each. */
#define MAX_LEADING 6

/*
 * The slot owns our only pin on a server buffer, even while it is empty.  So the
 * executor's own clean-up releases all that we have of the server's.
 */
typedef struct RowReader
{
	Pages pages;
	Snapshot snapshot;
	BufferHeapTupleTableSlot *slot;

	/*
	 * A copy of a buffer slot shares its tuple and relies on the buffer's pin.  So the
	 * slot may point into a frame only if nothing can copy it.
	 */
	bool slot_may_point;

	bool is_large; /* the table; see wants_copy() */

	/* The leading columns that are passed by value, which we take out of each row. */
	int nleading;
	uint8 leading_widths[MAX_LEADING];
	uint8 leading_offsets[MAX_LEADING];
	uint32 leading_end;

	/* The page of the last fetch. */
	BlockNumber block;
	PoolPin pin; /* no frame unless we hold its copy */

	/* The batch, which is the caller's. */
	const ItemPointerData *tids;
	int count;
	uint32 batch;                      /* changes with each */
	int current;                       /* the row that was fetched last */
	int depth;                         /* how many rows to prefetch next time */
	int prefetched;                    /* the first row that is not */
	int hinted;                        /* the first row of the last prefetch */
	const char *hints[ROWS_MAX_DEPTH]; /* for pages_pin_buffer(), from that row on */

	/* What the snapshot sees of these rows, which are on one page; see fetch.c. */
	int judged_from;
	int judged_to;
	OffsetNumber verdicts[ROWS_MAX_DEPTH];
	bits8 visible_items[MaxOffsetNumber / BITS_PER_BYTE + 1]; /* for a whole page */

	/* Read-ahead: the next row to consider, and a queue of those advised. */
	int to_advise;
	uint32 advised_head;
	uint32 advised_tail;
	int advised[MAX_READ_AHEAD];
} RowReader;

typedef enum RowFetch
{
	ROW_FOUND,
	ROW_INVISIBLE,
	ROW_DEAD, /* to every transaction */
} RowFetch;

/* Where an integer lies in a row, after its header. */
typedef struct FixedColumn
{
	int offset;
	int width;
} FixedColumn;

#pragma GCC visibility push(hidden)

/* ahead.c */
extern void rows_prefetch_these(const Pages *table, const ItemPointerData *tids,
								int count, bool copies, uint32 reach, const char **pages);

/* peek.c */
extern bool column_is_fixed(TupleDesc columns, AttrNumber number, FixedColumn *fixed);
extern int64 row_peek(const char *page, int item, FixedColumn column);
extern int rows_peek(const RowReader *reader, int first, int count, FixedColumn column,
					 int64 *values);

/* fetch.c */
extern void rows_open(RowReader *reader, Relation table, Snapshot snapshot,
					  TupleTableSlot *slot, bool slot_may_point);
extern RowFetch rows_fetch(RowReader *reader, int row);
extern bool rows_fetch_next_on_page(RowReader *reader, int row, OffsetNumber *item);

#pragma GCC visibility pop

/* Begins a batch.  A row ID with no offset stands for its whole page. */
static pg_attribute_always_inline void
rows_begin(RowReader *reader, const ItemPointerData *tids, int count)
{
	reader->tids = tids;
	reader->count = count;
	reader->batch++;
	reader->current = 0;
	reader->prefetched = 0;
	reader->judged_to = 0;
	reader->to_advise = 0;
	reader->advised_head = reader->advised_tail;
}

/* Empties the slot and lets go of the page. */
static pg_attribute_always_inline void
rows_release(RowReader *reader)
{
	TupleTableSlot *slot = &reader->slot->base.base;

	if (reader->slot->buffer != InvalidBuffer)
	{
		ReleaseBuffer(reader->slot->buffer);
		reader->slot->buffer = InvalidBuffer;
	}
	if (TTS_SHOULDFREE(slot))
		ExecClearTuple(slot);
	slot->tts_flags |= TTS_FLAG_EMPTY;
	slot->tts_nvalid = 0;
	if (reader->pin.frame != NULL)
	{
		pool_unpin(reader->pin);
		reader->pin.frame = NULL;
	}
}

/* For when the query's memory goes, which can be after its resource owner. */
static inline void
rows_close(RowReader *reader)
{
	pool_unpin_if_held(&reader->pin);
}

#endif
