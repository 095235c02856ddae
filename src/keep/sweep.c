/*
 * sweep.c
 *		Finds the buffers of kept files, and raises their usage counts.
 *
 * Descriptors are read without their lock or a pin.  A buffer that changes hands
 * meanwhile is miscounted once, or its next page stays a little longer.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "keep/internal.h"

#define MAX_USAGE (BM_MAX_USAGE_COUNT * BUF_USAGECOUNT_ONE)

/* Gives up at the first contention.  Whoever has locked the header will overwrite it. */
static void
raise_usage(BufferDesc *descriptor)
{
	uint32 state = pg_atomic_read_u32(&descriptor->state);

	if ((state & (BM_VALID | BM_LOCKED)) == BM_VALID &&
		(state & BUF_USAGECOUNT_MASK) < MAX_USAGE)
		pg_atomic_compare_exchange_u32(&descriptor->state, &state,
									   (state & ~BUF_USAGECOUNT_MASK) | MAX_USAGE);
}

void
sweep_raise(Buffer buffer)
{
	raise_usage(GetBufferDescriptor(buffer - 1));
}

/* The file whose page was found, or NULL.  Raises a page within its share. */
static const KeptFile *
visit(KeptSet set, const BufferSearch *found)
{
	const KeptFile *file = &set.files[found->member];

	if (found->tag.forkNum != MAIN_FORKNUM ||
		!(pg_atomic_read_u32(&found->descriptor->state) & BM_VALID))
		return NULL;
	if (found->tag.blockNum < file->share)
		raise_usage(found->descriptor);
	return file;
}

/* Goes over all buffers.  Returns one Residency for each file, in their order. */
Residency *
sweep_residency(KeptSet set)
{
	Residency *all = palloc0(set.count * sizeof(Residency));
	BufferSearch search;

	for (int i = 0; i < set.count; i++)
		all[i].present = palloc0(set.files[i].share / BITS_PER_BYTE + 1);
	buffer_search_begin(&search, set.files, set.count, sizeof(KeptFile));
	while (buffer_search_next(&search))
	{
		BlockNumber block = search.tag.blockNum;
		const KeptFile *file = visit(set, &search);
		Residency *residency;

		CHECK_FOR_INTERRUPTS();
		if (file == NULL || block >= file->pages)
			continue;
		residency = &all[file - set.files];
		residency->resident = Min(residency->resident + 1, file->pages);
		if (block < file->share)
		{
			residency->present[block / BITS_PER_BYTE] |= 1 << block % BITS_PER_BYTE;
			residency->held++;
		}
	}
	return all;
}

/*
 * Goes over the buffers that the server's clock hand has passed since the last call.
 * Only the hand lowers a count, so this costs nothing while no page is evicted.  Returns
 * whether the hand has moved.
 */
bool
sweep_behind_hand(KeptSet set)
{
	static uint64 swept;
	uint32 passes;
	uint32 position = (uint32) StrategySyncStart(&passes, NULL);
	uint64 hand = (uint64) passes * (uint64) NBuffers + position;
	uint32 distance = (uint32) Min(hand - swept, (uint64) NBuffers);
	uint32 index = (position + (uint32) NBuffers - distance) % (uint32) NBuffers;
	BufferSearch search;

	if (distance == 0)
		return false;
	swept = hand;
	buffer_search_begin(&search, set.files, set.count, sizeof(KeptFile));
	buffer_search_confine(&search, index, distance);
	while (buffer_search_next(&search))
		visit(set, &search);
	return true;
}
