/*
 * ahead.c
 *		Gets the rows of a batch on their way, from memory and from the disk.
 */
#include "postgres.h"

#include "heap/ahead.h"

#define CACHE_LINE 64

/* Starts to load a row's header and first columns.  "page" gives the layout of "image".
 */
static pg_attribute_always_inline void
prefetch_tuple(const char *page, const char *image, int offset)
{
	ItemIdData item = *unlocked_line_pointer(page, offset);
	const char *tuple;

	if (unlikely(ItemIdIsRedirected(&item)))
		item = *unlocked_line_pointer(page, ItemIdGetRedirect(&item));
	tuple = image + ItemIdGetOffset(&item) % BLCKSZ;
	__builtin_prefetch(tuple);
	__builtin_prefetch(tuple + Min(ItemIdGetLength(&item) - 1U, CACHE_LINE));
}

/*
 * Prefetches up to ROWS_MAX_DEPTH rows, whose IDs may be anything, and their "copies".
 * Leaves in "pages" where the server is likely to have each.
 */
void
rows_prefetch_these(const Pages *table, const ItemPointerData *tids, int count,
					bool copies, const char **pages)
{
	BlockNumber blocks[ROWS_MAX_DEPTH + 1];
	const char *page = NULL;
	const char *image = NULL;

	BUFFERS_ASSERT(count <= ROWS_MAX_DEPTH);

	/* Row i's block is blocks[i + 1]. */
	blocks[0] = InvalidBlockNumber;
	for (int i = 0; i < count; i++)
	{
		blocks[i + 1] = ItemPointerGetBlockNumberNoCheck(&tids[i]);
		if (blocks[i + 1] != blocks[i])
			pages_prefetch_place(table, blocks[i + 1], copies);
	}
	for (int i = 0; i < count; i++)
	{
		if (blocks[i + 1] != blocks[i])
			page = pages_prefetch_header(table, blocks[i + 1], copies);
		pages[i] = page;
		if (page != NULL)
			pages_prefetch_line_pointer(page, tids[i].ip_posid);
	}
	for (int i = 0; i < count; i++)
	{
		if (pages[i] == NULL)
			continue;
		if (blocks[i + 1] != blocks[i])
			image =
				copies ? pages_likely_image(table, blocks[i + 1], pages[i]) : pages[i];
		if (image != pages[i])
		{
			__builtin_prefetch(image);
			pages_prefetch_line_pointer(image, tids[i].ip_posid);
		}
		prefetch_tuple(pages[i], image, tids[i].ip_posid);
	}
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
							!reader->is_large, reader->hints);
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

		/* The kernel reads ahead of consecutive blocks by itself, and in larger pieces.
		 */
		if (block - block_of(reader, reader->to_advise - 1) > 1 &&
			pages_advise(&reader->pages, block))
			reader->advised[reader->advised_tail++ % MAX_READ_AHEAD] = reader->to_advise;
	}
}
