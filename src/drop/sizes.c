/*
 * sizes.c
 *		Measuring relations that are about to be removed.
 *
 * While InRecovery is set, the server believes the fork sizes cached in an
 * SMgrRelation.  If it has them all, and they add up to less than NBuffers / 32
 * blocks, it looks those blocks up instead of scanning shared_buffers.  A size
 * that is too small leaves a buffer behind, and a dirty one fails every later
 * checkpoint.
 *
 * A removal is measured after the commit record, where an ERROR is a PANIC.
 * Hence no file is opened, and nothing can fail except the allocation of a path
 * or an SMgrRelation, which the server is about to make anyway.
 */
#include "postgres.h"

#include <sys/stat.h>
#ifdef __linux__
#include <sys/vfs.h>
#endif

#include "access/xact.h"
#include "access/xlogutils.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "drop/internal.h"

/* Below one segment, a fork's first file tells its size. */
#define BLOCK_LIMIT Min(DROP_SCAN_THRESHOLD, RELSEG_SIZE)

/*
 * The system calls grow with the number of relations, while one scan serves
 * them all.  Past this many the scan can be the cheaper.
 */
#define RELATION_LIMIT Max(NBuffers / 512, 8)

typedef struct ForkSizes
{
	BlockNumber blocks[MAX_FORKNUM + 1];
} ForkSizes;

/*
 * Is the relation on a file system known to report sizes exactly?  A network
 * client may answer from an outdated cache.  The caller holds nothing.
 */
static bool
on_local_file_system(Storage storage)
{
#ifdef __linux__
	static const uint32 local_types[] = {
		0x0000EF53, /* ext2, ext3, ext4 */
		0x58465342, /* XFS */
		0x9123683E, /* Btrfs */
		0x2FC12FC1, /* ZFS */
		0xF2F52010, /* F2FS */
		0x01021994, /* tmpfs */
		0x794C7630, /* overlayfs */
	};
	char directory[MAXPGPATH];
	struct statfs status;

	storage_path(storage, MAIN_FORKNUM, directory);
	get_parent_directory(directory);
	if (statfs(directory, &status) != 0)
		return false;

	for (size_t i = 0; i < lengthof(local_types); i++)
	{
		if ((uint32) status.f_type == local_types[i])
			return true;
	}
#endif
	return false;
}

/*
 * Do the sizes of this relation's files bound its buffers?  With
 * zero_damaged_pages, reading past the end yields a valid buffer.
 */
bool
drop_sizes_are_exact(Storage storage)
{
	return !zero_damaged_pages && on_local_file_system(storage);
}

static bool
in_same_directory(Storage a, Storage b)
{
	return STORAGE_TABLESPACE(a) == STORAGE_TABLESPACE(b) &&
		   STORAGE_DATABASE(a) == STORAGE_DATABASE(b);
}

/* Does shared_buffers hold this block?  The caller holds no mapping lock. */
bool
drop_has_buffer(Storage storage, ForkNumber fork, BlockNumber block)
{
	BufferTag tag;
	uint32 hash;
	bool found;

	STORAGE_BUFFER_TAG(tag, storage, fork, block);
	hash = BufTableHashCode(&tag);
	BUFFERS_ASSERT(!LWLockHeldByMe(BufMappingPartitionLock(hash)));
	LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
	found = BufTableLookup(&tag, hash) >= 0;
	LWLockRelease(BufMappingPartitionLock(hash));
	return found;
}

/*
 * Measure each fork of one relation, 0 for an absent one, and add its blocks to
 * *total.  Stops as soon as probing is ruled out.  The caller holds no mapping
 * lock.
 */
static Removal
measure_relation(Storage storage, ForkSizes *sizes, int64 *total)
{
	SMgrRelation smgr = STORAGE_OPEN(storage);
	bool main_missing = false;

	for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
	{
		/* Only replay gets an answer here: no one else changes sizes under it. */
		int64 blocks = smgrnblocks_cached(smgr, fork);

		if (blocks == InvalidBlockNumber)
		{
			char path[MAXPGPATH];
			struct stat status;

			storage_path(storage, fork, path);
			if (stat(path, &status) == 0)
				blocks = (status.st_size + BLCKSZ - 1) / BLCKSZ;
			else if (errno == ENOENT)
			{
				blocks = 0;
				main_missing |= fork == MAIN_FORKNUM;
			}
			else
				return REMOVAL_SCAN;
		}

		*total += blocks;
		if (*total >= BLOCK_LIMIT)
			return REMOVAL_UNCHANGED;
		sizes->blocks[fork] = (BlockNumber) blocks;

		/* A failed extension, or a file that has lost its end. */
		if (drop_has_buffer(storage, fork, sizes->blocks[fork]))
			return REMOVAL_SCAN;
	}

	/*
	 * Replay meets two sound relations without a main fork: an unlogged one, and
	 * one that was removed before the restart.  Neither has a map.
	 */
	if (main_missing && (!InRecovery || sizes->blocks[FSM_FORKNUM] > 0 ||
						 sizes->blocks[VISIBILITYMAP_FORKNUM] > 0))
		return REMOVAL_SCAN;
	return REMOVAL_PROBE;
}

/* Fill sizes[], completely if the result is REMOVAL_PROBE. */
static Removal
measure_relations(const Storage *doomed, int count, ForkSizes *sizes)
{
	int64 total = 0;

	for (int i = 0; i < count; i++)
	{
		Removal removal;

		if ((i == 0 || !in_same_directory(doomed[i], doomed[i - 1])) &&
			!drop_sizes_are_exact(doomed[i]))
			return REMOVAL_UNCHANGED;

		removal = measure_relation(doomed[i], &sizes[i], &total);
		if (removal != REMOVAL_PROBE)
			return removal;
	}
	return REMOVAL_PROBE;
}

/*
 * Decide how the server should find the buffers of these relations, and cache
 * the sizes that lead it there: for all forks of all of them, or for none.
 *
 * Damage calls for a scan that the server might not make alone, since it looks
 * for no buffers of a fork whose file is missing.  A size of NBuffers forces it.
 *
 * The relations can no longer grow, and the server removes them next.  The
 * caller holds no mapping lock, and has not set InRecovery itself.
 */
Removal
drop_cache_sizes(const Storage *doomed, int count)
{
	ForkSizes *sizes;
	Removal removal;

	BUFFERS_ASSERT(InRecovery ? AmStartupProcess() || !IsUnderPostmaster
							  : InterruptHoldoffCount > 0 && !IsTransactionState());

	if (count > RELATION_LIMIT)
		return REMOVAL_UNCHANGED;

	sizes = palloc_extended(count * sizeof(ForkSizes), MCXT_ALLOC_NO_OOM);
	if (sizes == NULL)
		return REMOVAL_UNCHANGED;

	removal = measure_relations(doomed, count, sizes);
	for (int i = 0; i < count && removal != REMOVAL_UNCHANGED; i++)
	{
		SMgrRelation smgr = STORAGE_OPEN(doomed[i]);

		for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
			smgr->smgr_cached_nblocks[fork] =
				removal == REMOVAL_PROBE ? sizes[i].blocks[fork] : (BlockNumber) NBuffers;
	}
	pfree(sizes);
	return removal;
}
