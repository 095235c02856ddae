/*
 * io.c
 *		STATE_IO: one backend fills or writes a page while the others sleep.
 *
 * A backend does one I/O at a time, under a counted pin.  Releasing that pin, as
 * any error or exit does, ends the I/O as failed.
 */
#include "postgres.h"

#include "storage/s_lock.h"

#include "compat/platform.h"
#include "pool/internal.h"

/* About the time that copying a page takes. */
#define IO_SPINS 64

static ConditionVariable *
queue_of(const Frame *frame)
{
	return &pool.shared->io_done[frame_number(frame) % POOL_IO_QUEUES];
}

/* Waits until the frame has no I/O in progress.  Caller holds a pin. */
void
io_wait(Frame *frame)
{
	static uint32 wait_event;
	FrameState state;

	for (int spins = 0; spins < IO_SPINS; spins++)
	{
		if (!(frame_state(frame) & STATE_IO))
			return;
		SPIN_DELAY();
	}

	if (wait_event == 0)
		wait_event = compat_wait_event("BuffersIO");
	pool_count(COUNTER_LOCK_WAITS, 1);
	ConditionVariablePrepareToSleep(queue_of(frame));
	while ((state = frame_state(frame)) & STATE_IO)
		if (pg_atomic_compare_exchange_u64(&frame->state, &state,
										   state | STATE_IO_WAITERS))
			ConditionVariableSleep(queue_of(frame), wait_event);
	ConditionVariableCancelSleep();
}

/*
 * Ends our I/O and wakes the waiters.  A failed load leaves the mapping; a failed
 * write leaves the page dirty.  Raises no error.
 */
void
io_end(Frame *frame, bool succeeded)
{
	FrameState state = frame_state(frame);
	FrameState next;

	BUFFERS_ASSERT(state & STATE_IO);
	if (!succeeded && !(state & STATE_VALID))
		pool_retire(frame);

	do
	{
		next = state & ~(STATE_IO | STATE_IO_WAITERS);
		if (!succeeded)
			continue;
		if (state & STATE_VALID)
			next &= (state & STATE_REDIRTIED) ? next : ~STATE_DIRTY;
		else if (state & STATE_MAPPED)
			next |= STATE_VALID;
	} while (!pg_atomic_compare_exchange_u64(&frame->state, &state, next));

	pool_backend.io_record = 0;
	if (state & STATE_IO_WAITERS)
		ConditionVariableBroadcast(queue_of(frame));
}

/*
 * Starts to write a pinned, writable page, and copies it to "image".  False if the
 * page is clean or was dropped, or, without "wait", if it is locked or being
 * written.  "*pin" is replaced by a counted pin.  Caller must not hold the page's
 * content lock.  Nobody waits for that lock with STATE_IO set, so those who wait
 * for a write may hold content locks.
 */
bool
pool_begin_write(PoolPin *pin, bool wait, char *image)
{
	const FrameState wanted = STATE_VALID | STATE_DIRTY;
	Frame *frame = pin->frame;

	BUFFERS_ASSERT(pool_backend.io_record == 0);
	*pin = pin_make_counted(*pin);
	while ((frame_state(frame) & wanted) == wanted)
	{
		FrameState state;
		bool begun = false;

		if (wait)
		{
			io_wait(frame);
			pool_lock(&frame->content_lock, LW_SHARED);
		}
		else if (!LWLockConditionalAcquire(&frame->content_lock, LW_SHARED))
			return false;

		state = frame_state(frame);
		while (!begun && (state & (wanted | STATE_IO)) == wanted)
			begun = pg_atomic_compare_exchange_u64(&frame->state, &state,
												   (state | STATE_IO) & ~STATE_REDIRTIED);
		if (begun)
		{
			pool_backend.io_record = pin->record;
			memcpy(image, frame_page(frame), BLCKSZ);
		}
		LWLockRelease(&frame->content_lock);

		if (begun)
			STOP_POINT("write-copied");
		if (begun || !wait)
			return begun;
	}
	return false;
}

/* The image is written: the page is clean unless it was dirtied since.  Keeps the pin. */
void
pool_finish_write(PoolPin pin)
{
	BUFFERS_ASSERT(pool_backend.io_record == pin.record);
	io_end(pin.frame, true);
	pool_count(COUNTER_WRITES, 1);
}
