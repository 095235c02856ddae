/*
 * inspect.c
 *		Reads every descriptor for the views, with no lock.
 *
 * Each frame's row is consistent in itself; the rows are not of one moment.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

struct PoolScan
{
	FrameNo next_frame;
	uint32 next_slot;
	uint32 nslots;
	FrameNo *slots; /* what all slots held at the start, sorted */
};

static int
compare_frames(const void *a, const void *b)
{
	const FrameNo *left = a;
	const FrameNo *right = b;

	return (*left > *right) - (*left < *right);
}

/* Its memory depends on the number of pins, not on the pool's size. */
PoolScan *
pool_scan_begin(void)
{
	PoolScan *scan = palloc0(sizeof(PoolScan));

	scan->slots = slots_collect(&scan->nslots);
	qsort(scan->slots, scan->nslots, sizeof(FrameNo), compare_frames);
	scan->next_frame = 1;
	return scan;
}

/* Describes the next frame, used or not. */
bool
pool_scan_next(PoolScan *scan, FrameInfo *info)
{
	Frame *frame;
	FrameState state;

	if (scan->next_frame > pool.nframes)
		return false;
	CHECK_FOR_INTERRUPTS();
	info->frame = scan->next_frame++;
	frame = &pool.frames[info->frame];
	state = frame_state(frame);

	/* Unpinned: if the frame is recycled meanwhile, frame_peek_tag() says so. */
	pg_read_barrier();
	info->payload = frame->payload;
	info->used = (state & STATE_VALID) && frame_peek_tag(frame, state, &info->tag);
	info->dirty = info->used && (state & STATE_DIRTY);
	info->usage = state_usage(state);
	info->pins = state_pins(state);
	for (; scan->next_slot < scan->nslots && scan->slots[scan->next_slot] == info->frame;
		 scan->next_slot++)
		info->pins++;
	return true;
}
