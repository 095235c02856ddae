/*
 * layout.h
 *		The pool's shared memory, and each backend's private part.
 */
#ifndef BUFFERS_POOL_LAYOUT_H
#define BUFFERS_POOL_LAYOUT_H

#include "common/hashfn.h"
#include "port/atomics.h"
#include "storage/block.h"
#include "storage/condition_variable.h"
#include "storage/lwlock.h"
#include "utils/resowner.h"

#include "pool/state.h"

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

typedef struct pg_attribute_aligned(FRAME_BYTES) Frame
{
	pg_atomic_uint64 state;

	/* Written only while the frame is private; stable under any pin. */
	PoolTag tag;

	/* Next in the mapping's chain (under its lock), or on the free list. */
	pg_atomic_uint32 next;

	union
	{
		uint64 payload[4];   /* POOL_SOURCE_READ_ONLY: its loader's, and opaque to us */
		LWLock content_lock; /* writable sources; needs a pin */
	};
}
Frame;

StaticAssertDecl(sizeof(Frame) == FRAME_BYTES, "a descriptor must be one cache line");

/* A frame's place in the relation index; see relindex.c. */
typedef struct IndexLinks
{
	FrameNo next;
	pg_atomic_uint32 back;
	pg_atomic_uint32 next_group;
} IndexLinks;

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

#define SEAT_SLOTS 32

/* The shared memory that one backend alone writes. */
typedef struct pg_attribute_aligned(PG_CACHE_LINE_SIZE) Seat
{
	pg_atomic_uint32 slots[SEAT_SLOTS];       /* pinned frames, or NO_FRAME */
	pg_atomic_uint64 counters[POOL_COUNTERS]; /* outlive the backend */
	pg_atomic_uint32 tenancy;                 /* odd while a backend sits here */
}
Seat;

#define POOL_IO_QUEUES 32

typedef struct PoolShared
{
	/* Written by loaders, each on its own cache line. */
	pg_atomic_uint64
		free_list pg_attribute_aligned(PG_CACHE_LINE_SIZE); /* change count, FrameNo */
	pg_atomic_uint64 hand pg_attribute_aligned(PG_CACHE_LINE_SIZE);
	pg_atomic_uint64 writable_hand pg_attribute_aligned(PG_CACHE_LINE_SIZE);
	pg_atomic_uint32 writable_frames;

	/* Seldom written. */
	pg_atomic_uint32
		seats_used pg_attribute_aligned(PG_CACHE_LINE_SIZE); /* high-water mark */
	pg_atomic_uint32 admission_deal;
	int content_tranche;
	int map_tranche;
	int index_tranche;
	pg_atomic_uint64 reset_time;
	pg_atomic_uint64 counters_at_reset[POOL_COUNTERS];

	ConditionVariable io_done[POOL_IO_QUEUES] pg_attribute_aligned(PG_CACHE_LINE_SIZE);
} PoolShared;

/* Where everything lies.  Constant after start-up. */
typedef struct Pool
{
	Frame *frames; /* indexed by FrameNo */
	char *pages;
	pg_atomic_uint32 *map_buckets;
	uint32 map_mask;
	uint32 nframes;

	PoolShared *shared; /* NULL unless preloaded */
	Seat *seats;
	IndexLinks *links; /* indexed by FrameNo */
	pg_atomic_uint32 *index_buckets;
	volatile uint16 *sketch; /* nframes cells */
	LWLockPadded *map_locks;
	LWLockPadded *index_locks;
	uint32 index_mask;
	uint32 lock_mask;
	uint32 nseats;
	uint32 max_writable;
	Size metadata_bytes;
} Pool;

/* A backend's note of one pin. */
typedef struct PinRecord
{
	ResourceOwner owner; /* NULL: kept until unpinned or the backend exits */
	uint32 serial;       /* even while the record is unused */
	FrameNo frame;       /* in an unused counted record: the next unused one */
} PinRecord;

/* A pin as its holder sees it.  It may be copied, and is released once. */
typedef struct PoolPin
{
	Frame *frame;
	uint32 record; /* below SEAT_SLOTS: that slot; else a counted pin */
	uint32 serial;
} PoolPin;

typedef struct PoolBackend
{
	Seat *seat;        /* NULL until pool_attach() */
	uint32 free_slots; /* one bit per slot */
	uint32 io_record;  /* the counted record whose frame we fill or write, or 0 */
	PinRecord slot_records[SEAT_SLOTS];
} PoolBackend;

#pragma GCC visibility push(hidden)
extern Pool pool;
extern PoolBackend pool_backend;
#pragma GCC visibility pop

/*
 * Orders an atomic exchange before the loads that follow it.  The server calls such an
 * exchange a full barrier, but on ARM and POWER a later load can pass its store.
 */
static inline void
fence_after_exchange(void)
{
#if !defined(__x86_64__) && !defined(__i386__)
	pg_memory_barrier();
#endif
}

static inline FrameNo
frame_number(const Frame *frame)
{
	return (FrameNo) (frame - pool.frames);
}

static inline char *
frame_page(const Frame *frame)
{
	return pool.pages + (Size) (frame - pool.frames - 1) * BLCKSZ;
}

static inline FrameState
frame_state(Frame *frame)
{
	return pg_atomic_read_u64(&frame->state);
}

static inline bool
pool_same_relation(const PoolRelation *a, const PoolRelation *b)
{
	return memcmp(a, b, sizeof(PoolRelation)) == 0;
}

static inline bool
frame_has_tag(const Frame *frame, const PoolKey *key, BlockNumber block)
{
	return frame->tag.block == block &&
		   pool_same_relation(&frame->tag.relation, &key->relation);
}

static inline PoolKey
pool_key(PoolRelation relation)
{
	uint32 place = murmurhash32(relation.database + relation.tablespace * 0x9E3779B1U +
								relation.source * 0x85EBCA6BU);

	return (PoolKey){.relation = relation, .hash = murmurhash32(relation.number ^ place)};
}

/*
 * Runs of 64 consecutive blocks get consecutive hashes: they cannot collide
 * with each other, and their buckets share cache lines.
 */
static inline uint32
pool_page_hash(const PoolKey *key, BlockNumber block)
{
	return key->hash + block +
		   (uint32) (((block >> 6) * UINT64CONST(0x9E3779B97F4A7C15)) >> 32);
}

#endif
