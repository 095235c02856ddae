/*
 * copy.c
 *		Takes, refreshes and drops copies of server pages.
 *
 * A copy is taken under the server's pin and share lock, and never changes afterwards.
 * Nothing tells it when its original does: each reader finds out by validate.h.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "miscadmin.h"

#include "page/internal.h"

/* A new page, or one written without WAL, could change and keep its LSN of 0. */
static bool
page_is_copyable(Buffer buffer)
{
	return !PageIsNew(BufferGetPage(buffer)) &&
		   page_header_words(server_page(buffer))->lsn != 0;
}

/*
 * Can a scan use a copy of this page?  A table page must be all-visible, since a copy of
 * any other would keep stale hint bits and stop pruning.  A B-tree page must be a sound
 * and live one, so that the server's checks see all others.  If the page is not locked,
 * the answer may be out of date.
 */
static bool
page_serves_scans(const Pages *pages, Page page)
{
	const void *special = page + BLCKSZ - MAXALIGN(sizeof(BTPageOpaqueData));
	const BTPageOpaqueData *opaque = special;

	if (pages->relation->rd_rel->relkind != RELKIND_INDEX)
		return PageIsAllVisible(page);
	return PageGetSpecialSize(page) == MAXALIGN(sizeof(BTPageOpaqueData)) &&
		   !P_IGNORE(opaque) && !P_ISMETA(opaque);
}

/* Fills and publishes a frame.  Caller holds a share lock on the buffer. */
static void
copy_page(const Pages *pages, Buffer buffer, PoolPin pin)
{
	CopyInfo *info = copy_info(&pin.frame->payload);
	Page page = frame_page(pin.frame);
	const volatile PageHeaderWords *words = page_header_words(page);

	BUFFERS_ASSERT(LWLockHeldByMe(&GetBufferDescriptor(buffer - 1)->content_lock));
	memcpy(page, BufferGetPage(buffer), BLCKSZ);

	/* Setting a hint bit can move the LSN under a share lock, and tear our read. */
	PageSetLSN(page, BufferGetLSNAtomic(buffer));
	*info = (CopyInfo){.lsn = words->lsn,
					   .hole = words->hole,
					   .all_visible = words->header.pd_flags & PD_ALL_VISIBLE,
					   .serves_scans = page_serves_scans(pages, page)};
	pg_atomic_write_u32(&info->buffer, (uint32) buffer);
	pool_finish_load(pin);
}

/*
 * Is this pinned copy the page that the caller has pinned in the server?  If so,
 * notes the buffer: the server may have evicted the page and read it in elsewhere.
 */
static bool
rebind(Frame *frame, Buffer buffer)
{
	CopyInfo *info = copy_info(&frame->payload);

	if (!header_matches(buffer, info))
		return false;
	if (pg_atomic_read_u32(&info->buffer) != (uint32) buffer)
		pg_atomic_write_u32(&info->buffer, (uint32) buffer);
	return true;
}

/* Finds, pins and validates a copy of any kind of page.  Takes no lock. */
CopyProbe
copy_probe(const Pages *pages, BlockNumber block, PoolPin *pin)
{
	return copy_pin(pages, block, false, pin);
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
	directory_note(pages->directory, &pages->key, block, buffer);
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

/*
 * Makes sure of a copy that scans can use, if the block can have one, and says whether
 * it has.  Unless it "may_evict", it takes only a free frame.  Caller holds no buffer
 * lock.
 */
bool
copy_prewarm(const Pages *pages, BlockNumber block, bool may_evict)
{
	Buffer buffer = ReadBuffer(pages->relation, block);
	bool wanted = page_serves_scans(pages, BufferGetPage(buffer));
	PoolPin pin;

	directory_note(pages->directory, &pages->key, block, buffer);
	copy_drop_if_outdated(pages, buffer, block);
	wanted =
		wanted &&
		(may_evict || pool_has_free_frame() || pool_find(&pages->key, block) != NULL) &&
		copy_fetch(pages, block, &pin);
	if (wanted)
		pool_unpin(pin);
	ReleaseBuffer(buffer);
	return wanted;
}

/*
 * Counts a scan's visit toward a copy of the page, and takes one if the pool admits it
 * and has a frame at once.  Caller holds a pin on the buffer, and no lock.
 */
void
copy_offer(const Pages *pages, Buffer buffer, BlockNumber block)
{
	uint64 lsn = page_header_words(server_page(buffer))->lsn;
	PoolPin pin;

	if (!page_serves_scans(pages, BufferGetPage(buffer)) ||
		!pool_admits(&pages->key, block, (uint32) (lsn ^ lsn >> 32)))
		return;
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (page_is_copyable(buffer) && pool_try_begin_load(&pages->key, block, &pin))
	{
		copy_page(pages, buffer, pin);
		pool_unpin(pin);
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
}

/* Frees the frame of a copy that is not the page which the caller has pinned. */
void
copy_drop_if_outdated(const Pages *pages, Buffer buffer, BlockNumber block)
{
	PoolPin pin;

	if (!pool_pin(&pages->key, block, &pin))
		return;
	if (!rebind(pin.frame, buffer))
		pool_retire(pin.frame);
	pool_unpin(pin);
}

/* Drops a page's copy, if any, which lacks a hint that the original has. */
void
copy_drop(const Pages *pages, BlockNumber block)
{
	PoolPin pin;

	if (pool_pin(&pages->key, block, &pin))
	{
		pool_retire(pin.frame);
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
 * shared_buffers, nor if it is a table page that is not all-visible.  The arguments are a
 * pinned frame's, or a FrameInfo's.
 */
bool
copy_is_usable(const PoolTag *tag, FramePayload *payload)
{
	CopyInfo *info = copy_info(payload);
	uint32 state;

	return info->serves_scans &&
		   original_is_unchanged(server_tag_of(&tag->relation), tag->block,
								 (Buffer) pg_atomic_read_u32(&info->buffer), info,
								 &state);
}

/* Prefetches what copy_is_usable() reads of the server's, for these used frames. */
void
copy_prefetch_originals(FrameInfo *frames, int count)
{
	for (FrameInfo *frame = frames; frame < frames + count; frame++)
		if (frame->tag.relation.source == POOL_SOURCE_READ_ONLY)
		{
			uint32 index = pg_atomic_read_u32(&copy_info(&frame->payload)->buffer) - 1;

			__builtin_prefetch(GetBufferDescriptor(index));
			__builtin_prefetch(BufferBlocks + (Size) index * BLCKSZ);
		}
}

/* A PoolPageCheck. */
const char *
copy_problem(Frame *frame)
{
	return memcmp(frame_page(frame), &copy_info(&frame->payload)->lsn, sizeof(uint64)) !=
				   0
			   ? "holds a copy whose LSN has changed"
			   : NULL;
}
