/*
 * read_stream.h
 *		The server's read streams.
 *
 * They combine reads from 17 on, and make them asynchronous from 18 on.  On older servers
 * the functions here are never reached.
 */
#ifndef BUFFERS_COMPAT_READ_STREAM_H
#define BUFFERS_COMPAT_READ_STREAM_H

#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "compat/platform.h"

/* Which of the server's own scans read through a stream? */
#define COMPAT_SEQ_SCANS_STREAM (PG_VERSION_NUM >= 170000)
#define COMPAT_BITMAP_SCANS_STREAM (PG_VERSION_NUM >= 180000)

/*
 * May a read stream pin more of this table's pages?  The first releases of 18 would let
 * it take every local buffer, and leave none for the next scan.  Later ones have a limit.
 * A stream collects the pages of a combined read before it pins any of them.
 */
static inline bool
compat_read_stream_has_room(Relation table)
{
#if PG_VERSION_NUM >= 180000
	return !RelationUsesLocalBuffers(table) ||
		   GetLocalPinLimit() < (uint32) num_temp_buffers ||
		   GetAdditionalLocalPinLimit() >
			   (uint32) (num_temp_buffers / 2 + io_combine_limit);
#else
	return true;
#endif
}

#if PG_VERSION_NUM >= 170000

#include "storage/read_stream.h"

#ifndef READ_STREAM_USE_BATCHING
#define READ_STREAM_USE_BATCHING 0
#endif

/* Begins a stream with the flags that the server gives that kind of scan. */
static inline ReadStream *
compat_read_stream_begin(Relation table, BufferAccessStrategy strategy, bool sequential,
						 ReadStreamBlockNumberCB next_block, void *argument,
						 Size per_buffer_bytes)
{
	return read_stream_begin_relation(
		(sequential ? READ_STREAM_SEQUENTIAL : READ_STREAM_DEFAULT) |
			READ_STREAM_USE_BATCHING,
		strategy, table, MAIN_FORKNUM, next_block, argument, per_buffer_bytes);
}

#else

typedef struct ReadStream ReadStream;

#define compat_read_stream_begin(table, strategy, sequential, next_block, argument,      \
								 bytes)                                                  \
	((void) (next_block), NULL)
#define read_stream_next_buffer(stream, data) InvalidBuffer
#define read_stream_reset(stream) ((void) 0)
#define read_stream_end(stream) ((void) 0)

#endif

#endif
