/*
 * directory.h
 *		From a page's tag to the server buffer in which it was last seen.
 *
 * An entry is a guess, so nothing here takes a lock and nothing is ever invalidated.
 * A race loses or repeats an entry, which costs one ReadBuffer.
 *
 * One directory is for shared_buffers.  A backend that scans temporary relations has
 * another for its local buffers.
 */
#ifndef BUFFERS_PAGE_DIRECTORY_H
#define BUFFERS_PAGE_DIRECTORY_H

#include "storage/bufmgr.h"

#include "pool/pool.h"

#define DIRECTORY_WAYS 4

/* Newest first.  An entry is a buffer's number below bits of its page's hash, or 0. */
typedef struct DirectoryBucket
{
	pg_atomic_uint32 entries[DIRECTORY_WAYS];
} DirectoryBucket;

typedef struct Directory
{
	DirectoryBucket *buckets;
	uint32 nstarts;  /* buckets at which a run can start */
	uint32 run_mask; /* a run of consecutive blocks has consecutive buckets */
	uint32 buffer_mask;
	uint32 nbuffers;
	bool is_local;
} Directory;

typedef struct DirectoryPlace
{
	DirectoryBucket *bucket;
	uint32 fingerprint;
} DirectoryPlace;

#pragma GCC visibility push(hidden)
extern Directory shared_directory;

extern void directory_init(void);
extern const Directory *local_directory(void);
extern void directory_note(const Directory *directory, const PoolKey *key,
						   BlockNumber block, Buffer buffer);
extern void directory_note_last(const Directory *directory, const PoolKey *key,
								BlockNumber block, Buffer buffer);
#pragma GCC visibility pop

static pg_attribute_always_inline DirectoryPlace
directory_place(const Directory *directory, const PoolKey *key, BlockNumber block)
{
	uint64 hash =
		((uint64) key->hash << 32 | (key->hash + (block & ~directory->run_mask))) *
		UINT64CONST(0x9E3779B97F4A7C15);
	uint64 start = ((hash >> 32) * directory->nstarts) >> 32;

	return (DirectoryPlace){
		.bucket = &directory->buckets[start + (block & directory->run_mask)],
		.fingerprint = (uint32) hash & ~directory->buffer_mask};
}

/* Returns a buffer that has held some page, and may hold this one, or InvalidBuffer. */
static pg_attribute_always_inline Buffer
directory_guess(const Directory *directory, const PoolKey *key, BlockNumber block)
{
	DirectoryPlace place = directory_place(directory, key, block);
	uint32 buffer = InvalidBuffer;

	/*
	 * An entry matches if all that is left without the fingerprint is a buffer's number.
	 * That is one comparison, and so compiles to no branch.  The newest match wins.
	 */
#pragma GCC unroll 4
	for (int way = DIRECTORY_WAYS - 1; way >= 0; way--)
	{
		uint32 rest = pg_atomic_read_u32(&place.bucket->entries[way]) ^ place.fingerprint;

		buffer = rest - 1 < directory->nbuffers ? rest : buffer;
	}
	return unlikely(directory->is_local) ? -(Buffer) buffer : (Buffer) buffer;
}

#endif
