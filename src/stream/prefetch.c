/*
 * prefetch.c
 *		Brings a group of rows into the processor's cache, before the visitor wants them.
 *
 * The way to a row is a chain of cache misses: the directory's bucket, the buffer's
 * descriptor, the page's line pointer, the tuple.  One row at a time, they add up.  Here
 * each step is taken for the whole group, so that its misses overlap.  A miss in the TLB
 * overlaps only with those a few instructions away, so each loop does little else.
 *
 * No page is pinned or locked.  What is read may be anything, and only steers a prefetch.
 */
#include "postgres.h"

#include "stream/queue.h"
#include "testing/hooks.h"

/* A table of so few pages is likely to be in the cache, and gains more from copies. */
#define SMALL_TABLE_PAGES 128

/* Notes each row's likely buffer.  False if the group is not worth prefetching. */
static pg_attribute_always_inline bool
guess_buffers(const Pages *pages, RowId *first, RowId *end)
{
	BlockNumber all_blocks = 0;

	for (const RowId *row = first; row < end; row++)
		all_blocks |= row->block;
	if (all_blocks < SMALL_TABLE_PAGES && first->offset != InvalidOffsetNumber)
		return false;

	for (const RowId *row = first; row < end; row++)
		pages_prefetch_guess(pages, row->block);
	for (RowId *row = first; row < end; row++)
		row->guess = row > first && row->block == row[-1].block
						 ? row[-1].guess
						 : pages_guess(pages, row->block);

	/* Looking at a page that is not the one wanted would cost more than its tag. */
	for (RowId *row = first; pages->counts->reads > 0 && row < end; row++)
		if (!pages_guess_holds(pages, row->block, row->guess))
		{
			row->guess = InvalidBuffer;
			row->is_absent = true;
		}
	return true;
}

static pg_attribute_always_inline void
prefetch_line_pointers(const RowId *first, const RowId *end)
{
	for (const RowId *row = first; row < end; row++)
	{
		const char *page;

		if (unlikely(row->guess == InvalidBuffer))
			continue;
		page = guessed_page(row->guess);
		__builtin_prefetch(page);
		__builtin_prefetch(page + (likely(row->offset != InvalidOffsetNumber)
									   ? line_pointer_place(row->offset)
									   : CACHE_LINE));
	}
}

/*
 * Loads at most STREAM_MAX_DEPTH rows, and the headers of their pages.  The processor can
 * drop prefetches that come this fast, but not a load.
 */
static pg_attribute_always_inline void
load_rows(const RowId *first, const RowId *end, uint32 reach)
{
	RowBytes bytes[STREAM_MAX_DEPTH];
	int count = 0;

	for (const RowId *row = first; row < end; row++)
		if (likely(row->guess != InvalidBuffer))
			(void) *(const volatile char *) guessed_page(row->guess);
	for (const RowId *row = first; row < end; row++)
		if (likely(row->guess != InvalidBuffer && row->offset != InvalidOffsetNumber))
			bytes[count++] =
				unlocked_row_bytes(guessed_page(row->guess), row->offset, reach);
	for (int i = 0; i < count; i++)
	{
		(void) *(const volatile char *) bytes[i].first;
		(void) *(const volatile char *) bytes[i].last;
	}
	for (int i = 0; reach > CACHE_LINE && i < count; i++)
		for (const volatile char *line = bytes[i].first + CACHE_LINE;
			 line < bytes[i].last; line += CACHE_LINE)
			(void) *line;
}

static void
prefetch_rows(const Stream *stream, RowId *first, RowId *end)
{
	uint32 reach;

	if (first >= end || !PART_IS_ON(PART_PREFETCH) ||
		!guess_buffers(stream->pages, first, end))
		return;
	prefetch_line_pointers(first, end);
	reach = Max(visitor_reach(stream->options.visitor), CACHE_LINE);
	for (; first < end; first += STREAM_MAX_DEPTH)
		load_rows(first, Min(first + STREAM_MAX_DEPTH, end), reach);
	STOP_POINT("batch-prefetched");
}

void
stream_prefetch(const Stream *stream, const ItemPointerData *tids, int count)
{
	RowId rows[STREAM_MAX_DEPTH];

	for (int i = 0; i < count; i++)
		rows[i] = (RowId){.block = ItemPointerGetBlockNumberNoCheck(&tids[i]),
						  .offset = tids[i].ip_posid};
	prefetch_rows(stream, rows, rows + count);
}

/* Prefetches the next rows that have not been, and more of them each time. */
void
prefetch_group(Stream *stream)
{
	bool is_shared = stream->options.is_shared && stream->options.kind != SCAN_INDEX;
	int depth = stream->depth;
	RowId *first;

	stream->depth = Min(4 * stream->depth, STREAM_MAX_DEPTH);

	/*
	 * Pages that one process has taken cannot go to another that is idle.  So it takes
	 * them when the stock scan would: a bitmap's one by one, and a table's by the chunk.
	 */
	if (is_shared && stream->head == stream->tail)
		queue_extend(stream, stream->options.kind == SCAN_BITMAP ? 1 : depth);
	else if (!is_shared && stream->tail - stream->prefetched < depth)
		queue_extend(stream, depth - (stream->tail - stream->prefetched));
	first = stream->rows + stream->prefetched;
	stream->prefetched = Min(stream->prefetched + depth, stream->tail);
	if (stream->options.kind == SCAN_BITMAP && stream->prefetched > stream->head)
		stream->prefetched = end_of_page(stream, stream->prefetched - 1);
	if (stream->prefetched - stream->head > 1)
		prefetch_rows(stream, first, stream->rows + stream->prefetched);
}
