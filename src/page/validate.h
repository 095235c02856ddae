/*
 * validate.h
 *		Tells whether a copy still equals its original in shared_buffers, without pinning
 *		or locking that.
 */
#ifndef BUFFERS_PAGE_VALIDATE_H
#define BUFFERS_PAGE_VALIDATE_H

#include "page/page.h"

/*
 * What a frame's descriptor remembers of a copy's original.  A reader has just loaded
 * that cache line to pin the frame.  All but "buffer" is fixed before the frame becomes
 * valid.
 */
typedef struct CopyInfo
{
	uint64 lsn;              /* pd_lsn, as it lies in memory */
	uint32 hole;             /* pd_lower and pd_upper, likewise */
	pg_atomic_uint32 buffer; /* the shared buffer that last held the original */
	uint16 all_visible;      /* pd_flags & PD_ALL_VISIBLE */
	bool serves_scans;       /* see page_serves_scans() */
} CopyInfo;

StaticAssertDecl(sizeof(CopyInfo) <= sizeof(FramePayload),
				 "CopyInfo must fit a frame's payload");

#pragma GCC visibility push(hidden)

/* The bit of an LWLock's state that shows an exclusive holder; see layout_check.c. */
extern uint32 lwlock_exclusive_bit;

#pragma GCC visibility pop

static pg_attribute_always_inline CopyInfo *
copy_info(FramePayload *payload)
{
	void *info = payload;

	return info;
}

static pg_attribute_always_inline bool
state_is_valid_and_unlocked(uint32 state)
{
	return (state & (BM_VALID | BM_LOCKED)) == BM_VALID;
}

static pg_attribute_always_inline bool
header_matches(Buffer buffer, const CopyInfo *info)
{
	const volatile PageHeaderWords *page = page_header_words(server_page(buffer));

	return page->lsn == info->lsn && page->hole == info->hole &&
		   (page->header.pd_flags & PD_ALL_VISIBLE) == info->all_visible;
}

/*
 * Does the shared buffer hold the version of the page that was copied?  If so, leaves the
 * buffer's state in "*state".
 *
 * The server changes a tag under the header lock, clears BM_VALID as it unlocks, and only
 * then overwrites the page.  So a matching tag, then a state that is valid and unlocked,
 * then the header, then the same tag again, show that the header was this page's, unless
 * the buffer was replaced twice within these few loads.  Reading it all again raises that
 * to four times; docs/design.md has the rest.
 *
 * A page that a writer has locked counts as changed, though its LSN has yet to move.
 * Page deletion notes the next transaction ID under that lock, and takes it that no later
 * snapshot can follow the old link.
 */
static pg_attribute_always_inline bool
original_is_unchanged(ServerTag relation, BlockNumber block, Buffer buffer,
					  const CopyInfo *info, uint32 *state)
{
	BufferDesc *desc = GetBufferDescriptor(buffer - 1);

	if (unlikely(!server_buffer_has_tag(desc, relation, block)))
		return false;
	pg_read_barrier();
	if (unlikely(!state_is_valid_and_unlocked(pg_atomic_read_u32(&desc->state)) ||
				 (pg_atomic_read_u32(&desc->content_lock.state) & lwlock_exclusive_bit)))
		return false;
	STOP_POINT("validate-descriptor-read");
	pg_read_barrier();
	if (unlikely(!header_matches(buffer, info)))
		return false;
	STOP_POINT("validate-header-read");
	pg_read_barrier();
	if (unlikely(!server_buffer_has_tag(desc, relation, block)))
		return false;

	pg_read_barrier();
	*state = pg_atomic_read_u32(&desc->state);
	pg_read_barrier();
	if (unlikely(!state_is_valid_and_unlocked(*state) || !header_matches(buffer, info)))
		return false;
	STOP_POINT("validate-header-reread");
	pg_read_barrier();
	return server_buffer_has_tag(desc, relation, block);
}

/*
 * Finds, pins and validates a copy, and counts a hit in the pool and a use of the
 * original. Takes no lock.  Only COPY_CURRENT leaves a pin.
 */
static pg_attribute_always_inline CopyProbe
copy_pin(const Pages *pages, BlockNumber block, bool for_scan, PoolPin *pin)
{
	CopyInfo *info;
	Buffer buffer;
	uint32 state;

	if (!pool_pin(&pages->key, block, pin))
		return COPY_ABSENT;
	info = copy_info(&pin->frame->payload);
	buffer = (Buffer) pg_atomic_read_u32(&info->buffer);
	if (unlikely((for_scan && !info->serves_scans) ||
				 !original_is_unchanged(pages->tag, block, buffer, info, &state)))
	{
		pool_unpin(*pin);
		return COPY_OUTDATED;
	}
	server_buffer_touch(GetBufferDescriptor(buffer - 1), state, BM_MAX_USAGE_COUNT);
	pool_hit(pin->frame);
	return COPY_CURRENT;
}

#endif
