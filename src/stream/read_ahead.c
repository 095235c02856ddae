/*
 * read_ahead.c
 *		Gets the pages that a scan is coming to on their way from the disk.
 *
 * Where the stock scan would use one of the server's read streams, which combine reads
 *and make them asynchronous, so do we, for as long as pages are missing from
 *shared_buffers. Everywhere else we advise the kernel, once reads have proved slow.
 */
#include "postgres.h"

#include "executor/instrument.h"

#include "stream/queue.h"

/* After this many pages that needed no read, the directory is the quicker way again. */
#define RESIDENT_PAGES 32

/* Advice looks no further than this many rows for pages that need it. */
#define MAX_ROWS_AHEAD 2048

/* Advises the pages after the head's, as many as may be under way at once. */
void
advise_ahead(Stream *stream)
{
	int distance = pages_advice_distance(stream->pages);

	/* A disk takes a burst of requests with less overhead than a trickle. */
	if (stream->advised > distance / 2)
		return;
	stream->read = Max(stream->read, stream->head + 1);
	while (stream->advised < pages_advice_distance(stream->pages) &&
		   stream->read - stream->head < MAX_ROWS_AHEAD &&
		   (stream->read < stream->tail || queue_extend(stream, distance)))
	{
		RowId *row = &stream->rows[stream->read++];

		/* The kernel reads ahead of consecutive blocks itself, in larger pieces. */
		row->advised =
			row->block - row[-1].block > 1 && pages_advise(stream->pages, row->block);
		stream->advised += row->advised;
	}
}

static bool
is_resident(const Pages *pages, const RowId *row)
{
	return pages->is_shared && pages_guess_holds(pages, row->block,
												 row->guess != InvalidBuffer
													 ? row->guess
													 : pages_guess(pages, row->block));
}

/* The read stream's callback. */
static BlockNumber
next_block_to_read(ReadStream *reader, void *argument, void *unused)
{
	Stream *stream = argument;
	const RowId *row;

	if (stream->resident == RESIDENT_PAGES ||
		(stream->read == stream->tail && !queue_extend(stream, 1)))
		return InvalidBlockNumber;
	row = &stream->rows[stream->read];
	stream->read = end_of_page(stream, stream->read);
	stream->resident = is_resident(stream->pages, row) ? stream->resident + 1 : 0;
	return row->block;
}

/* The read stream needs the table until it ends, which is after the executor closes that.
 */
static void
begin_reading(Stream *stream)
{
	Relation table = stream->pages->relation;

	if (stream->reader == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(stream->memory);

		stream->reader = compat_read_stream_begin(table, stream->pages->strategy,
												  stream->options.kind == SCAN_SEQUENTIAL,
												  next_block_to_read, stream);
		MemoryContextSwitchTo(caller);
		RelationIncrementReferenceCount(table);
	}
	else
		read_stream_reset(stream->reader);
	stream->is_reading = true;
	stream->read = stream->head;
	stream->resident = 0;
}

/*
 * Returns the head's page, pinned, if it comes through the server's read stream.
 * Otherwise it returns InvalidBuffer, and the page is likely to be in shared_buffers.
 */
Buffer
read_through_server(Stream *stream)
{
	for (;;)
	{
		int64 reads_before = pgBufferUsage.shared_blks_read;
		Buffer buffer;

		if (!stream->is_reading)
		{
			if (likely(is_resident(stream->pages, &stream->rows[stream->head])))
				return InvalidBuffer;
			begin_reading(stream);
		}
		buffer = read_stream_next_buffer(stream->reader, NULL);
		pages_note_reads(stream->pages, reads_before);
		if (buffer != InvalidBuffer)
			return buffer;
		stream->is_reading = false;
	}
}

void
end_reading(Stream *stream)
{
	read_stream_end(stream->reader);
	RelationDecrementReferenceCount(stream->pages->relation);
	stream->reader = NULL;
	stream->is_reading = false;
}
