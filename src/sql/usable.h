/*
 * usable.h
 *		Tells the pages that a scan can use from those that only fill a frame.
 */
#ifndef BUFFERS_SQL_USABLE_H
#define BUFFERS_SQL_USABLE_H

#include "pool/pool.h"

#pragma GCC visibility push(hidden)

extern bool frame_is_usable(Frame *frame, const PoolKey *key, BlockNumber block);
extern bool frame_is_shown(Frame *frame, const PoolKey *key, BlockNumber block);

#pragma GCC visibility pop

#endif
