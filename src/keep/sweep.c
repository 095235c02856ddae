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

/* The file whose page is in this buffer, or NULL.  Raises a page within its share. */
static const KeptFile *
visit(KeptSet set, uint32 index, BlockNumber *block)
{
	BufferDesc *descriptor = GetBufferDescriptor(index);
	BufferTag tag = *(const volatile BufferTag *) &descriptor->tag;
	const KeptFile *file;
	Storage storage;

	if (tag.forkNum != MAIN_FORKNUM ||
		!(pg_atomic_read_u32(&descriptor->state) & BM_VALID))
		return NULL;
	STORAGE_TABLESPACE(storage) = BUFFER_TAG_TABLESPACE(tag);
	STORAGE_DATABASE(storage) = BUFFER_TAG_DATABASE(tag);
	STORAGE_NUMBER(storage) = BUFFER_TAG_NUMBER(tag);
	file = files_find(set, storage);
	if (file != NULL && tag.blockNum < file->share)
		raise_usage(descriptor);
	*block = tag.blockNum;
	return file;
}

/* Goes over all buffers.  Returns one Census for each file, in their order. */
Census *
sweep_census(KeptSet set)
{
	Census *all = palloc0(set.count * sizeof(Census));

	for (int i = 0; i < set.count; i++)
		all[i].present = palloc0(set.files[i].share / BITS_PER_BYTE + 1);
	for (uint32 index = 0; set.count > 0 && index < (uint32) NBuffers; index++)
	{
		BlockNumber block;
		const KeptFile *file = visit(set, index, &block);
		Census *census;

		CHECK_FOR_INTERRUPTS();
		if (file == NULL || block >= file->pages)
			continue;
		census = &all[file - set.files];
		census->resident = Min(census->resident + 1, file->pages);
		if (block < file->share)
		{
			census->present[block / BITS_PER_BYTE] |= 1 << block % BITS_PER_BYTE;
			census->held++;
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
	bool has_moved = distance > 0;
	BlockNumber block;

	swept = hand;
	for (; set.count > 0 && distance > 0; distance--)
	{
		visit(set, index, &block);
		if (++index == (uint32) NBuffers)
			index = 0;
	}
	return has_moved;
}
