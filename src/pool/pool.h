/*
 * pool.h
 *		The buffer pool's interface.  docs/design.md has its invariants.
 *
 * A backend calls pool_attach() before anything else here.  The pool runs no
 * source's code: where a page must be filled or written, it says so and the
 * caller does it.
 */
#ifndef BUFFERS_POOL_POOL_H
#define BUFFERS_POOL_POOL_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "port/atomics.h"
#include "storage/block.h"
#include "storage/lwlock.h"

#define POOL_MAX_USAGE 5

/* Frames are numbered from 1, so that zeroed memory names none. */
typedef uint32 FrameNo;
#define NO_FRAME 0

/* Source 0 holds pages that never change in the pool.  All others are writable. */
#define POOL_SOURCE_READ_ONLY 0

/* The last three numbers mean what the source wants them to. */
typedef struct PoolRelation
{
	uint32 source;
	uint32 tablespace;
	uint32 database;
	uint32 number;
} PoolRelation;

typedef struct PoolTag
{
	PoolRelation relation;
	BlockNumber block;
} PoolTag;

/* A relation with its hash, from pool_key(); worth keeping between pages. */
typedef struct PoolKey
{
	PoolRelation relation;
	uint32 hash;
} PoolKey;

#define FRAME_BYTES 64

/* What a page's loader notes about it.  Opaque to us. */
typedef struct FramePayload
{
	uint64 words[4];
} FramePayload;

/* Callers use the tag and the union, under a pin. */
typedef struct pg_attribute_aligned(FRAME_BYTES) Frame
{
	pg_atomic_uint64 state;

	/* Written only while the frame is private; stable under any pin. */
	PoolTag tag;

	/* Next in the mapping's chain (under its lock), or on the free list. */
	pg_atomic_uint32 next;

	union
	{
		FramePayload payload; /* POOL_SOURCE_READ_ONLY */
		LWLock content_lock;  /* writable sources; needs a pin */
	};
}
Frame;

StaticAssertDecl(sizeof(Frame) == FRAME_BYTES, "a descriptor must be one cache line");

/* A pin as its holder sees it.  It may be copied, and is released once. */
typedef struct PoolPin
{
	Frame *frame;
	uint32 record; /* a slot's number, or a counted pin's */
	uint32 serial;
} PoolPin;

typedef enum PoolCounter
{
	COUNTER_HITS,
	COUNTER_MISSES,
	COUNTER_LOOKUPS,
	COUNTER_LOOKUP_FALLBACKS,
	COUNTER_REFRESHES,
	COUNTER_EVICTIONS,
	COUNTER_DROPPED_PAGES,
	COUNTER_WRITES,
	COUNTER_PIN_RETRIES,
	COUNTER_LOCK_WAITS,
	COUNTER_FAST_DROPS,
	COUNTER_FULL_SCAN_DROPS,

	/* Why a miss had no copy.  They add up to COUNTER_MISSES. */
	COUNTER_MISS_NOT_HOT,         /* the page has yet to earn one */
	COUNTER_MISS_CHANGED,         /* its copy was outdated */
	COUNTER_MISS_NOT_ALL_VISIBLE, /* a table page that VACUUM has yet to mark */
	COUNTER_MISS_NO_LSN,          /* a page that was never written to WAL */
	COUNTER_MISS_NO_ROOM,         /* it has earned one, and no frame was free */
	POOL_COUNTERS
} PoolCounter;

/* Inline; hit.h says what each asks of its caller. */
static inline void pool_attach(void);
static inline void pool_count(PoolCounter counter, uint64 n);
static inline PoolKey pool_key(PoolRelation relation);
static inline bool pool_same_relation(const PoolRelation *a, const PoolRelation *b);
static inline uint32 pool_page_hash(const PoolKey *key, BlockNumber block);
static inline void pool_prefetch_bucket(const PoolKey *key, BlockNumber block);
static inline void pool_prefetch_frame(const PoolKey *key, BlockNumber block);
static inline Frame *pool_find(const PoolKey *key, BlockNumber block);
static inline bool pool_pin(const PoolKey *key, BlockNumber block, PoolPin *pin);
static inline bool pool_pin_frame(Frame *frame, const PoolKey *key, BlockNumber block,
								  PoolPin *pin);
static inline bool pool_pin_is_light(PoolPin pin);
static inline bool pool_pin_is_held(PoolPin pin);
static inline bool pool_has_slots_to_spare(void);
static inline void pool_hit(Frame *frame);
static inline void pool_unpin(PoolPin pin);
static inline void pool_unpin_if_held(PoolPin *pin);
static inline void pool_lock(LWLock *lock, LWLockMode mode);
static inline void pool_mark_dirty(Frame *frame);
static inline FrameNo frame_number(const Frame *frame);
static inline char *frame_page(const Frame *frame);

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

#include "pool/hit.h"

#endif
