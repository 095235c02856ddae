/*
 * base.h
 *		What every part of buffers relies on: the main switch, shared memory and workers.
 */
#ifndef BUFFERS_BASE_BASE_H
#define BUFFERS_BASE_BASE_H

#include "postmaster/bgworker.h"

typedef void (*SharedMemoryCallback)(void);

#pragma GCC visibility push(hidden)

/* The setting buffers.enabled.  While it is off, no part acts, whatever sessions set. */
extern bool buffers_enabled;

extern void base_init(void);

/*
 * Registers a part that has shared memory.  Call it while the library is preloaded.
 *
 * "reserve" runs after every library's _PG_init(), and requests memory and locks; it may
 * be NULL.  "start_up" finds or lays out that memory under AddinShmemInitLock, and runs
 * again after a crash.  Both run in the order of registration.
 */
extern void base_add_shared_memory(SharedMemoryCallback reserve,
								   SharedMemoryCallback start_up);

/*
 * RegisterBackgroundWorker(), for a "reserve" callback.  By then every library is loaded,
 * so the worker takes no slot that another needs more, such as the shutdown writer.
 *
 * Returns true if the slot is its own: max_logical_replication_workers are free besides.
 * Otherwise the slot is borrowed, and the worker may run only until base_is_subscriber().
 * The answer holds for the postmaster's life, also for a successor that a backend starts.
 */
extern bool base_register_worker(BackgroundWorker *worker);

/*
 * Is this a primary with a subscription, enabled or not, in any database?  It reads
 * pg_subscription, in a transaction of its own if none is open.  The caller is connected,
 * if only to no database, and holds no lightweight lock.
 */
extern bool base_is_subscriber(void);

#pragma GCC visibility pop

#endif
