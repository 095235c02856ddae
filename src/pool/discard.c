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

/* Gives up our refs on retired frames, reading the slots once for all of them. */
static void
release_retired(Frame *frames[], int count)
{
	SlotFilter in_slots;

	if (count == 0)
		return;
	seats_filter(&in_slots);
	for (int i = 0; i < count; i++)
	{
		/*
		 * With no slot, only a counted pin can be left.  A slot that became a
		 * counted pin since we looked was seen, and no new pin can succeed.
		 */
		if (!slot_filter_has(&in_slots, frame_number(frames[i])) &&
			(frame_state(frames[i]) & (STATE_LOCKED | STATE_PIN_MASK)) == STATE_PIN)
			clock_free_frame(frames[i]);
		else
			frame_unref(frames[i]);
	}
	pool_count(COUNTER_DROPPED_PAGES, (uint64) count);
}

/* Retires a page that was being written, once the write has ended. */
static bool
retire_after_write(const FrameSighting *seen)
{
	while (state_same_page(seen->state, frame_state(seen->frame)))
	{
		PoolPin pin;

		if (retire(seen->frame, seen->state))
			return true;
		pin_reserve();
		if (!frame_ref_if_mapped(seen->frame))
			break;
		pin = pin_from_ref(seen->frame);
		if (state_same_page(seen->state, frame_state(seen->frame)))
			io_wait(seen->frame);
		pool_unpin(pin);
	}
	return false;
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
	uint64 dropped = 0;
	int seen;

	while ((seen = pool_walk_next(&walk, batch)) > 0)
	{
		Frame *retired[POOL_WALK_BATCH];
		int nretired = 0;
		int nleft = 0;

		STOP_POINT("discard-listed");
		for (int i = 0; i < seen; i++)
		{
			if (batch[i].block < first_block)
				continue;
			if (retire(batch[i].frame, batch[i].state))
				retired[nretired++] = batch[i].frame;
			else
				batch[nleft++] = batch[i];
		}
		release_retired(retired, nretired);
		dropped += (uint64) nretired;

		for (int i = 0; i < nleft; i++)
			if (retire_after_write(&batch[i]))
			{
				release_retired(&batch[i].frame, 1);
				dropped++;
			}
		CHECK_FOR_INTERRUPTS();
	}
	return dropped;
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
	uint64 dropped = 0;

	for (FrameNo first = 1; first <= pool.nframes; first += POOL_WALK_BATCH)
	{
		Frame *retired[POOL_WALK_BATCH];
		int nretired = 0;

		CHECK_FOR_INTERRUPTS();
		for (FrameNo no = first; no < first + POOL_WALK_BATCH && no <= pool.nframes; no++)
		{
			Frame *frame = &pool.frames[no];
			FrameState state = frame_state(frame);

			if (!(state & STATE_VALID))
				continue;
			if (!(state & STATE_WRITABLE))
			{
				if (retire(frame, state))
					retired[nretired++] = frame;
			}
			else if (!(state & (STATE_DIRTY | STATE_LOCKED | STATE_PIN_MASK)) &&
					 frame_claim(frame, state))
			{
				frame_unlink(frame);
				clock_free_frame(frame);
				pool_count(COUNTER_DROPPED_PAGES, 1);
				dropped++;
			}
		}
		release_retired(retired, nretired);
		dropped += (uint64) nretired;
	}
	return dropped;
}
