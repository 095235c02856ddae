/*
 * relindex.c
 *		The index from a relation to its frames.
 *
 * A relation's frames form up to INDEX_STRIPES groups, by block number, so that
 * its loaders spread over as many locks.  A group is a doubly linked list whose
 * first frame, the head, doubles as the group's entry in a hash table:
 *
 *	bucket -> head -next_group-> head ...
 *				| next
 *			  frame <-> frame ...
 *
 * There are no entries to allocate, so the index cannot run out, and the key is
 * the head's own tag.  "back" is the previous frame; in a head it is GROUP_HEAD
 * plus the group's size.  All links of a bucket are under its partition lock,
 * which is never held together with a mapping lock.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

#define GROUP_HEAD 0x80000000U

/* Few chains are longer. */
#define PREFETCH_DEPTH 8

/*
 * A relation's buckets are adjacent: one cache line shows that it has no frames.  Block
 * 0 goes to any of them, or small relations would crowd into the first few.
 */
static uint32
bucket_of(const PoolKey *key, BlockNumber block)
{
	uint32 stripe = (block + (key->hash >> 28)) % INDEX_STRIPES;

	return (key->hash * INDEX_STRIPES + stripe) & pool.index_mask;
}

static LWLock *
lock_bucket(uint32 bucket, LWLockMode mode)
{
	LWLock *lock = &pool.index_locks[bucket & pool.lock_mask].lock;

	pool_lock(lock, mode);
	return lock;
}

/* Unlocked, this can miss only a frame that is being loaded right now. */
static bool
bucket_is_empty(uint32 bucket)
{
	return pg_atomic_read_u32(&pool.index_buckets[bucket]) == NO_FRAME;
}

/* The link to the relation's head, or the last link.  Caller holds the lock. */
static pg_atomic_uint32 *
find_group(uint32 bucket, const PoolKey *key)
{
	pg_atomic_uint32 *link = &pool.index_buckets[bucket];
	FrameNo no;

	while ((no = pg_atomic_read_u32(link)) != NO_FRAME &&
		   !pool_same_relation(&pool.frames[no].tag.relation, &key->relation))
		link = &pool.links[no].next_group;
	return link;
}

static uint32
back_of(FrameNo no)
{
	return pg_atomic_read_u32(&pool.links[no].back);
}

static void
set_back(FrameNo no, uint32 back)
{
	pg_atomic_write_u32(&pool.links[no].back, back);
}

static FrameNo
next_group_of(FrameNo no)
{
	return pg_atomic_read_u32(&pool.links[no].next_group);
}

/* The frame is private and tagged. */
void
relindex_insert(const PoolKey *key, Frame *frame)
{
	FrameNo no = frame_number(frame);
	IndexLinks *links = &pool.links[no];
	uint32 bucket = bucket_of(key, frame->tag.block);
	LWLock *lock = lock_bucket(bucket, LW_EXCLUSIVE);
	pg_atomic_uint32 *link = find_group(bucket, key);
	FrameNo head = pg_atomic_read_u32(link);

	if (head == NO_FRAME)
	{
		links->next = NO_FRAME;
		set_back(no, GROUP_HEAD + 1);
		pg_atomic_write_u32(&links->next_group, NO_FRAME);
		pg_atomic_write_u32(link, no);
	}
	else
	{
		links->next = pool.links[head].next;
		set_back(no, head);
		if (links->next != NO_FRAME)
			set_back(links->next, no);
		pool.links[head].next = no;
		set_back(head, back_of(head) + 1);
	}
	LWLockRelease(lock);
}

/* The frame is not mapped, and the caller holds a ref. */
void
relindex_remove(const PoolKey *key, Frame *frame)
{
	FrameNo no = frame_number(frame);
	uint32 bucket = bucket_of(key, frame->tag.block);
	LWLock *lock = lock_bucket(bucket, LW_EXCLUSIVE);
	pg_atomic_uint32 *link = find_group(bucket, key);
	FrameNo head = pg_atomic_read_u32(link);
	FrameNo next = pool.links[no].next;

	BUFFERS_ASSERT(head != NO_FRAME);
	if (no != head)
	{
		pool.links[back_of(no)].next = next;
		if (next != NO_FRAME)
			set_back(next, back_of(no));
		set_back(head, back_of(head) - 1);
	}
	else if (next != NO_FRAME)
	{
		set_back(next, back_of(head) - 1);
		pg_atomic_write_u32(&pool.links[next].next_group, next_group_of(head));
		pg_atomic_write_u32(link, next);
	}
	else
		pg_atomic_write_u32(link, next_group_of(head));
	LWLockRelease(lock);
}

/*
 * Brings a relation's group heads into the processor's cache.  In a large pool each
 * step along a chain is a cache miss, so this follows all the chains side by side.
 * It takes no lock: at worst a chain changes, and we load the wrong lines.
 */
static void
prefetch_groups(const PoolKey *key)
{
	pg_atomic_uint32 *links[INDEX_STRIPES];
	int chains = INDEX_STRIPES;

	for (int stripe = 0; stripe < chains; stripe++)
		links[stripe] = &pool.index_buckets[bucket_of(key, (BlockNumber) stripe)];

	for (int depth = 0; chains > 0 && depth < PREFETCH_DEPTH; depth++)
	{
		FrameNo heads[INDEX_STRIPES];
		int found = 0;

		for (int i = 0; i < chains; i++)
		{
			FrameNo no = pg_atomic_read_u32(links[i]);

			__builtin_prefetch(&pool.frames[no]);
			__builtin_prefetch(&pool.links[no]);
			heads[found] = no;
			found += no != NO_FRAME;
		}
		chains = 0;
		for (int i = 0; i < found; i++)
			if (!pool_same_relation(&pool.frames[heads[i]].tag.relation, &key->relation))
				links[chains++] = &pool.links[heads[i]].next_group;
	}
}

/*
 * The next frames of a relation; 0 at the end.  No lock is kept between calls.
 * Every frame that stays mapped during the whole walk is returned; a few are
 * returned twice if the frame where we meant to resume has gone.
 */
int
pool_walk_next(PoolWalk *walk, FrameSighting batch[POOL_WALK_BATCH])
{
	int n = 0;

	if (walk->stripe == 0)
		prefetch_groups(walk->key);
	for (; walk->stripe < INDEX_STRIPES; walk->stripe++)
	{
		uint32 bucket = bucket_of(walk->key, walk->stripe);
		Frame *resume = walk->resume.frame;
		LWLock *lock;
		FrameNo no;

		walk->resume.frame = NULL;
		if (bucket_is_empty(bucket))
			continue;
		lock = lock_bucket(bucket, LW_SHARED);
		if (resume != NULL && state_same_page(walk->resume.state, frame_state(resume)) &&
			frame_has_tag(resume, walk->key, walk->resume.block))
			no = frame_number(resume);
		else
			no = pg_atomic_read_u32(find_group(bucket, walk->key));

		for (; no != NO_FRAME && walk->resume.frame == NULL; no = pool.links[no].next)
		{
			Frame *frame = &pool.frames[no];
			FrameSighting seen = {
				.frame = frame, .state = frame_state(frame), .block = frame->tag.block};

			if (!(seen.state & STATE_MAPPED))
				continue;
			seen.dirty = (seen.state & STATE_DIRTY) != 0;
			if (n < POOL_WALK_BATCH)
				batch[n++] = seen;
			else
				walk->resume = seen;
		}
		LWLockRelease(lock);
		if (walk->resume.frame != NULL)
			break;
	}
	return n;
}

/* Lists up to "max" of a bucket's relations that are in this database. */
int
relindex_list_database(uint32 bucket, uint32 source, uint32 database,
					   PoolRelation relations[], int max)
{
	int n = 0;
	LWLock *lock;

	if (bucket_is_empty(bucket))
		return 0;
	lock = lock_bucket(bucket, LW_SHARED);
	for (FrameNo no = pg_atomic_read_u32(&pool.index_buckets[bucket]);
		 no != NO_FRAME && n < max; no = next_group_of(no))
	{
		const PoolRelation *relation = &pool.frames[no].tag.relation;

		if (relation->source == source && relation->database == database)
			relations[n++] = *relation;
	}
	LWLockRelease(lock);
	return n;
}

/* Is the frame linked from its neighbour, or from its bucket?  Caller holds a pin. */
bool
relindex_contains(const PoolKey *key, const Frame *frame)
{
	FrameNo no = frame_number(frame);
	uint32 bucket = bucket_of(key, frame->tag.block);
	LWLock *lock = lock_bucket(bucket, LW_SHARED);
	FrameNo head = pg_atomic_read_u32(find_group(bucket, key));
	uint32 back = back_of(no);
	bool found = head == no || (head != NO_FRAME && back <= pool.nframes &&
								pool.links[back].next == no);

	LWLockRelease(lock);
	return found;
}

/* What is wrong with one group, or NULL.  Caller holds the lock. */
static char *
group_problem(uint32 bucket, FrameNo head)
{
	PoolKey key = pool_key(pool.frames[head].tag.relation);
	uint32 size = back_of(head) - GROUP_HEAD;
	uint32 seen = 0;

	if (pg_atomic_read_u32(find_group(bucket, &key)) != head)
		return psprintf("frame %u heads a second group for one relation", head);
	for (FrameNo no = head; no != NO_FRAME; no = pool.links[no].next)
	{
		Frame *frame = &pool.frames[no];
		FrameNo next = pool.links[no].next;

		if (!pool_same_relation(&frame->tag.relation, &key.relation) ||
			bucket_of(&key, frame->tag.block) != bucket ||
			(frame_state(frame) & STATE_FREE))
			return psprintf("frame %u does not belong in the group of frame %u", no,
							head);
		if (next > pool.nframes || (next != NO_FRAME && back_of(next) != no))
			return psprintf("the frame after frame %u does not link back to it", no);
		seen++;
	}
	if (seen != size)
		return psprintf("the group of frame %u has %u frames but counts %u", head, seen,
						size);
	return NULL;
}

List *
relindex_verify(List *problems)
{
	for (uint32 bucket = 0; bucket <= pool.index_mask; bucket++)
	{
		char *problem = NULL;
		LWLock *lock;

		CHECK_FOR_INTERRUPTS();
		if (bucket_is_empty(bucket))
			continue;
		lock = lock_bucket(bucket, LW_SHARED);
		for (FrameNo no = pg_atomic_read_u32(&pool.index_buckets[bucket]), steps = 0;
			 no != NO_FRAME; no = next_group_of(no))
		{
			if (no > pool.nframes || steps++ == pool.nframes)
				problem = psprintf("the chain of index bucket %u does not end", bucket);
			else
				problem = group_problem(bucket, no);
			if (problem != NULL)
				break;
		}
		LWLockRelease(lock);
		if (problem != NULL)
			problems = lappend(problems, problem);
	}
	return problems;
}
