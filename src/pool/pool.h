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
#include "port/pg_bitutils.h"

#include "pool/layout.h"
#include "testing/hooks.h"

#pragma GCC visibility push(hidden)

/* shmem.c */
extern void pool_init(void);

/* seat.c */
extern void pool_take_seat(void);
extern TimestampTz pool_read_counters(uint64 totals[POOL_COUNTERS]);
extern void pool_reset_counters(void);

/* pin.c */
extern bool pool_pin_counted(Frame *frame, const PoolKey *key, BlockNumber block,
							 PoolPin *pin);
extern void pool_unpin_counted(PoolPin pin);
extern bool pool_pin_is_held(PoolPin pin);
extern PoolPin pool_keep_pin(PoolPin pin);
extern void pool_free_if_unpinned(Frame *frame);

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

/* lock.c */
extern void pool_wait_for_lock(LWLock *lock, LWLockMode mode);

/* clock.c */
extern bool pool_has_free_frame(void);
extern bool pool_seems_exhausted(void);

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
	FrameState state;
	BlockNumber block;
} FrameSighting;

/* A walk over one relation's frames: set "key", and zero the rest. */
typedef struct PoolWalk
{
	const PoolKey *key;
	uint32 stripe;
	FrameSighting resume;
} PoolWalk;

typedef void (*PoolGroupVisitor)(const PoolRelation *relation, uint32 pages, void *arg);

extern int pool_walk_next(PoolWalk *walk, FrameSighting batch[POOL_WALK_BATCH]);
extern void pool_visit_groups(PoolGroupVisitor visit, void *arg);

/* inspect.c */
typedef struct FrameInfo
{
	FrameNo frame;
	bool used; /* holds a valid page; "tag", "usage" and "dirty" apply */
	bool dirty;
	int usage;
	int64 pins; /* of both kinds */
	PoolTag tag;
} FrameInfo;

typedef struct PoolScan PoolScan;

extern PoolScan *pool_scan_begin(void);
extern bool pool_scan_next(PoolScan *scan, FrameInfo *info);

/* verify.c */

/* What is wrong with a valid, pinned, read-only page and its payload, or NULL. */
typedef const char *(*PoolPageCheck)(Frame *frame);

extern List *pool_verify(PoolPageCheck check);

#pragma GCC visibility pop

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
	FrameNo no =
		pg_atomic_read_u32(&pool.map_buckets[pool_page_hash(key, block) & pool.map_mask]);

	for (int steps = 0; no != NO_FRAME && steps < POOL_FIND_STEPS; steps++)
	{
		Frame *frame = &pool.frames[no];

		if (likely(frame_has_tag(frame, key, block)))
			return frame;
		no = pg_atomic_read_u32(&frame->next);
	}
	return NULL;
}

/* Starts to load what pool_find() reads first. */
static pg_attribute_always_inline void
pool_prefetch_bucket(const PoolKey *key, BlockNumber block)
{
	__builtin_prefetch(&pool.map_buckets[pool_page_hash(key, block) & pool.map_mask]);
}

/* And what it reads next. */
static pg_attribute_always_inline void
pool_prefetch_frame(const PoolKey *key, BlockNumber block)
{
	FrameNo first =
		pg_atomic_read_u32(&pool.map_buckets[pool_page_hash(key, block) & pool.map_mask]);

	__builtin_prefetch(&pool.frames[first]);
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
		FrameState state;

		/* Publish, fence, recheck: pairs with the header lock and seats_pin(). */
		pg_atomic_exchange_u32(&pool_backend.seat->slots[slot], frame_number(frame));
		fence_after_exchange();
		STOP_POINT("pin-published");
		state = frame_state(frame);
		pg_read_barrier();
		if (likely((state & (STATE_VALID | STATE_LOCKED)) == STATE_VALID &&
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

/* Also abandons a load or a write begun under this pin.  Raises no error. */
static pg_attribute_always_inline void
pool_unpin(PoolPin pin)
{
	BUFFERS_ASSERT(pool_pin_is_held(pin));
	if (likely(pin.record < SEAT_SLOTS))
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

/* Is it a slot pin, of which a backend has only a few? */
static inline bool
pool_pin_is_light(PoolPin pin)
{
	return pin.record < SEAT_SLOTS;
}

/* May this backend keep a pin that only saves it time?  Slots fill from the lowest. */
static inline bool
pool_has_slots_to_spare(void)
{
	return (pool_backend.free_slots & (1U << (SEAT_SLOTS / 4))) != 0;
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
 * Caller holds a pin on a writable page.  Always a full barrier: a writer that
 * clears STATE_REDIRTIED either sees the change or loses to this.
 */
static inline void
pool_mark_dirty(Frame *frame)
{
	BUFFERS_ASSERT(frame_state(frame) & STATE_WRITABLE);
	pg_atomic_fetch_or_u64(&frame->state, STATE_DIRTY | STATE_REDIRTIED);
}

/* Takes one of our LWLocks. */
static inline void
pool_lock(LWLock *lock, LWLockMode mode)
{
	if (unlikely(!LWLockConditionalAcquire(lock, mode)))
		pool_wait_for_lock(lock, mode);
}

#endif
