/*
 * queue.h
 *		A stream's row IDs, from the one that the visitor gets next to the last one known.
 *
 * Each way of looking ahead has its own position in the queue, which is never before the
 * head.
 */
#ifndef BUFFERS_STREAM_QUEUE_H
#define BUFFERS_STREAM_QUEUE_H

#include "compat/read_stream.h"
#include "stream/stream.h"

struct Stream
{
	RowId *rows;
	int head;
	int tail;
	int capacity;
	bool has_ended; /* the source has no more */

	/* prefetch.c */
	int prefetched; /* the first row that has not been */
	int depth;      /* how many to prefetch next time */

	/* advice.c */
	int considered;        /* the first row whose page has not been considered */
	struct Advice *advice; /* NULL until reads are slow */

	/* reader.c */
	int resident;       /* the latest pages given to "reader" that needed no read */
	bool is_reading;    /* "reader" has the next page */
	ReadStream *reader; /* NULL until it is needed */
	struct PackedPage *first_taken; /* the pages that it has yet to return, or NULL */
	struct PackedPage *last_taken;
	RowId read_page; /* a row of the last page that came from it */

	StreamOptions options;
	Pages *pages;
	MemoryContext memory;
};

#pragma GCC visibility push(hidden)

/* queue.c */
extern bool queue_extend(Stream *stream, int wanted);

/* prefetch.c */
extern void prefetch_group(Stream *stream);

/* advice.c */
extern void advise_ahead(Stream *stream);
extern void end_advice(Stream *stream);

/* reader.c */
extern bool head_is_resident(const Stream *stream);
extern void begin_reading(Stream *stream);
extern const RowId *enter_read_page(Stream *stream);
extern int rows_being_read(const Stream *stream, RowId *rows, int room);
extern void end_reading(Stream *stream);

#pragma GCC visibility pop

/* Is there another page?  If so, it is at the head, and has been prefetched. */
static pg_attribute_always_inline bool
queue_has_page(Stream *stream)
{
	if (stream->head == stream->prefetched)
		prefetch_group(stream);
	return stream->head < stream->tail;
}

/* Returns the position after the last of the rows from "first" on that share a page. */
static pg_attribute_always_inline int
end_of_page(const Stream *stream, int first)
{
	int end = first + 1;

	while (end < stream->tail && stream->rows[end].block == stream->rows[first].block)
		end++;
	return end;
}

#endif
