/*
 * drop.h
 *		Removal of dropped relations from shared_buffers and from the pool.
 */
#ifndef BUFFERS_DROP_H
#define BUFFERS_DROP_H

#pragma GCC visibility push(hidden)

/* Define buffers.fast_drop and install the hooks.  Call once, while preloading. */
extern void drop_init(void);

#pragma GCC visibility pop

#endif
