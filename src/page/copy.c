/*
 * copy.c
 *		Takes, refreshes and drops copies of server pages.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "page/internal.h"

/*
 * Fills and publishes a frame.  Caller holds a share lock on the buffer.
 */
static void
copy_page(const Pages *pages, Buffer buffer, PoolPin pin)
{
	CopyInfo *info = copy_info(pin.frame);
	Page page = frame_page(pin.frame);
	PageHeaderWords words;

	BUFFERS_ASSERT(content_lock_is(buffer, true) && pool_pin_is_held(pin));
	memcpy(page, BufferGetPage(buffer), BLCKSZ);

	/* Setting a hint bit can move the LSN under a share lock, and tear our read. */
	PageSetLSN(page, BufferGetLSNAtomic(buffer));
	memcpy(&words, page, SizeOfPageHeaderData);
	*info = (CopyInfo){.lsn = words.lsn,
					   .hole = words.hole,
					   .flags = PageIsAllVisible(page) ? COPY_ALL_VISIBLE : 0};
	pg_atomic_write_u32(&info->buffer, (uint32) buffer);
	if (pages_are_of_index(pages))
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

	if (version.lsn != copy_info(frame)->lsn || version.hole != copy_info(frame)->hole ||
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
	directory_note(&pages->key, block, buffer);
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
			pool_count(COUNTER_MISS_NOT_HOT, !refreshing);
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
	bool wanted = pages_are_of_index(pages) || PageIsAllVisible(BufferGetPage(buffer));
	PoolPin pin;

	directory_note(&pages->key, block, buffer);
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
 * Copies a page if a frame is to be had at once.  Caller holds a pin on the buffer, and
 * says whether it holds a share lock too.
 */
bool
copy_try_to_take(const Pages *pages, Buffer buffer, bool locked)
{
	PoolPin pin;
	bool taken;

	if (!locked)
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
	taken = page_is_copyable(buffer) &&
			pool_try_begin_load(&pages->key, BufferGetBlockNumber(buffer), &pin);
	if (taken)
	{
		copy_page(pages, buffer, pin);
		pool_unpin(pin);
	}
	if (!locked)
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return taken;
}

/* Frees the frame of a copy that is not the page which the caller has pinned. */
bool
copy_drop_if_outdated(const Pages *pages, Buffer buffer, BlockNumber block)
{
	PoolPin pin;
	bool outdated;

	if (!pool_pin(&pages->key, block, &pin))
		return false;
	outdated = !rebind(pin.frame, buffer);
	if (outdated)
		pool_retire(pin.frame);
	pool_unpin(pin);
	return outdated;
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
	CopyInfo *info = payload_info(payload);
	uint32 state;

	return info->flags != 0 &&
		   server_buffer_holds(server_tag_of(&tag->relation),
							   info_witness(info, tag->block),
							   (info->flags & COPY_ALL_VISIBLE) != 0, &state);
}

/* Prefetches what copy_is_usable() reads of the server's, for these used frames. */
void
copy_prefetch_originals(FrameInfo *frames, int count)
{
	for (FrameInfo *frame = frames; frame < frames + count; frame++)
		if (frame->tag.relation.source == POOL_SOURCE_READ_ONLY)
		{
			uint32 index = pg_atomic_read_u32(&payload_info(&frame->payload)->buffer) - 1;

			__builtin_prefetch(GetBufferDescriptor(index));
			__builtin_prefetch(BufferBlocks + (Size) index * BLCKSZ);
		}
}

/* A PoolPageCheck. */
const char *
copy_problem(Frame *frame)
{
	return memcmp(frame_page(frame), &copy_info(frame)->lsn, sizeof(uint64)) != 0
			   ? "holds a copy whose LSN has changed"
			   : NULL;
}
