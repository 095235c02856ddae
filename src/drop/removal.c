/*
 * removal.c
 *		Decides whether a primary may remove relations by looking up their blocks.
 *
 * The lookups go by the sizes of the files.  If a file was cut from outside, a buffer
 * past its end stays until the cleaner's next pass.  No query can reach it meanwhile,
 * and no new checkpoint.  But an eviction, or a checkpoint that is under way, can try to
 * write it, and that must not fail where it would have succeeded before the removal:
 *
 * - The first file of the main fork stays, emptied, until a checkpoint that waits for the
 *   cleaner.  It takes the write.
 * - Later segments are unlinked at once.  A checkpoint that has one open could write to
 *   it, and then fail to sync it, which is a PANIC.  So we leave the removal to the
 *   server if there is a second segment.
 * - The other forks are unlinked at once too.  They are small, so we look up every block
 *   that they can have, and leave the removal to the server if one lies past the end.
 *
 * Without a cleaner no pass comes after, so a census must come before.
 *
 * All this runs after the commit record, so it must raise no error: see files.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlogutils.h"

#include "drop/internal.h"

/* Does shared_buffers hold this block?  The caller holds no mapping lock. */
static bool
has_buffer(Storage storage, ForkNumber fork, BlockNumber block)
{
	BufferTag tag;
	uint32 hash;
	bool found;

	STORAGE_BUFFER_TAG(tag, storage, fork, block);
	hash = BufTableHashCode(&tag);
	LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
	found = BufTableLookup(&tag, hash) >= 0;
	LWLockRelease(BufMappingPartitionLock(hash));
	return found;
}

/*
 * Has a fork other than the main one a buffer past its end?  A map is searched as far as
 * a table of one segment needs, and an initialization fork as far as the larger map.
 */
static bool
has_buffer_past_end(Storage storage, ForkNumber fork, BlockNumber blocks)
{
	BlockNumber limit =
		drop_map_blocks(fork == INIT_FORKNUM ? FSM_FORKNUM : fork, RELSEG_SIZE);

	for (BlockNumber block = blocks; block < limit; block++)
	{
		if (has_buffer(storage, fork, block))
			return true;
	}
	return false;
}

/* Measures each fork of one relation, 0 for an absent one, and adds them to *total. */
static DropOutcome
measure_relation(Storage storage, ForkSizes *sizes, int64 *total)
{
	struct stat status;

	for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
	{
		int64 blocks = 0;

		if (drop_stat_segment(storage, fork, 0, &status))
			blocks = status.st_size / BLCKSZ;
		else if (errno != ENOENT || fork == MAIN_FORKNUM)
			return DROP_DAMAGED_FILE;

		*total += blocks;
		if (*total >= DROP_BLOCK_LIMIT)
			return DROP_TOO_LARGE;
		sizes->blocks[fork] = (BlockNumber) blocks;
		if (fork != MAIN_FORKNUM &&
			has_buffer_past_end(storage, fork, sizes->blocks[fork]))
			return DROP_DAMAGED_FILE;
	}

	/* The first segment is not full.  VACUUM leaves an empty second one in place. */
	if (drop_stat_segment(storage, MAIN_FORKNUM, 1, &status))
		return status.st_size == 0 ? DROP_TOO_LARGE : DROP_DAMAGED_FILE;
	return errno == ENOENT ? DROP_FAST : DROP_DAMAGED_FILE;
}

/*
 * Raises the sizes until no buffer lies past them, and returns whether lookups still pay.
 * If it has to take a census, in place of the server's scan, *outcome stays as it is.
 */
static bool
bound_by_census(const Storage *doomed, int count, ForkSizes *sizes, DropOutcome *outcome)
{
	bool covered = true;

	for (int i = 0; i < count; i++)
	{
		if (census_obstacle(doomed[i]) != DROP_FAST)
			return false;
		covered = covered && census_covers(doomed[i], sizes[i].blocks[MAIN_FORKNUM]);
	}
	if (!covered)
		census_take();
	for (int i = 0; i < count; i++)
		census_raise(doomed[i], &sizes[i]);
	if (drop_total_blocks(sizes, count) >= DROP_SCAN_THRESHOLD)
		return false;
	if (covered)
		*outcome = DROP_FAST;
	return true;
}

/*
 * Gets ready for the server to remove these relations, whose transaction has ended, and
 * counts them.  If it returns true, all their sizes are cached, and either bound their
 * buffers or will be checked by the cleaner.  Otherwise the server must scan.
 */
bool
drop_prepare_removal(const Storage *doomed, int count)
{
	DropOutcome outcome = drop_obstacle();
	ForkSizes *sizes = NULL;
	int64 total = 0;
	bool by_lookups;

	BUFFERS_ASSERT(!InRecovery && InterruptHoldoffCount > 0 && !IsTransactionState());

	if (outcome == DROP_FAST && count <= DROP_RELATION_LIMIT)
		sizes = palloc_extended(count * sizeof(ForkSizes), MCXT_ALLOC_NO_OOM);
	if (sizes == NULL)
	{
		drop_count(outcome == DROP_FAST ? DROP_TOO_MANY : outcome, count);
		return false;
	}

	for (int i = 0; i < count && outcome == DROP_FAST; i++)
		outcome = measure_relation(doomed[i], &sizes[i], &total);
	if (outcome == DROP_FAST)
		outcome = cleaner_enqueue(doomed, count);
	if (outcome == DROP_NO_CLEANER)
		by_lookups = bound_by_census(doomed, count, sizes, &outcome);
	else
		by_lookups = outcome == DROP_FAST;
	if (by_lookups)
		drop_cache_sizes(doomed, count, sizes);
	pfree(sizes);
	drop_count(outcome, count);
	return by_lookups;
}
