/*
 * queue.c
 *		Fills a stream's queue from its source.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/queue.h"

/* Moves the queue to the start of its array, which grows if "more" rows would not fit. */
static void
make_room(Stream *stream, int more)
{
	int head = stream->head;
	int count = stream->tail - head;

	memmove(stream->rows, stream->rows + head, sizeof(RowId) * (Size) count);
	stream->head = 0;
	stream->tail = count;
	stream->prefetched = Max(stream->prefetched - head, 0);
	stream->considered = Max(stream->considered - head, 0);

	/* With room to spare for as many again, moving costs a constant for each row. */
	if (2 * count + more > stream->capacity)
	{
		int capacity = Max(5 * count / 2, STREAM_MAX_DEPTH) + more;

		/* A piece of its own, or the query's memory would grow by several times this. */
		if (stream->options.kind == SCAN_BITMAP)
			capacity =
				Max(capacity, (int) (ALLOCSET_SEPARATE_THRESHOLD / sizeof(RowId)) + 1);
		stream->rows = repalloc(stream->rows, sizeof(RowId) * (Size) capacity);
		stream->capacity = capacity;
	}
}

/* Asks the source for more rows, and says whether it gave any.  The queue may move. */
bool
queue_extend(Stream *stream, int wanted)
{
	const StreamOptions *options = &stream->options;
	int room = wanted + (options->kind == SCAN_BITMAP ? MaxHeapTuplesPerPage : 0);
	int count;

	if (stream->has_ended)
		return false;
	if (stream->tail + room > stream->capacity)
		make_room(stream, room);
	count = options->kind == SCAN_INDEX
				? options->forecast(options->source, stream->rows + stream->tail, wanted,
									stream->tail - stream->head - 1)
				: options->take(options->source, stream->rows + stream->tail, wanted);
	stream->tail += count;
	stream->has_ended = count == 0;
	return count > 0;
}
