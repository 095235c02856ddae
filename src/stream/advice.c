/*
 * advice.c
 *		Advises the kernel of the pages that a scan is coming to, while reads are slow.
 *
 * A scan that stops early has had pages read for nothing.  So it looks no further ahead
 * than the plan is sure to want or than it has already come, and much less far once its
 * earlier runs have left too many pages unread.
 */
#include "postgres.h"

#include "stream/queue.h"

/* The kernel reads ahead of a longer run of blocks itself, and in larger pieces. */
#define LONG_RUN 32

/* For each page that may be under way, advice looks at so many rows at most. */
#define ROWS_PER_PAGE 128

typedef struct Advice
{
	int64 used; /* advised pages, in all runs of the scan */
	int64 wasted;
	int visits; /* in this run, up to a limit */
	int run;    /* consecutive blocks, up to the last that was considered */

	/* A ring of the pages that have been advised and not yet visited. */
	int first;
	int count;
	int size;
	BlockNumber blocks[FLEXIBLE_ARRAY_MEMBER];
} Advice;

static Advice *
open_advice(Stream *stream)
{
	int size = pages_advice_distance(stream->pages);
	Advice *advice = MemoryContextAllocZero(
		stream->memory, offsetof(Advice, blocks) + sizeof(BlockNumber) * (Size) size);

	advice->size = size;
	return advice;
}

/* How many pages to have under way. */
static int
distance_of(const Advice *advice, int demand)
{
	int sure = demand == STREAM_MAX_DEPTH ? advice->size : demand - 1 - advice->visits;

	if (8 * advice->wasted > advice->used + advice->size)
		return advice->visits / 8;
	return Min(Max(sure, advice->visits), advice->size);
}

/* Call this before each visit of the head's page. */
void
advise_ahead(Stream *stream)
{
	Advice *advice = stream->advice != NULL ? stream->advice : open_advice(stream);
	int distance = distance_of(advice, stream->options.demand);

	stream->advice = advice;
	advice->visits += advice->visits < 8 * advice->size;
	if (stream->considered <= stream->head)
	{
		/* The head has overtaken the advice, while reads were fast. */
		stream->considered = stream->head + 1;
		advice->count = 0;
	}
	if (advice->count > 0 &&
		advice->blocks[advice->first] == stream->rows[stream->head].block)
	{
		advice->first = (advice->first + 1) % advice->size;
		advice->count--;
		advice->used++;
	}

	/* A disk takes a burst of requests with less overhead than a trickle. */
	if (advice->count > distance - (distance + 3) / 4)
		return;
	while (advice->count < distance &&
		   stream->considered - stream->head < ROWS_PER_PAGE * distance &&
		   (stream->considered < stream->tail || queue_extend(stream, distance)))
	{
		const RowId *row = &stream->rows[stream->considered++];

		if (row->block == row[-1].block)
			continue;
		advice->run = row->block == row[-1].block + 1 ? advice->run + 1 : 0;
		if (advice->run < LONG_RUN && pages_advise(stream->pages, row->block))
			advice->blocks[(advice->first + advice->count++) % advice->size] = row->block;
		else
			read_ahead_allowance--;
	}
}

/* Call this as a run of the scan ends. */
void
end_advice(Stream *stream)
{
	Advice *advice = stream->advice;

	advice->wasted += reads_are_slow() ? advice->count : 0;
	advice->count = advice->visits = advice->run = 0;
}
