/*
 * directory.c
 *		Lays out the directories, and enters pages in them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "base/base.h"
#include "page/directory.h"

#define ENTRIES_PER_BUFFER 3

/* A memory page of buckets, so that a table's entries take few of the processor's TLB. */
#define MAX_RUN 256

Directory shared_directory;

static uint32
bucket_count(int nbuffers)
{
	return Max((uint32) ((uint64) nbuffers * ENTRIES_PER_BUFFER / DIRECTORY_WAYS), 1);
}

static Size
bytes_needed(int nbuffers)
{
	return bucket_count(nbuffers) * sizeof(DirectoryBucket);
}

static Directory
lay_out(DirectoryBucket *buckets, int nbuffers, bool is_local)
{
	uint32 run = Min(pg_nextpower2_32(bucket_count(nbuffers) / 64 + 1), MAX_RUN);

	return (Directory){.buckets = buckets,
					   .nstarts = bucket_count(nbuffers) - (run - 1),
					   .run_mask = run - 1,
					   .buffer_mask = pg_nextpower2_32((uint32) nbuffers + 1) - 1,
					   .nbuffers = (uint32) nbuffers,
					   .is_local = is_local};
}

static void
reserve(void)
{
	RequestAddinShmemSpace(bytes_needed(NBuffers));
}

static void
start_up(void)
{
	bool found;
	DirectoryBucket *buckets =
		ShmemInitStruct("buffers directory", bytes_needed(NBuffers), &found);

	if (!found)
		memset(buckets, 0, bytes_needed(NBuffers));
	shared_directory = lay_out(buckets, NBuffers, false);
}

void
directory_init(void)
{
	base_add_shared_memory(reserve, start_up);
}

/*
 * Returns this backend's own directory.  NLocBuffer is 0 until the server first needs a
 * local buffer, and then never changes.  So it is laid out at most twice.
 */
const Directory *
local_directory(void)
{
	static Directory local;

	if (local.buckets == NULL || local.nbuffers != (uint32) NLocBuffer)
		local =
			lay_out(MemoryContextAllocExtended(TopMemoryContext, bytes_needed(NLocBuffer),
											   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO),
					NLocBuffer, true);
	return &local;
}

/* Puts a page first in its bucket, at the cost of its old entry or else of the oldest. */
void
directory_note(const Directory *directory, const PoolKey *key, BlockNumber block,
			   Buffer buffer)
{
	DirectoryPlace place = directory_place(directory, key, block);
	uint32 number = (uint32) abs(buffer);
	uint32 entry = place.fingerprint | number;

	BUFFERS_ASSERT(buffer != InvalidBuffer &&
				   BufferIsLocal(buffer) == directory->is_local);
	if (number > directory->nbuffers || directory_guess(directory, key, block) == buffer)
		return;
	for (int way = 0; way < DIRECTORY_WAYS && entry != 0; way++)
	{
		uint32 displaced = pg_atomic_read_u32(&place.bucket->entries[way]);

		pg_atomic_write_u32(&place.bucket->entries[way], entry);
		entry =
			(displaced & ~directory->buffer_mask) == place.fingerprint ? 0 : displaced;
	}
}

/* Enters a page of shared_buffers over its old entry, or else over the oldest. */
void
directory_note_last(const Directory *directory, const PoolKey *key, BlockNumber block,
					Buffer buffer)
{
	DirectoryPlace place = directory_place(directory, key, block);
	pg_atomic_uint32 *entry = place.bucket->entries;

	while (entry < &place.bucket->entries[DIRECTORY_WAYS - 1] &&
		   (pg_atomic_read_u32(entry) & ~directory->buffer_mask) != place.fingerprint)
		entry++;
	pg_atomic_write_u32(entry, place.fingerprint | (uint32) buffer);
}
