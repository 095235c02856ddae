/*
 * validate.h
 *		Tells whether a page in shared_buffers has changed, without pinning or locking it.
 */
#ifndef BUFFERS_PAGE_VALIDATE_H
#define BUFFERS_PAGE_VALIDATE_H

#include "storage/bufmgr.h"
#include "storage/bufpage.h"

#include "compat/storage.h"
#include "page/copy_info.h"

/* Enough to tell later, with no pin of any kind, that a page has not changed. */
typedef struct PageWitness
{
	PageVersion version;
	Buffer buffer;
	BlockNumber block;
} PageWitness;

#pragma GCC visibility push(hidden)
extern uint32 lwlock_exclusive_bit;
#pragma GCC visibility pop

/* A page header, as words that can each be read in one load. */
typedef union PageHeaderWords
{
	PageHeaderData header;
	struct
	{
		uint64 lsn;
		uint32 checksum_and_flags;
		uint32 hole;
	};
} PageHeaderWords;

StaticAssertDecl(offsetof(PageHeaderWords, hole) == offsetof(PageHeaderData, pd_lower),
				 "pd_lower has moved");

/* A buffer's tag, likewise. */
typedef union TagWords
{
	BufferTag tag;
	struct
	{
		uint64 tablespace_and_database;
		uint64 number_and_fork;
		BlockNumber block;
	};
} TagWords;

StaticAssertDecl(offsetof(TagWords, block) == offsetof(BufferTag, blockNum),
				 "the buffer tag has changed");

typedef struct ServerTag
{
	uint64 tablespace_and_database;
	uint64 number_and_fork;
} ServerTag;

/* The functions below take addresses and values, which outlast a compiler barrier. */
static pg_attribute_always_inline const volatile PageHeaderWords *
server_page_header(Buffer buffer)
{
	const volatile void *page = BufferBlocks + (Size) (buffer - 1) * BLCKSZ;

	return page;
}

static pg_attribute_always_inline PageVersion
server_page_version(Buffer buffer)
{
	const volatile PageHeaderWords *page = server_page_header(buffer);

	return (PageVersion){.lsn = page->lsn, .hole = page->hole};
}

static pg_attribute_always_inline bool
server_buffer_has_tag(const BufferDesc *desc, ServerTag relation, BlockNumber block)
{
	const volatile void *tag = &desc->tag;
	const volatile TagWords *words = tag;

	return words->block == block && words->number_and_fork == relation.number_and_fork &&
		   words->tablespace_and_database == relation.tablespace_and_database;
}

/* The tag of a relation's main fork, less the block. */
static inline ServerTag
server_tag_of(const PoolRelation *relation)
{
	TagWords words = {.tag.forkNum = MAIN_FORKNUM};

	BUFFER_TAG_TABLESPACE(words.tag) = relation->tablespace;
	BUFFER_TAG_DATABASE(words.tag) = relation->database;
	BUFFER_TAG_NUMBER(words.tag) = relation->number;
	return (ServerTag){words.tablespace_and_database, words.number_and_fork};
}

/*
 * Raises the usage count as ReadBuffer would, or the server would evict exactly the pages
 * that we use most.  A hot buffer is at the maximum, and is not written.  Without a pin,
 * at worst this credits the buffer's next page.
 */
static pg_attribute_always_inline void
server_buffer_touch(BufferDesc *desc, uint32 state)
{
	if (unlikely(BUF_STATE_GET_USAGECOUNT(state) < BM_MAX_USAGE_COUNT) &&
		!(state & BM_LOCKED))
		pg_atomic_compare_exchange_u32(&desc->state, &state, state + BUF_USAGECOUNT_ONE);
}

static pg_attribute_always_inline bool
server_state_is_settled(uint32 state)
{
	return (state & (BM_VALID | BM_LOCKED)) == BM_VALID;
}

static pg_attribute_always_inline bool
server_buffer_has_writer(BufferDesc *desc)
{
	return (pg_atomic_read_u32(&desc->content_lock.state) & lwlock_exclusive_bit) != 0;
}

static pg_attribute_always_inline bool
server_header_matches(const volatile PageHeaderWords *page, PageWitness witness,
					  bool all_visible)
{
	return page->lsn == witness.version.lsn && page->hole == witness.version.hole &&
		   (page->header.pd_flags & PD_ALL_VISIBLE) == (all_visible ? PD_ALL_VISIBLE : 0);
}

/*
 * Does this server buffer hold this version of the page?  Leaves its state in "*state".
 *
 * The server changes a tag under the header lock, clears BM_VALID as it unlocks,
 * and only then overwrites the page.  So a matching tag, then a state that is
 * valid and unlocked, then the header, then the same tag again, show that the
 * header was this page's, unless the buffer was replaced twice within these few loads.
 * Reading it all again raises that to four times; docs/design.md has the rest.
 *
 * A page that a writer has locked counts as changed, though its LSN has yet to move.
 * Page deletion notes the next transaction ID under that lock, and takes it that
 * no later snapshot can follow the old link.
 */
static pg_attribute_always_inline bool
server_buffer_holds(ServerTag relation, PageWitness witness, bool all_visible,
					uint32 *state)
{
	BufferDesc *desc = GetBufferDescriptor(witness.buffer - 1);
	const volatile PageHeaderWords *page = server_page_header(witness.buffer);

	if (unlikely(!server_buffer_has_tag(desc, relation, witness.block)))
		return false;
	pg_read_barrier();
	if (unlikely(!server_state_is_settled(pg_atomic_read_u32(&desc->state)) ||
				 server_buffer_has_writer(desc)))
		return false;
	STOP_POINT("validate-descriptor-read");
	pg_read_barrier();
	if (unlikely(!server_header_matches(page, witness, all_visible)))
		return false;
	STOP_POINT("validate-header-read");
	pg_read_barrier();
	if (unlikely(!server_buffer_has_tag(desc, relation, witness.block)))
		return false;

	pg_read_barrier();
	*state = pg_atomic_read_u32(&desc->state);
	pg_read_barrier();
	if (unlikely(!server_state_is_settled(*state) ||
				 !server_header_matches(page, witness, all_visible)))
		return false;
	STOP_POINT("validate-header-reread");
	pg_read_barrier();
	return server_buffer_has_tag(desc, relation, witness.block);
}

/* server_buffer_holds(), as a use of the page. */
static pg_attribute_always_inline bool
page_is_unchanged(ServerTag relation, PageWitness witness, bool all_visible)
{
	uint32 state;

	if (unlikely(!server_buffer_holds(relation, witness, all_visible, &state)))
		return false;
	server_buffer_touch(GetBufferDescriptor(witness.buffer - 1), state);
	return true;
}

/*
 * A glance reads a pinned page without its content lock.  A writer that overlaps it holds
 * the lock at its beginning or its end, or else has moved the LSN in between.  Once it
 * has begun no tuple moves, since that takes a lock which our pin denies.
 */
static pg_attribute_always_inline bool
glance_begin(Buffer buffer, uint64 *lsn)
{
	bool quiet;

	*lsn = server_page_header(buffer)->lsn;
	pg_read_barrier();
	quiet = !server_buffer_has_writer(GetBufferDescriptor(buffer - 1));
	pg_read_barrier();
	return COMPAT_LOCK_PRECEDES_STORES && quiet;
}

/* Would a share lock have shown the same as was read since glance_begin()? */
static pg_attribute_always_inline bool
glance_end(Buffer buffer, uint64 lsn)
{
	pg_read_barrier();
	if (unlikely(server_buffer_has_writer(GetBufferDescriptor(buffer - 1))))
		return false;
	pg_read_barrier();
	return server_page_header(buffer)->lsn == lsn;
}

#endif
