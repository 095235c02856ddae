/*
 * stream.c
 *		Hands the head of the queue to the visitor.
 *
 * A bitmap or sequential scan takes its pages from the queue.  An index scan names each
 * row itself, because its index must be on the entry to mark it dead or to return its
 * columns. For that the queue is only a forecast, which is thrown away when it proves
 * wrong.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "stream/queue.h"

Stream *
stream_open(StreamOptions options)
{
	Stream *stream = palloc(sizeof(Stream));

	*stream = (Stream){.rows = palloc(sizeof(RowId) * (Size) options.demand),
					   .capacity = options.demand,
					   .depth = options.demand,
					   .options = options,
					   .pages = visitor_pages(options.visitor),
					   .memory = CurrentMemoryContext};
	return stream;
}

static pg_attribute_always_inline void
empty_queue(Stream *stream)
{
	stream->head = stream->tail = stream->prefetched = stream->considered = 0;
	stream->has_ended = false;
}

void
stream_reset(Stream *stream)
{
	if (unlikely(stream->reader != NULL))
		end_reading(stream);
	if (unlikely(stream->advice != NULL))
		end_advice(stream);
	empty_queue(stream);
	stream->depth = stream->options.demand;
}

static pg_attribute_always_inline void
advise_if_slow(Stream *stream)
{
	if (reads_are_slow())
		advise_ahead(stream);
}

RowResult
stream_fetch(Stream *stream, const ItemPointerData *tid, bool recheck)
{
	BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);
	RowId *row = &stream->rows[stream->head];

	if (stream->head == stream->tail ||
		unlikely(row->block != block || row->offset != tid->ip_posid))
	{
		empty_queue(stream);
		stream->rows[stream->tail++] = (RowId){.block = block, .offset = tid->ip_posid};
	}
	if (stream->head == stream->prefetched)
		prefetch_group(stream);
	advise_if_slow(stream);

	row = &stream->rows[stream->head++];
	row->recheck = recheck;
	return visitor_fetch(stream->options.visitor, row,
						 stream->prefetched - stream->head + 1);
}

/* Returns where the page of the row at "position" is likely to be, or NULL. */
static pg_attribute_always_inline const char *
likely_page(const Stream *stream, int position)
{
	return position < stream->prefetched && stream->rows[position].guess != InvalidBuffer
			   ? guessed_page(stream->rows[position].guess)
			   : NULL;
}

const RowId *
stream_next_page(Stream *stream)
{
	bool sequential = stream->options.kind == SCAN_SEQUENTIAL;
	bool stock_streams =
		sequential ? COMPAT_SEQ_SCANS_STREAM : COMPAT_BITMAP_SCANS_STREAM;
	const RowId *page;
	int count;

	CHECK_FOR_INTERRUPTS();
	for (;;)
	{
		if (unlikely(stream->is_reading) && (page = enter_read_page(stream)) != NULL)
			return page;
		if (!queue_has_page(stream))
		{
			visitor_leave(stream->options.visitor);
			return NULL;
		}
		if (!stock_streams || likely(head_is_resident(stream)) ||
			!compat_read_stream_has_room(stream->pages->relation))
			break;
		begin_reading(stream);
	}
	if (!stock_streams && !sequential)
		advise_if_slow(stream);

	/* The visitor prefetches a whole page's rows while it is on the page before. */
	if (stream->rows[stream->head].offset == InvalidOffsetNumber &&
		stream->rows[stream->head].guess != InvalidBuffer &&
		stream->head + 1 == stream->prefetched)
		prefetch_group(stream);

	page = &stream->rows[stream->head];
	count = end_of_page(stream, stream->head) - stream->head;
	stream->head += count;
	visitor_enter(stream->options.visitor, page, count, InvalidBuffer,
				  likely_page(stream, stream->head));
	return page;
}

int
stream_upcoming(const Stream *stream, RowId *rows, int wanted)
{
	int count = visitor_upcoming(stream->options.visitor, rows, wanted);

	for (int next = stream->head; next < stream->prefetched && count < wanted &&
								  stream->rows[next].offset != InvalidOffsetNumber;
		 next++)
		rows[count++] = stream->rows[next];
	return count;
}

int
stream_foresee(Stream *stream, RowId *rows, int room)
{
	const StreamOptions *options = &stream->options;
	int count;

	if (options->kind == SCAN_INDEX)
		return options->forecast(options->source, rows, room, 0);
	count = visitor_upcoming(options->visitor, rows, room);
	count += rows_being_read(stream, rows + count, room - count);
	if (!options->is_shared && stream->tail - stream->head < room - count)
		queue_extend(stream, room - count - (stream->tail - stream->head));
	for (int next = stream->head; next < stream->tail && count < room; next++)
		rows[count++] = stream->rows[next];
	return count;
}
