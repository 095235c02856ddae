/*
 * map.c
 *		The mapping from a page's tag to its frame: chained hash buckets.
 *
 * Readers take no lock (pool_find).  Changes take the bucket's partition lock, and
 * no other lock inside it.  A frame stays in its chain for a moment after it
 * loses STATE_MAPPED; the flag is what counts.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

static uint32
bucket_of(const PoolKey *key, BlockNumber block)
{
	return pool_page_hash(key, block) & pool.map_mask;
}

static LWLock *
lock_bucket(uint32 bucket, LWLockMode mode)
{
	LWLock *lock = &pool.map_locks[bucket & pool.lock_mask].lock;

	pool_lock(lock, mode);
	return lock;
}

/* The first mapped frame with this tag after "link".  Caller holds the lock. */
static Frame *
search_chain(pg_atomic_uint32 *link, const PoolKey *key, BlockNumber block)
{
	for (FrameNo no = pg_atomic_read_u32(link); no != NO_FRAME;
		 no = pg_atomic_read_u32(&pool.frames[no].next))
	{
		Frame *frame = &pool.frames[no];

		if (frame_has_tag(frame, key, block) && (frame_state(frame) & STATE_MAPPED))
			return frame;
	}
	return NULL;
}

/* A ref on the page's frame, valid or still loading; NULL only if it has none. */
Frame *
map_ref(const PoolKey *key, BlockNumber block)
{
	uint32 bucket = bucket_of(key, block);
	LWLock *lock = lock_bucket(bucket, LW_SHARED);
	Frame *frame = search_chain(&pool.map_buckets[bucket], key, block);

	if (frame != NULL && !frame_ref_if_mapped(frame))
		frame = NULL;
	LWLockRelease(lock);
	return frame;
}

/* Maps a private frame under its tag, as loading, unless that page has a frame. */
bool
map_insert(const PoolKey *key, Frame *frame)
{
	uint32 bucket = bucket_of(key, frame->tag.block);
	pg_atomic_uint32 *head = &pool.map_buckets[bucket];
	LWLock *lock = lock_bucket(bucket, LW_EXCLUSIVE);
	bool vacant = search_chain(head, key, frame->tag.block) == NULL;

	if (vacant)
	{
		pg_atomic_write_u32(&frame->next, pg_atomic_read_u32(head));
		pg_atomic_exchange_u64(&frame->state, state_loading(frame_state(frame)));
		pg_atomic_write_u32(head, frame_number(frame));
	}
	LWLockRelease(lock);
	return vacant;
}

/* Caller cleared the frame's STATE_MAPPED, and holds a ref. */
void
map_remove(const PoolKey *key, Frame *frame)
{
	uint32 bucket = bucket_of(key, frame->tag.block);
	pg_atomic_uint32 *link = &pool.map_buckets[bucket];
	LWLock *lock = lock_bucket(bucket, LW_EXCLUSIVE);
	FrameNo no;

	while ((no = pg_atomic_read_u32(link)) != frame_number(frame))
	{
		BUFFERS_ASSERT(no != NO_FRAME);
		link = &pool.frames[no].next;
	}
	pg_atomic_write_u32(link, pg_atomic_read_u32(&frame->next));
	LWLockRelease(lock);
}

/* Caller holds a pin. */
bool
map_contains(const PoolKey *key, const Frame *frame)
{
	uint32 bucket = bucket_of(key, frame->tag.block);
	LWLock *lock = lock_bucket(bucket, LW_SHARED);
	bool found = search_chain(&pool.map_buckets[bucket], key, frame->tag.block) == frame;

	LWLockRelease(lock);
	return found;
}

/* Checks that each chain ends, and holds only frames that belong in it. */
List *
map_verify(List *problems)
{
	for (uint64 bucket = 0; bucket <= pool.map_mask; bucket++)
	{
		pg_atomic_uint32 *link = &pool.map_buckets[bucket];
		LWLock *lock;
		FrameNo no;

		CHECK_FOR_INTERRUPTS();
		if (pg_atomic_read_u32(link) == NO_FRAME)
			continue;
		lock = lock_bucket((uint32) bucket, LW_SHARED);
		for (uint32 steps = 0; (no = pg_atomic_read_u32(link)) != NO_FRAME; steps++)
		{
			Frame *frame;
			PoolKey key;

			if (no > pool.nframes || steps == pool.nframes)
			{
				problems = lappend(problems,
								   psprintf("the chain of mapping bucket %u does not end",
											(uint32) bucket));
				break;
			}
			frame = &pool.frames[no];
			key = pool_key(frame->tag.relation);
			if (bucket_of(&key, frame->tag.block) != bucket ||
				(frame_state(frame) & STATE_FREE))
				problems = lappend(
					problems, psprintf("frame %u does not belong in mapping bucket %u",
									   no, (uint32) bucket));
			link = &frame->next;
		}
		LWLockRelease(lock);
	}
	return problems;
}
