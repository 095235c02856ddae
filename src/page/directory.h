/*
 * directory.h
 *		From a page's tag to the server buffer in which it was last seen.
 *
 * An entry is a guess, so nothing here takes a lock and nothing is ever invalidated.
 * A race loses or repeats an entry, which costs one ReadBuffer.
 */
#ifndef BUFFERS_PAGE_DIRECTORY_H
#define BUFFERS_PAGE_DIRECTORY_H

#include "storage/bufmgr.h"

#include "pool/pool.h"

#define DIRECTORY_WAYS 4

/* Newest first.  An entry is a Buffer, with bits of its page's hash above it, or 0. */
typedef struct DirectoryBucket
{
	pg_atomic_uint32 entries[DIRECTORY_WAYS];
} DirectoryBucket;

/* Constant after start-up. */
typedef struct Directory
{
	DirectoryBucket *buckets;
	uint32 nstarts;  /* buckets at which a run can start */
	uint32 run_mask; /* a run of consecutive blocks has consecutive buckets */
	uint32 buffer_mask;
} Directory;

typedef struct DirectoryPlace
{
	DirectoryBucket *bucket;
	uint32 fingerprint;
} DirectoryPlace;

#pragma GCC visibility push(hidden)
extern Directory directory;

extern void directory_init(void);
extern void directory_note(const PoolKey *key, BlockNumber block, Buffer buffer);
#pragma GCC visibility pop

static pg_attribute_always_inline DirectoryPlace
directory_place(const PoolKey *key, BlockNumber block)
{
	uint64 hash =
		((uint64) key->hash << 32 | (key->hash + (block & ~directory.run_mask))) *
		UINT64CONST(0x9E3779B97F4A7C15);
	uint64 start = ((hash >> 32) * directory.nstarts) >> 32;

	return (DirectoryPlace){.bucket =
								&directory.buckets[start + (block & directory.run_mask)],
							.fingerprint = (uint32) hash & ~directory.buffer_mask};
}

/* Returns a shared buffer that may hold the page, or InvalidBuffer. */
static pg_attribute_always_inline Buffer
directory_guess(const PoolKey *key, BlockNumber block)
{
	DirectoryPlace place = directory_place(key, block);
	uint32 buffer = InvalidBuffer;

	/*
	 * An entry matches if all that is left without the fingerprint is a buffer's number.
	 * That is one comparison, and so compiles to no branch.  The newest match wins.
	 */
#pragma GCC unroll 4
	for (int way = DIRECTORY_WAYS - 1; way >= 0; way--)
	{
		uint32 rest = pg_atomic_read_u32(&place.bucket->entries[way]) ^ place.fingerprint;

		buffer = rest - 1 < (uint32) NBuffers ? rest : buffer;
	}
	return (Buffer) buffer;
}

#endif
