/*
 * hit.h
 *		Finds, pins and unpins a page inline, and declares the memory that this touches.
 *
 * Other layers call the functions here, through pool.h, and leave the structures alone.
 */
#ifndef BUFFERS_POOL_HIT_H
#define BUFFERS_POOL_HIT_H

#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "utils/resowner.h"

#include "pool/frame.h"
#include "pool/state.h"
#include "testing/hooks.h"

#define SEAT_SLOTS 32

/* Is the seat among those whose slots an evictor reads?  See seat_list.c. */
typedef enum SeatStanding
{
	SEAT_UNLISTED,
	SEAT_LISTED,
	SEAT_LOCKED, /* listed, but someone is checking whether it need be */
} SeatStanding;

/* One backend's shared memory.  Others write only "standing" and "activity_seen". */
typedef struct pg_attribute_aligned(PG_CACHE_LINE_SIZE) Seat
{
	pg_atomic_uint32 slots[SEAT_SLOTS];       /* pinned frames, or NO_FRAME */
	pg_atomic_uint32 standing;                /* a SeatStanding */
	pg_atomic_uint32 activity_seen;           /* hits and misses at the last review */
	pg_atomic_uint64 counters[POOL_COUNTERS]; /* outlive the backend */
}
Seat;

/* Where everything lies.  Constant after start-up. */
typedef struct Pool
{
	Frame *frames; /* indexed by FrameNo */
	char *pages;
	pg_atomic_uint32 *map_buckets;
	uint32 map_mask;
	uint32 nframes;

	/* The rest is for the pool's own files; see layout.h. */
	struct PoolShared *shared; /* NULL unless preloaded */
	Seat *seats;
	pg_atomic_uint32 *tenancies; /* per seat: odd while a backend sits there */
	pg_atomic_uint64 *seat_list; /* a bit per seat: its slots must be read */
	struct IndexLinks *links;    /* indexed by FrameNo */
	pg_atomic_uint32 *index_buckets;
	volatile uint16 *admission_counts; /* nframes of them */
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

/* The hit path's ways out.  seat.c, seat_list.c: */
extern void pool_take_seat(void);
extern bool pool_list_seat(void);

/* pin.c */
extern bool pool_pin_counted(Frame *frame, const PoolKey *key, BlockNumber block,
							 PoolPin *pin);
extern void pool_unpin_counted(PoolPin pin);
extern bool pool_counted_pin_is_held(PoolPin pin);
extern void pool_free_if_unpinned(Frame *frame);

/* lock.c */
extern void pool_wait_for_lock(LWLock *lock, LWLockMode mode);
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

/*
 * Joins the pool.  The only error is that the library was not preloaded, which
 * cannot arise in a hook.
 */
static inline void
pool_attach(void)
{
	if (unlikely(pool_backend.seat == NULL))
		pool_take_seat();
}

static inline void
pool_count(PoolCounter counter, uint64 n)
{
	pg_atomic_uint64 *cell = &pool_backend.seat->counters[counter];

	pg_atomic_write_u64(cell, pg_atomic_read_u64(cell) + n);
}

static pg_attribute_always_inline pg_atomic_uint32 *
pool_bucket(const PoolKey *key, BlockNumber block)
{
	return &pool.map_buckets[pool_page_hash(key, block) & pool.map_mask];
}

static pg_attribute_always_inline void
pool_prefetch_bucket(const PoolKey *key, BlockNumber block)
{
	__builtin_prefetch(pool_bucket(key, block));
}

/* Reads the bucket without its lock: at worst, the wrong descriptor is prefetched. */
static pg_attribute_always_inline void
pool_prefetch_frame(const PoolKey *key, BlockNumber block)
{
	__builtin_prefetch(&pool.frames[pg_atomic_read_u32(pool_bucket(key, block))]);
}

/* Longer than any real chain is likely to be; see pool_find(). */
#define POOL_FIND_STEPS 32

/*
 * The frame that probably holds a page, or NULL.  Takes no lock.
 *
 * A frame can be recycled while we stand on it, which leads us into another
 * chain or the free list.  At worst we miss a cached page, and loaders look
 * again under the lock; or we return a wrong frame, and pinning compares the tag.
 */
static pg_attribute_always_inline Frame *
pool_find(const PoolKey *key, BlockNumber block)
{
	FrameNo no = pg_atomic_read_u32(pool_bucket(key, block));

	for (int steps = 0; no != NO_FRAME && steps < POOL_FIND_STEPS; steps++)
	{
		Frame *frame = &pool.frames[no];

		if (likely(frame_has_tag(frame, key, block)))
			return frame;
		no = pg_atomic_read_u32(&frame->next);
	}
	return NULL;
}

/*
 * Empties a slot.  With no full barrier here, we can miss that the frame has just
 * been retired while the dropper still sees the slot; the clock then frees it.
 */
static pg_attribute_always_inline void
pool_clear_slot(uint32 slot, Frame *frame)
{
	/* Our use of the page ends before anyone can see the slot empty. */
	pg_read_barrier();
	pg_write_barrier();
	pg_atomic_write_u32(&pool_backend.seat->slots[slot], NO_FRAME);
	if (unlikely(frame_state(frame) & STATE_RETIRED))
		pool_free_if_unpinned(frame);
}

/*
 * Pins a frame for the current resource owner, if it holds that page and the
 * page is valid.  Never waits.  The usual case writes only our own seat.
 */
static pg_attribute_always_inline bool
pool_pin_frame(Frame *frame, const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	uint32 free_slots = pool_backend.free_slots;
	PoolPin counted;

	STOP_POINT("pin-found");
	if (likely(free_slots != 0))
	{
		uint32 slot = (uint32) pg_rightmost_one_pos32(free_slots);
		bool listed;
		FrameState state;

		/* Publish, fence, recheck: pairs with the header lock and frame_in_slots(). */
		pg_atomic_exchange_u32(&pool_backend.seat->slots[slot], frame_number(frame));
		fence_after_exchange();
		listed =
			likely(pg_atomic_read_u32(&pool_backend.seat->standing) == SEAT_LISTED) ||
			pool_list_seat();
		STOP_POINT("pin-published");
		state = frame_state(frame);
		pg_read_barrier();
		if (likely(listed && (state & (STATE_VALID | STATE_LOCKED)) == STATE_VALID &&
				   frame_has_tag(frame, key, block)))
		{
			PinRecord *record = &pool_backend.slot_records[slot];

			pool_backend.free_slots = free_slots & (free_slots - 1);
			record->owner = CurrentResourceOwner;
			*pin = (PoolPin){.frame = frame, .record = slot, .serial = ++record->serial};
			return true;
		}
		pool_clear_slot(slot, frame);
		pool_count(COUNTER_PIN_RETRIES, 1);
	}

	/* Through a local, so that the caller's pin can stay in registers. */
	if (!pool_pin_counted(frame, key, block, &counted))
		return false;
	*pin = counted;
	return true;
}

/* Finds and pins a valid page with no lock.  May miss one; see pool_find(). */
static pg_attribute_always_inline bool
pool_pin(const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	Frame *frame = pool_find(key, block);

	return frame != NULL && pool_pin_frame(frame, key, block, pin);
}

/* Is the pin in a slot?  Any other was a write to the frame, and its release is one. */
static inline bool
pool_pin_is_light(PoolPin pin)
{
	return pin.record < SEAT_SLOTS;
}

/* False once the pin was released, by its holder or by its resource owner. */
static inline bool
pool_pin_is_held(PoolPin pin)
{
	return pin.serial % 2 == 1 &&
		   (likely(pool_pin_is_light(pin))
				? pool_backend.slot_records[pin.record].serial == pin.serial
				: pool_counted_pin_is_held(pin));
}

/* Also abandons a load or a write begun under this pin.  Raises no error. */
static pg_attribute_always_inline void
pool_unpin(PoolPin pin)
{
	BUFFERS_ASSERT(pool_pin_is_held(pin));
	if (likely(pool_pin_is_light(pin)))
	{
		pool_backend.slot_records[pin.record].serial++;
		pool_backend.free_slots |= 1U << pin.record;
		pool_clear_slot(pin.record, pin.frame);
	}
	else
		pool_unpin_counted(pin);
}

/* For clean-up that may run after the resource owner's.  Leaves "*pin" with no frame. */
static inline void
pool_unpin_if_held(PoolPin *pin)
{
	if (pin->frame != NULL && pool_pin_is_held(*pin))
		pool_unpin(*pin);
	pin->frame = NULL;
}

/*
 * May this backend keep a pin that only saves it time?  Thousands of open scans must not
 * fill the pool.  Slots fill from the lowest.
 */
static inline bool
pool_has_slots_to_spare(void)
{
	return (pool_backend.free_slots & (1U << (SEAT_SLOTS * 3 / 4))) != 0;
}

/* Counts a hit on a pinned frame.  A hot frame is at the maximum, and is not written. */
static pg_attribute_always_inline void
pool_hit(Frame *frame)
{
	FrameState state = frame_state(frame);

	if (unlikely(state_usage(state) < POOL_MAX_USAGE) && (state & STATE_VALID))
		pg_atomic_compare_exchange_u64(&frame->state, &state, state + STATE_USAGE);
	pool_count(COUNTER_HITS, 1);
}

/*
 * Caller holds the exclusive content lock.  So there is no race: the page becomes clean
 * only by a write that begins after the unlock, and clears STATE_REDIRTIED.
 */
static inline void
pool_mark_dirty(Frame *frame)
{
	const FrameState marked = STATE_DIRTY | STATE_REDIRTIED;

	BUFFERS_ASSERT(frame_state(frame) & STATE_WRITABLE);
	if ((frame_state(frame) & marked) != marked)
		pg_atomic_fetch_or_u64(&frame->state, marked);
}

/* Takes one of our LWLocks. */
static inline void
pool_lock(LWLock *lock, LWLockMode mode)
{
	if (unlikely(!LWLockConditionalAcquire(lock, mode)))
		pool_wait_for_lock(lock, mode);
}

#endif
