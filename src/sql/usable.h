/*
 * usable.h
 *		Tells the pages that a scan can use from those that only fill a frame.
 */
#ifndef BUFFERS_SQL_USABLE_H
#define BUFFERS_SQL_USABLE_H

#include "pool/pool.h"

/* Set "frames", and zero the rest. */
typedef struct ShownScan
{
	PoolScan *frames;
	int count;
	int next;
	FrameInfo batch[32];
} ShownScan;

#pragma GCC visibility push(hidden)

extern bool frame_is_usable(Frame *frame, const PoolKey *key, BlockNumber block);
extern bool frame_is_shown(Frame *frame, const PoolKey *key, BlockNumber block);
extern bool info_is_shown(FrameInfo *info);
extern FrameInfo *shown_scan_next(ShownScan *scan);

#pragma GCC visibility pop

#endif
