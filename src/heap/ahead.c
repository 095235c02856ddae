/*
 * ahead.c
 *		Gets the rows of a batch on their way, from memory and from the disk.
 */
#include "postgres.h"

#include "heap/ahead.h"

#define CACHE_LINE 64

/* The most of a row that is prefetched. */
#define MAX_REACH (5 * CACHE_LINE)

/* The first bytes of a row, as far as a query is likely to read. */
typedef struct RowStart
{
	const volatile char *first;
	const volatile char *last;
} RowStart;

/* "page" gives the layout of "image". */
static pg_attribute_always_inline RowStart
likely_start(const char *page, const char *image, int offset, uint32 reach)
{
	ItemIdData item = *unlocked_line_pointer(page, offset);
	uint32 start;

	if (unlikely(ItemIdIsRedirected(&item)))
		item = *unlocked_line_pointer(page, ItemIdGetRedirect(&item));
	start = ItemIdGetOffset(&item);
	return (RowStart){image + start % BLCKSZ,
					  image + (start + Min(ItemIdGetLength(&item) - 1U, reach)) % BLCKSZ};
}

static pg_attribute_always_inline bool
begins_page(const ItemPointerData *tids, int i)
{
	return i == 0 || ItemPointerGetBlockNumberNoCheck(&tids[i]) !=
						 ItemPointerGetBlockNumberNoCheck(&tids[i - 1]);
}

/*
 * Prefetches up to ROWS_MAX_DEPTH rows, whose IDs may be anything, and their "copies".
 * "reach" is how many bytes of each will be read, or 0.  Leaves in "pages" where the
 * server is likely to have each.
 *
 * A prefetch that misses the TLB holds the processor up, and overlaps only with those a
 * few instructions away.  So the loops that touch pages do nothing else.
 */
void
rows_prefetch_these(const Pages *table, const ItemPointerData *tids, int count,
					bool copies, uint32 reach, const char **pages)
{
	RowStart starts[ROWS_MAX_DEPTH];
	const char *page = NULL;
	const char *image = NULL;
	int found = 0;

	BUFFERS_ASSERT(count <= ROWS_MAX_DEPTH);
	reach = Min(Max(reach, CACHE_LINE), MAX_REACH);
	for (int i = 0; i < count; i++)
		if (begins_page(tids, i))
			pages_prefetch_place(table, ItemPointerGetBlockNumberNoCheck(&tids[i]),
								 copies);
	for (int i = 0; i < count; i++)
	{
		if (begins_page(tids, i))
			page = pages_prefetch_descriptor(
				table, ItemPointerGetBlockNumberNoCheck(&tids[i]), copies);
		pages[i] = page;
	}
	for (int i = 0; unlikely(pages_are_often_missed(table)) && i < count; i++)
		pages[i] =
			pages_sift_hint(table, ItemPointerGetBlockNumberNoCheck(&tids[i]), pages[i]);
	for (int i = 0; i < count; i++)
		if (pages[i] != NULL)
		{
			__builtin_prefetch(pages[i]);
			pages_prefetch_line_pointer(pages[i], tids[i].ip_posid);
		}
	for (int i = 0; i < count; i++)
	{
		if (pages[i] == NULL)
			continue;
		if (!copies)
			image = pages[i];
		else if (begins_page(tids, i))
			image = pages_likely_image(table, ItemPointerGetBlockNumberNoCheck(&tids[i]),
									   pages[i]);
		if (image != pages[i])
		{
			__builtin_prefetch(image);
			pages_prefetch_line_pointer(image, tids[i].ip_posid);
		}
		starts[found++] = likely_start(pages[i], image, tids[i].ip_posid, reach);
	}

	/* Loads, because a processor may drop prefetches that come this fast. */
	for (int i = 0; i < found; i++)
	{
		(void) *starts[i].first;
		(void) *starts[i].last;
	}
	for (int i = 0; reach > CACHE_LINE && i < found; i++)
		for (const volatile char *line = starts[i].first + CACHE_LINE;
			 line < starts[i].last; line += CACHE_LINE)
			(void) *line;
}

/* How far into a row the query is likely to read: as far as into the last, if any. */
static uint32
likely_reach(const RowReader *reader)
{
	const HeapTupleTableSlot *slot = &reader->slot->base;

	return TTS_EMPTY(&slot->base) ? 0
								  : (uint32) MAXALIGN(SizeofHeapTupleHeader) + slot->off;
}

/* Prefetches the batch's next rows, from "first" on, and more of them each time. */
void
rows_prefetch(RowReader *reader, int first)
{
	int count = Min(reader->depth, reader->count - first);

	reader->prefetched = reader->hinted = first + count;
	reader->depth = Min(4 * reader->depth, ROWS_MAX_DEPTH);
	if (count > 1 && PART_IS_ON(PART_PREFETCH))
	{
		rows_prefetch_these(&reader->pages, reader->tids + first, count,
							!reader->is_large, likely_reach(reader), reader->hints);
		reader->hinted = first;
		STOP_POINT("batch-prefetched");
	}
}

/* Advises the pages after this row's, as many as may be under way at once. */
void
rows_read_ahead(RowReader *reader, int row)
{
	while (reader->advised_head != reader->advised_tail &&
		   reader->advised[reader->advised_head % MAX_READ_AHEAD] <= row)
		reader->advised_head++;

	/* A disk takes a burst of requests with less overhead than a trickle. */
	if (reader->advised_tail - reader->advised_head > reader->pages.advice_distance / 2U)
		return;
	for (reader->to_advise = Max(reader->to_advise, row + 1);
		 reader->to_advise < reader->count && reader->pages.advice_left > 0 &&
		 reader->advised_tail - reader->advised_head < reader->pages.advice_distance;
		 reader->to_advise++)
	{
		BlockNumber block = block_of(reader, reader->to_advise);

		/* The kernel reads ahead of consecutive blocks itself, in larger pieces. */
		if (block - block_of(reader, reader->to_advise - 1) > 1 &&
			pages_advise(&reader->pages, block))
			reader->advised[reader->advised_tail++ % MAX_READ_AHEAD] = reader->to_advise;
	}
}
