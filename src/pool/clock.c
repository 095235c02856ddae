/*
 * clock.c
 *		Replacement: the free list, the clock sweep and the writable sources' share.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

#define BRIEF_SWEEP_STEPS 32

/* The free list's head counts its changes above the frame number, against ABA. */
static uint64
next_free_head(uint64 head, FrameNo first)
{
	return ((head >> 32) + 1) << 32 | first;
}

bool
pool_has_free_frame(void)
{
	return (FrameNo) pg_atomic_read_u64(&pool.shared->free_list) != NO_FRAME;
}

/* The frame is the caller's alone, and in neither the mapping nor the index. */
void
clock_free_frame(Frame *frame)
{
	FrameState state = frame_state(frame);
	uint64 head = pg_atomic_read_u64(&pool.shared->free_list);

	if (state & STATE_WRITABLE)
		pg_atomic_fetch_sub_u32(&pool.shared->writable_frames, 1);
	pg_atomic_write_u64(&frame->state, state_free(state));
	do
		pg_atomic_write_u32(&frame->next, (FrameNo) head);
	while (!pg_atomic_compare_exchange_u64(&pool.shared->free_list, &head,
										   next_free_head(head, frame_number(frame))));
}

static Frame *
take_free_frame(void)
{
	uint64 head = pg_atomic_read_u64(&pool.shared->free_list);

	while ((FrameNo) head != NO_FRAME)
	{
		Frame *frame = &pool.frames[(FrameNo) head];

		/* If another backend took this frame, "next" is junk and the exchange fails. */
		pg_read_barrier();
		if (pg_atomic_compare_exchange_u64(
				&pool.shared->free_list, &head,
				next_free_head(head, pg_atomic_read_u32(&frame->next))))
		{
			BUFFERS_ASSERT(frame_state(frame) & STATE_FREE);
			pg_atomic_write_u64(&frame->state, state_private(frame_state(frame)));
			return frame;
		}
	}
	return NULL;
}

typedef enum Verdict
{
	VERDICT_IN_USE,
	VERDICT_LATER, /* not now, but it may serve on a later round */
	VERDICT_TAKEN, /* it is private now */
	VERDICT_DIRTY, /* we hold a ref; it could serve once written */
} Verdict;

static Verdict
judge(Frame *frame, bool may_write)
{
	FrameState state = frame_state(frame);

	if (state_pins(state) > 0)
		return VERDICT_IN_USE;
	if (state & (STATE_FREE | STATE_LOCKED))
		return VERDICT_LATER;
	if (state_usage(state) > 0)
	{
		pg_atomic_compare_exchange_u64(&frame->state, &state, state - STATE_USAGE);
		return VERDICT_LATER;
	}
	if ((state & STATE_DIRTY) && (state & STATE_VALID))
	{
		if (!may_write || frame_in_slots(frame))
			return VERDICT_IN_USE;
		return pg_atomic_compare_exchange_u64(&frame->state, &state, state + STATE_PIN)
				   ? VERDICT_DIRTY
				   : VERDICT_LATER;
	}
	if (!frame_claim(frame, state))
		return frame_state(frame) == state ? VERDICT_IN_USE : VERDICT_LATER;
	if (state & STATE_MAPPED)
	{
		frame_unlink(frame);
		pool_count(COUNTER_EVICTIONS, 1);
	}
	return VERDICT_TAKEN;
}

static bool
writable_share_is_full(void)
{
	return pg_atomic_read_u32(&pool.shared->writable_frames) >= pool.max_writable;
}

/* Moves a private frame into or out of the writable sources' share, if there is room. */
static bool
assign_share(Frame *frame, bool writable)
{
	FrameState state = frame_state(frame);
	uint32 count = pg_atomic_read_u32(&pool.shared->writable_frames);

	if (writable == ((state & STATE_WRITABLE) != 0))
		return true;
	if (!writable)
		pg_atomic_fetch_sub_u32(&pool.shared->writable_frames, 1);
	else
		do
		{
			if (count >= pool.max_writable)
				return false;
		} while (!pg_atomic_compare_exchange_u32(&pool.shared->writable_frames, &count,
												 count + 1));
	pg_atomic_write_u64(&frame->state, state ^ STATE_WRITABLE);
	return true;
}

/*
 * A private frame for a copy or for a writable page, or NULL.  A writable source
 * that has its full share recycles within it, under a hand of its own, and does
 * not age the copies.  Only it is offered a dirty frame: then "*dirty" is set and
 * the frame is not private but has our ref.
 */
Frame *
clock_take_frame(bool writable, SweepEffort effort, bool *dirty)
{
	static Frame *offered; /* the last dirty victim: first choice once written */
	uint64 in_use = 0;     /* frames in a row that offered no hope */
	uint64 position = 0;
	const uint32 nframes = pool.nframes;

	*dirty = false;
	for (uint64 steps = 0; in_use / 2 < nframes; steps++)
	{
		bool within_share = writable && writable_share_is_full();
		Frame *frame;

		if (effort == SWEEP_PATIENT)
			CHECK_FOR_INTERRUPTS();
		else if (steps == BRIEF_SWEEP_STEPS)
			break;

		frame = within_share ? NULL : take_free_frame();
		if (frame == NULL)
		{
			Verdict verdict;

			/* Others move the hand too, so before giving up go round once on our own. */
			if (in_use >= nframes)
				position++;
			else if (writable && offered != NULL && !(frame_state(offered) & STATE_DIRTY))
				position = frame_number(offered) - 1;
			else
				position = pg_atomic_fetch_add_u64(
					within_share ? &pool.shared->writable_hand : &pool.shared->hand, 1);
			frame = &pool.frames[position % nframes + 1];

			verdict = within_share && !(frame_state(frame) & STATE_WRITABLE)
						  ? VERDICT_IN_USE
						  : judge(frame, writable);
			in_use = verdict == VERDICT_IN_USE ? in_use + 1 : 0;
			*dirty = verdict == VERDICT_DIRTY;
			offered = *dirty ? frame : NULL;
			if (*dirty)
				return frame;
			if (verdict != VERDICT_TAKEN)
				continue;
		}
		if (assign_share(frame, writable))
			return frame;
		clock_free_frame(frame);
	}
	return NULL;
}

/* The free list has no lock: what we find counts only if its head did not change. */
List *
clock_verify(List *problems)
{
	uint64 head = pg_atomic_read_u64(&pool.shared->free_list);
	FrameNo no = (FrameNo) head;

	pg_read_barrier();
	for (uint32 steps = 0; no != NO_FRAME && no <= pool.nframes && steps < pool.nframes;
		 steps++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!(frame_state(&pool.frames[no]) & STATE_FREE))
			break;
		no = pg_atomic_read_u32(&pool.frames[no].next);
	}
	pg_read_barrier();
	if (no != NO_FRAME && pg_atomic_read_u64(&pool.shared->free_list) == head)
		problems = lappend(problems, psprintf("the free list is broken at frame %u", no));
	if (pg_atomic_read_u32(&pool.shared->writable_frames) > pool.max_writable)
		problems =
			lappend(problems, pstrdup("writable pages exceed their share of the pool"));
	return problems;
}
