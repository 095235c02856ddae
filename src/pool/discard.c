/*
 * discard.c
 *		Takes pages out of the pool without waiting for their pins.
 *
 * Whoever clears a frame's STATE_MAPPED unlinks it.  Discarding copies allocates
 * nothing and raises no error but an interrupt, so it is safe after a commit record.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

/* Caller cleared the frame's STATE_MAPPED, and holds a ref. */
void
frame_unlink(Frame *frame)
{
	PoolKey key = pool_key(frame->tag.relation);

	STOP_POINT("unlink");
	map_remove(&key, frame);
	relindex_remove(&key, frame);
}

/*
 * Retires the page that a frame held in state "seen", unless it has gone or is
 * being written.  On success the caller has a ref.
 */
static bool
retire(Frame *frame, FrameState seen)
{
	FrameState state = frame_state(frame);

	while (state_same_page(seen, state) && !state_is_writing(state))
		if (pg_atomic_compare_exchange_u64(&frame->state, &state, state_retired(state)))
		{
			frame_unlink(frame);
			return true;
		}
	return false;
}

/* Retires a copy, or a page whose load failed.  Caller holds a pin. */
void
pool_retire(Frame *frame)
{
	if (retire(frame, frame_state(frame)))
		frame_unref(frame);
}

/* Retired frames on which we still hold refs, so that the slots are read once for all. */
typedef struct Retired
{
	uint64 total; /* with those already released */
	uint32 count;
	Frame *frames[POOL_WALK_BATCH];
} Retired;

static void
release_retired(Retired *retired)
{
	SlotFilter in_slots;

	if (retired->count == 0)
		return;
	slots_summarize(&in_slots);
	for (uint32 i = 0; i < retired->count; i++)
	{
		Frame *frame = retired->frames[i];

		/*
		 * With no slot, only a counted pin can be left.  A slot that became a
		 * counted pin since we looked was seen, and no new pin can succeed.
		 */
		if (!slot_filter_has(&in_slots, frame_number(frame)) &&
			(frame_state(frame) & (STATE_LOCKED | STATE_PIN_MASK)) == STATE_PIN)
			clock_free_frame(frame);
		else
			frame_unref(frame);
	}
	pool_count(COUNTER_DROPPED_PAGES, retired->count);
	retired->count = 0;
}

/* retire(), into a batch.  Call release_retired() before anything that can fail. */
static bool
retire_into(Retired *retired, Frame *frame, FrameState seen)
{
	if (!retire(frame, seen))
		return false;
	retired->frames[retired->count++] = frame;
	retired->total++;

	/* Frames under our refs look pinned to loaders, so hold few of a small pool's. */
	if (retired->count == Min(lengthof(retired->frames), pool.nframes / 64))
		release_retired(retired);
	return true;
}

/* Waits for a write of the page, if the frame still holds it. */
static void
wait_for_write(const FrameSighting *seen)
{
	PoolPin pin;

	pin_reserve();
	if (!frame_ref_if_mapped(seen->frame))
		return;
	pin = pin_from_ref(seen->frame);
	if (state_same_page(seen->state, frame_state(seen->frame)))
		io_wait(seen->frame);
	pool_unpin(pin);
}

/*
 * Drops a relation's pages from "first_block" on, dirty or not, and returns their
 * number.  On return none of them is being written.  Pages loaded meanwhile may
 * stay.  A caller that must not stop half way holds interrupts.
 */
uint64
pool_discard(const PoolKey *key, BlockNumber first_block)
{
	PoolWalk walk = {.key = key};
	FrameSighting batch[POOL_WALK_BATCH];
	Retired retired;
	int count;

	pool_prefetch_bucket(key, first_block);
	retired.total = retired.count = 0;
	while ((count = pool_walk_next(&walk, batch)) > 0)
	{
		STOP_POINT("discard-listed");
		for (int i = 0; i < count; i++)
			if (batch[i].block >= first_block)
				pool_prefetch_frame(key, batch[i].block);
		for (const FrameSighting *seen = batch; seen < batch + count; seen++)
		{
			if (seen->block < first_block)
				continue;

			/* The tag too: we may have slept for so long that the generation wrapped. */
			while (frame_has_tag(seen->frame, key, seen->block) &&
				   !retire_into(&retired, seen->frame, seen->state) &&
				   state_same_page(seen->state, frame_state(seen->frame)))
			{
				release_retired(&retired);
				wait_for_write(seen);
			}
		}
		release_retired(&retired);
		CHECK_FOR_INTERRUPTS();
	}
	return retired.total;
}

/* Drops a database's pages.  Pages loaded meanwhile may stay. */
uint64
pool_discard_database(uint32 source, uint32 database)
{
	uint64 dropped = 0;

	for (uint32 bucket = 0; bucket <= pool.index_mask;)
	{
		/* A bucket holds two groups on average, at most. */
		PoolRelation relations[64];
		int found = relindex_list_database(bucket, source, database, relations,
										   lengthof(relations));

		for (int i = 0; i < found; i++)
		{
			PoolKey key = pool_key(relations[i]);

			dropped += pool_discard(&key, 0);
		}
		if (found < (int) lengthof(relations))
			bucket++;
	}
	return dropped;
}

/*
 * Drops every copy, and every writable page that is clean and unpinned: the holder
 * of a pin may be about to mark its page dirty.
 */
uint64
pool_discard_clean(void)
{
	Retired retired = {0};

	for (FrameNo no = 1; no <= pool.nframes; no++)
	{
		Frame *frame = &pool.frames[no];
		FrameState state = frame_state(frame);

		if ((state & (STATE_VALID | STATE_WRITABLE)) == STATE_VALID)
			retire_into(&retired, frame, state);
		else if ((state & (STATE_VALID | STATE_DIRTY | STATE_LOCKED | STATE_PIN_MASK)) ==
					 STATE_VALID &&
				 frame_claim(frame, state))
		{
			frame_unlink(frame);
			clock_free_frame(frame);
			pool_count(COUNTER_DROPPED_PAGES, 1);
			retired.total++;
		}
		if (no % POOL_WALK_BATCH == 0 || no == pool.nframes)
		{
			release_retired(&retired);
			CHECK_FOR_INTERRUPTS();
		}
	}
	return retired.total;
}
