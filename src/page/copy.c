/*
 * copy.c
 *		Takes, refreshes and drops copies of server pages.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "miscadmin.h"

#include "page/guide.h"
#include "page/page.h"

/* A new page, or one written without WAL, could change and keep its LSN of 0. */
static bool
page_is_copyable(Buffer buffer)
{
	return !PageIsNew(BufferGetPage(buffer)) && server_page_version(buffer).lsn != 0;
}

/*
 * Fills and publishes a frame.  Caller holds a share lock on the buffer.
 */
static void
copy_page(const Pages *pages, Buffer buffer, PoolPin pin)
{
	CopyInfo *info = copy_info(pin.frame);
	Page page = frame_page(pin.frame);
	PageHeaderWords words;

	memcpy(page, BufferGetPage(buffer), BLCKSZ);

	/* Setting a hint bit can move the LSN under a share lock, and tear our read. */
	PageSetLSN(page, BufferGetLSNAtomic(buffer));
	memcpy(&words, page, SizeOfPageHeaderData);
	*info = (CopyInfo){.lsn = words.lsn,
					   .flags = PageIsAllVisible(page) ? COPY_ALL_VISIBLE : 0};
	pg_atomic_write_u32(&info->hole, words.hole);
	pg_atomic_write_u32(&info->buffer, (uint32) buffer);
	if (pages->relation->rd_rel->relkind == RELKIND_INDEX)
		guide_describe_btree(pages->relation, page, info);
	guide_describe_spacing(page, info);
	pool_finish_load(pin);
}

/*
 * Is this pinned copy the page that the caller has pinned in the server?  If so,
 * notes the buffer: the server may have evicted the page and read it in elsewhere.
 */
static bool
rebind(Frame *frame, Buffer buffer)
{
	PageVersion version = server_page_version(buffer);

	if (version.lsn != copy_info(frame)->lsn ||
		version.hole != pg_atomic_read_u32(&copy_info(frame)->hole) ||
		(PageIsAllVisible(BufferGetPage(buffer)) != 0) !=
			((copy_info(frame)->flags & COPY_ALL_VISIBLE) != 0))
		return false;
	if (pg_atomic_read_u32(&copy_info(frame)->buffer) != (uint32) buffer)
		pg_atomic_write_u32(&copy_info(frame)->buffer, (uint32) buffer);
	return true;
}

/*
 * Pins a current copy of a block that exists, making one if need be.  False if the
 * page cannot be copied (see page_is_copyable).  Raises an error if every frame is
 * pinned.  Caller holds no buffer lock.
 */
bool
copy_fetch(const Pages *pages, BlockNumber block, PoolPin *pin)
{
	Buffer buffer;
	bool copyable;
	bool refreshing = false;

	if (likely(copy_probe(pages, block, pin) == COPY_CURRENT))
		return true;

	buffer = ReadBuffer(pages->relation, block);
	copyable = page_is_copyable(buffer);

	/* Goes round again only for a stale copy, which it retires. */
	while (copyable)
	{
		if (pool_fetch(&pages->key, block, pin) == POOL_MUST_FILL)
		{
			LockBuffer(buffer, BUFFER_LOCK_SHARE);
			copyable = page_is_copyable(buffer);
			if (copyable)
				copy_page(pages, buffer, *pin);
			LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
			if (!copyable)
				pool_unpin(*pin);
			pool_count(refreshing ? COUNTER_REFRESHES : COUNTER_MISSES, 1);
			break;
		}
		if (rebind(pin->frame, buffer))
		{
			pool_hit(pin->frame);
			break;
		}
		pool_retire(pin->frame);
		pool_unpin(*pin);
		refreshing = true;
		CHECK_FOR_INTERRUPTS();
	}
	ReleaseBuffer(buffer);
	return copyable;
}

/* The page that was missed last, and how often since. */
typedef struct MissRun
{
	uint32 page_hash;
	uint32 repeats;
} MissRun;

/*
 * Does this miss show that the page is in demand?  A run of neighbouring keys misses
 * one page many times in a row and never comes back, so repeats count only once there
 * are more of them than a page has keys.
 */
static bool
miss_shows_demand(const Pages *pages, Buffer buffer, BlockNumber block)
{
	static MissRun runs[2]; /* heap pages, leaves */
	MissRun *run;
	bool is_index = pages->relation->rd_rel->relkind == RELKIND_INDEX;
	uint32 page_hash = pool_page_hash(&pages->key, block);

	if (is_index && !P_ISLEAF(BTPageGetOpaque(BufferGetPage(buffer))))
		return true;
	run = &runs[is_index];
	if (run->page_hash == page_hash)
		return ++run->repeats > MaxIndexTuplesPerPage;
	run->page_hash = page_hash;
	run->repeats = 0;
	return true;
}

/*
 * Offers the pool a page that a lookup had to read from the server; "probe" is what
 * the lookup found.  A first copy takes a free frame at once.  To evict or to
 * refresh, the page must earn it (admit.c).  Never waits for the pool.  Caller holds
 * a pin on the buffer, and says whether it holds a share lock too.
 */
void
copy_offer(const Pages *pages, Buffer buffer, bool locked, CopyProbe probe)
{
	BlockNumber block = BufferGetBlockNumber(buffer);
	uint64 lsn = server_page_version(buffer).lsn;
	uint32 version = (uint32) (lsn ^ lsn >> 32);
	bool stale = probe == COPY_OUTDATED;
	PoolPin pin;

	if (!page_is_copyable(buffer))
		return;
	if (stale && pool_pin(&pages->key, block, &pin))
	{
		bool refresh =
			!rebind(pin.frame, buffer) && pool_admits(&pages->key, block, version);

		if (refresh)
			pool_retire(pin.frame);
		pool_unpin(pin);
		if (!refresh)
			return;
	}
	else if (!pool_has_free_frame() && !(miss_shows_demand(pages, buffer, block) &&
										 pool_admits(&pages->key, block, version)))
		return;

	if (!locked)
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (page_is_copyable(buffer) && pool_try_begin_load(&pages->key, block, &pin))
	{
		copy_page(pages, buffer, pin);
		pool_unpin(pin);
		pool_count(COUNTER_REFRESHES, stale);
	}
	if (!locked)
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
}

/* Makes a copy fail validation, after a change to the original that sets no LSN. */
void
copy_outdate(const Pages *pages, BlockNumber block)
{
	PoolPin pin;

	if (pool_pin(&pages->key, block, &pin))
	{
		pg_atomic_write_u32(&copy_info(pin.frame)->hole, 0);
		pool_unpin(pin);
	}
}

/* Drops a relation's copies from "first_block" on.  Safe after a commit record. */
uint64
copy_discard(Storage storage, BlockNumber first_block)
{
	PoolKey key = copy_key(storage);

	return pool_discard(&key, first_block);
}

uint64
copy_discard_database(Oid database)
{
	return pool_discard_database(POOL_SOURCE_READ_ONLY, database);
}

/*
 * Could a scan use this valid copy now?  Not if its original has changed or left
 * shared_buffers, nor if it is a table page that is not all-visible.  Caller holds a pin.
 */
bool
copy_is_usable(Frame *frame)
{
	PoolKey key = pool_key(frame->tag.relation);
	uint8 flags = copy_info(frame)->flags;

	return flags != 0 && page_is_unchanged(&key, copy_witness(frame, frame->tag.block),
										   (flags & COPY_ALL_VISIBLE) != 0);
}

/* A PoolPageCheck. */
const char *
copy_problem(Frame *frame)
{
	return memcmp(frame_page(frame), &copy_info(frame)->lsn, sizeof(uint64)) != 0
			   ? "holds a copy whose LSN has changed"
			   : NULL;
}
