/*
 * files.c
 *		The sizes of a relation's forks: on disk, at the most, and as the server caches
 *		them.
 *
 * Removals run after the commit record, where an ERROR is a PANIC.  So nothing here opens
 * a file, and nothing can fail but the allocation of a path or an SMgrRelation, which the
 * server is about to make too.
 */
#include "postgres.h"

#include "access/visibilitymapdefs.h"
#include "storage/fsm_internals.h"

#include "drop/internal.h"

#define BLOCKS_PER_VISIBILITY_PAGE                                                       \
	((BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * BITS_PER_BYTE / BITS_PER_HEAPBLOCK)

/* Calls stat() for one file of a fork.  Returns false, with errno set, if that fails. */
bool
drop_stat_segment(Storage storage, ForkNumber fork, BlockNumber segment,
				  struct stat *status)
{
	char path[MAXPGPATH];

	storage_segment_path(storage, fork, segment, path);
	return stat(path, status) == 0;
}

/*
 * Returns the most blocks that a free space map or a visibility map needs to describe a
 * table of this size.  The free space map is a tree with two levels above its leaves.
 */
BlockNumber
drop_map_blocks(ForkNumber fork, BlockNumber table_blocks)
{
	BlockNumber leaves = table_blocks / SlotsPerFSMPage + 1;

	if (fork == FSM_FORKNUM)
		return leaves + (leaves / SlotsPerFSMPage + 1) + 1;
	BUFFERS_ASSERT(fork == VISIBILITYMAP_FORKNUM);
	return table_blocks / BLOCKS_PER_VISIBILITY_PAGE + 1;
}

int64
drop_total_blocks(const ForkSizes *sizes, int count)
{
	int64 total = 0;

	for (int i = 0; i < count; i++)
	{
		for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
			total += sizes[i].blocks[fork];
	}
	return total;
}

/* Raises the sizes of the two maps to the most that the main fork can have needed. */
void
drop_raise_maps(ForkSizes *sizes)
{
	for (ForkNumber fork = FSM_FORKNUM; fork <= VISIBILITYMAP_FORKNUM; fork++)
	{
		BlockNumber needed = drop_map_blocks(fork, sizes->blocks[MAIN_FORKNUM]);

		sizes->blocks[fork] = Max(sizes->blocks[fork], needed);
	}
}

/*
 * Tells the server which blocks of these relations to look up.  It must remove them next,
 * which also makes it forget these sizes.
 */
void
drop_cache_sizes(const Storage *doomed, int count, const ForkSizes *sizes)
{
	for (int i = 0; i < count; i++)
	{
		SMgrRelation smgr = STORAGE_OPEN(doomed[i]);

		for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
			smgr->smgr_cached_nblocks[fork] = sizes[i].blocks[fork];
	}
}
