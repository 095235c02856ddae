/*
 * directory.c
 *		Reserves the directory, and enters pages in it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "base/base.h"
#include "page/directory.h"

#define ENTRIES_PER_BUFFER 3

/* A memory page of buckets, so that a table's entries take few of the processor's TLB. */
#define MAX_RUN 256

Directory directory;

static uint32
bucket_count(void)
{
	return (uint32) ((uint64) NBuffers * ENTRIES_PER_BUFFER / DIRECTORY_WAYS);
}

static Size
bytes_needed(void)
{
	return bucket_count() * sizeof(DirectoryBucket);
}

static void
reserve(void)
{
	RequestAddinShmemSpace(bytes_needed());
}

static void
start_up(void)
{
	bool found;

	directory.buckets = ShmemInitStruct("buffers directory", bytes_needed(), &found);
	if (!found)
		memset(directory.buckets, 0, bytes_needed());

	directory.run_mask = Min(pg_nextpower2_32(bucket_count() / 64 + 1), MAX_RUN) - 1;
	directory.nstarts = bucket_count() - directory.run_mask;
	directory.buffer_mask = pg_nextpower2_32((uint32) NBuffers + 1) - 1;
}

void
directory_init(void)
{
	base_add_shared_memory(reserve, start_up);
}

/* Puts a page first in its bucket, at the cost of its old entry or else of the oldest. */
void
directory_note(const PoolKey *key, BlockNumber block, Buffer buffer)
{
	DirectoryPlace place = directory_place(key, block);
	uint32 entry = place.fingerprint | (uint32) buffer;

	BUFFERS_ASSERT(buffer > 0 && buffer <= NBuffers);
	if (directory_guess(key, block) == buffer)
		return;
	for (int way = 0; way < DIRECTORY_WAYS && entry != 0; way++)
	{
		uint32 displaced = pg_atomic_read_u32(&place.bucket->entries[way]);

		pg_atomic_write_u32(&place.bucket->entries[way], entry);
		entry = (displaced & ~directory.buffer_mask) == place.fingerprint ? 0 : displaced;
	}
}
