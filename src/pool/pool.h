/*
 * pool.h
 *		The buffer pool's interface.  docs/design.md has its invariants.
 *
 * A backend calls pool_attach() before anything else here.  The pool runs no
 * source's code: where a page must be filled or written, it says so and the
 * caller does it.
 *
 * frame.h has the types, and hit.h the inline functions that find and pin a page.
 */
#ifndef BUFFERS_POOL_POOL_H
#define BUFFERS_POOL_POOL_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "pool/hit.h"

#pragma GCC visibility push(hidden)

/* shmem.c */
extern void pool_init(void);
extern void pool_reserve(void);
extern void pool_start_up(void);
extern uint32 pool_frame_count(void);
extern Size pool_metadata_bytes(void);

/* seat.c */
extern TimestampTz pool_read_counters(uint64 totals[POOL_COUNTERS]);
extern void pool_reset_counters(void);

/* pin.c */
extern PoolPin pool_keep_pin(PoolPin pin);

/* load.c */
typedef enum PoolFetch
{
	POOL_FOUND,      /* the pin is on the valid page */
	POOL_MUST_FILL,  /* fill the pinned frame, then pool_finish_load() */
	POOL_MUST_WRITE, /* the pin is on another, dirty page: write it, unpin, ask again */
} PoolFetch;

extern bool pool_pin_if_cached(const PoolKey *key, BlockNumber block, PoolPin *pin);
extern PoolFetch pool_fetch(const PoolKey *key, BlockNumber block, PoolPin *pin);
extern bool pool_try_begin_load(const PoolKey *key, BlockNumber block, PoolPin *pin);
extern void pool_finish_load(PoolPin pin);

/* io.c */
extern bool pool_begin_write(PoolPin *pin, bool wait, char *image);
extern void pool_finish_write(PoolPin pin);

/* clock.c */
extern bool pool_has_free_frame(void);

/* admit.c */
extern bool pool_admits(const PoolKey *key, BlockNumber block, uint32 version);

/* discard.c */
extern void pool_retire(Frame *frame);
extern uint64 pool_discard(const PoolKey *key, BlockNumber first_block);
extern uint64 pool_discard_database(uint32 source, uint32 database);
extern uint64 pool_discard_clean(void);

/* relindex.c */
#define POOL_WALK_BATCH 128

/* A mapped frame as it was at one moment.  It is not pinned. */
typedef struct FrameSighting
{
	Frame *frame;
	uint64 state; /* for the pool to tell whether it holds the same page still */
	BlockNumber block;
	bool dirty;
} FrameSighting;

/* A walk over one relation's frames: set "key", and zero the rest. */
typedef struct PoolWalk
{
	const PoolKey *key;
	uint32 stripe;
	FrameSighting resume;
} PoolWalk;

extern int pool_walk_next(PoolWalk *walk, FrameSighting batch[POOL_WALK_BATCH]);

/* inspect.c */
typedef struct FrameInfo
{
	FrameNo frame;
	bool used; /* holds a valid page; "tag", "payload", "usage" and "dirty" apply */
	bool dirty;
	int usage;
	int64 pins; /* of both kinds */
	PoolTag tag;
	FramePayload payload;
} FrameInfo;

typedef struct PoolScan PoolScan;

extern PoolScan *pool_scan_begin(void);
extern bool pool_scan_next(PoolScan *scan, FrameInfo *info);

/* verify.c */

/* What is wrong with a valid, pinned, read-only page and its payload, or NULL. */
typedef const char *(*PoolPageCheck)(Frame *frame);

extern List *pool_verify(PoolPageCheck check);

#pragma GCC visibility pop

#endif
