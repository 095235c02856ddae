/*
 * stream.h
 *		The stream, which takes row IDs from a source to the visitor, and looks ahead.
 *
 * It has the rows of the near future fetched into the processor's cache, many at a time,
 * and their pages read from disk if need be.  It begins with as many rows as the plan is
 * sure to want, and looks further as the scan goes on, so that LIMIT 1 and EXISTS pay
 * nothing.
 */
#ifndef BUFFERS_STREAM_STREAM_H
#define BUFFERS_STREAM_STREAM_H

#include "heap/heap.h"

/* The most rows, or whole pages, that are prefetched together. */
#define STREAM_MAX_DEPTH 64

typedef struct Stream Stream;

/*
 * The source of a bitmap or sequential scan.  Writes its next row IDs to "rows", and
 * returns how many: about "wanted", and none at the end.  It never splits a page, so
 * "rows" has room for a page more than is wanted.
 */
typedef int (*TakeFunction)(void *source, RowId *rows, int wanted);

/*
 * The source of an index scan.  Writes up to "wanted" of the row IDs that are likely to
 * follow the one that is being fetched, leaving out the first "known", and returns how
 * many.  It does not move, and reads no page of the index.
 */
typedef int (*ForecastFunction)(void *source, RowId *rows, int wanted, int known);

typedef struct StreamOptions
{
	ScanKind kind;
	Visitor *visitor;
	TakeFunction take;         /* unless the kind is SCAN_INDEX */
	ForecastFunction forecast; /* if it is */
	void *source;
	int demand; /* how many rows the plan is sure to want, from 1 to STREAM_MAX_DEPTH */
	bool is_shared; /* other processes could be working on what this one takes ahead */
} StreamOptions;

#pragma GCC visibility push(hidden)

/* Returns a stream in the current memory context. */
extern Stream *stream_open(StreamOptions options);

/* visitor_fetch(), for the entry that an index scan has come to. */
extern RowResult stream_fetch(Stream *stream, const ItemPointerData *tid, bool recheck);

/* Takes the visitor to the source's next page, and returns a row ID on it, or NULL. */
extern const RowId *stream_next_page(Stream *stream);

/* Gives up to "wanted" of the next rows that are prefetched, and returns their number. */
extern int stream_upcoming(const Stream *stream, RowId *rows, int wanted);

/*
 * Gives up to "room" of the rows, or whole pages, that follow the row that the scan is
 * on, and returns their number.  It reads no page.
 */
extern int stream_foresee(Stream *stream, RowId *rows, int room);

/*
 * Prefetches at most STREAM_MAX_DEPTH rows that later scans may fetch.  They may be
 * garbage.
 */
extern void stream_prefetch(const Stream *stream, const ItemPointerData *tids, int count);

/* Forgets what the source has given, and ends all reads.  The table may be closed. */
extern void stream_reset(Stream *stream);

#pragma GCC visibility pop

#endif
