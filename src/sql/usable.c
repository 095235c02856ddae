/*
 * usable.c
 *		Tells the pages that a scan can use from those that only fill a frame.
 */
#include "postgres.h"

#include "page/page.h"
#include "sql/usable.h"

/*
 * Does the frame, which the caller need not pin, hold a usable copy of that page?  Raises
 * no usage count, here or in the server.
 */
bool
frame_is_usable(Frame *frame, const PoolKey *key, BlockNumber block)
{
	PoolPin pin;
	bool usable;

	if (!pool_pin_frame(frame, key, block, &pin))
		return false;
	usable = copy_is_usable(&frame->tag, &frame->payload);
	pool_unpin(pin);
	return usable;
}

static bool
needs_to_be_usable(const PoolRelation *relation)
{
	return relation->source == POOL_SOURCE_READ_ONLY;
}

/* Do the views count the page that was seen in this frame? */
bool
frame_is_shown(Frame *frame, const PoolKey *key, BlockNumber block)
{
	return !needs_to_be_usable(&key->relation) || frame_is_usable(frame, key, block);
}

/* The same for a used frame from shown_scan_next(). */
bool
info_is_shown(FrameInfo *info)
{
	return !needs_to_be_usable(&info->tag.relation) ||
		   copy_is_usable(&info->tag, &info->payload);
}

/* The next used frame, or NULL.  A batch at a time, so that the cache misses overlap. */
FrameInfo *
shown_scan_next(ShownScan *scan)
{
	if (scan->next == scan->count)
	{
		scan->next = scan->count = 0;
		while (scan->count < (int) lengthof(scan->batch) &&
			   pool_scan_next(scan->frames, &scan->batch[scan->count]))
			scan->count += scan->batch[scan->count].used;
		copy_prefetch_originals(scan->batch, scan->count);
	}
	return scan->next < scan->count ? &scan->batch[scan->next++] : NULL;
}
