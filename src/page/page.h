/*
 * page.h
 *		The page source for table and B-tree pages: validated copies.
 *
 * A copy never changes.  Each use of it compares its version with the page in the
 * server's buffer, without pinning or locking that.  See docs/design.md.
 */
#ifndef BUFFERS_PAGE_PAGE_H
#define BUFFERS_PAGE_PAGE_H

#include "storage/bufmgr.h"
#include "storage/bufpage.h"

#include "compat/storage.h"
#include "page/copy_info.h"
#include "pool/pool.h"

/* The main fork of a heap or B-tree that needs WAL; from pages_open(). */
typedef struct Pages
{
	PoolKey key;
	Relation relation;
} Pages;

/* Enough to tell later, with no pin of any kind, that a page has not changed. */
typedef struct PageWitness
{
	PageVersion version;
	Buffer buffer;
	BlockNumber block;
} PageWitness;

typedef enum CopyProbe
{
	COPY_CURRENT,  /* the pin is on a current copy */
	COPY_ABSENT,   /* no copy */
	COPY_OUTDATED, /* a copy that we could not validate */
} CopyProbe;

#pragma GCC visibility push(hidden)

/* copy.c */
extern bool copy_fetch(const Pages *pages, BlockNumber block, PoolPin *pin);
extern void copy_offer(const Pages *pages, Buffer buffer, bool locked, CopyProbe probe);
extern void copy_outdate(const Pages *pages, BlockNumber block);
extern bool copy_is_usable(Frame *frame);
extern const char *copy_problem(Frame *frame);
extern uint64 copy_discard(Storage storage, BlockNumber first_block);
extern uint64 copy_discard_database(Oid database);

/* layout_check.c */
extern uint32 lwlock_exclusive_bit;
extern void pages_init(void);

#pragma GCC visibility pop

static inline PoolKey
copy_key(Storage storage)
{
	return pool_key((PoolRelation){.source = POOL_SOURCE_READ_ONLY,
								   .tablespace = STORAGE_TABLESPACE(storage),
								   .database = STORAGE_DATABASE(storage),
								   .number = STORAGE_NUMBER(storage)});
}

/* Caller holds a lock on the relation for as long as it uses the result. */
static inline Pages
pages_open(Relation relation)
{
	return (Pages){.key = copy_key(STORAGE_OF_RELATION(relation)), .relation = relation};
}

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
server_buffer_has_tag(const volatile BufferDesc *desc, const PoolKey *key,
					  BlockNumber block)
{
	return ((desc->tag.blockNum ^ block) |
			(BUFFER_TAG_NUMBER(desc->tag) ^ key->relation.number) |
			(BUFFER_TAG_DATABASE(desc->tag) ^ key->relation.database) |
			(BUFFER_TAG_TABLESPACE(desc->tag) ^ key->relation.tablespace) |
			(uint32) (desc->tag.forkNum ^ MAIN_FORKNUM)) == 0;
}

/*
 * Does this server buffer hold this version of the page?
 *
 * The server changes a tag under the header lock, clears BM_VALID as it unlocks,
 * and only then overwrites the page.  So a matching tag, then a state that is
 * valid and unlocked, then the header, then the same tag again, show that the
 * header was this page's.  The exception is a buffer that is replaced twice within
 * these few loads; docs/design.md says what else it takes for that to mislead.
 *
 * A page that a writer has locked counts as changed, though its LSN has yet to move.
 * Page deletion notes the next transaction ID under that lock, and takes it that
 * no later snapshot can follow the old link.
 */
static pg_attribute_always_inline bool
page_is_unchanged(const PoolKey *key, PageWitness witness, bool all_visible)
{
	BufferDesc *desc = GetBufferDescriptor(witness.buffer - 1);
	const volatile PageHeaderWords *page = server_page_header(witness.buffer);
	uint32 state;

	if (unlikely(!server_buffer_has_tag(desc, key, witness.block)))
		return false;
	pg_read_barrier();
	state = pg_atomic_read_u32(&desc->state);
	if (unlikely((state & (BM_VALID | BM_LOCKED)) != BM_VALID ||
				 (pg_atomic_read_u32(&desc->content_lock.state) & lwlock_exclusive_bit)))
		return false;
	STOP_POINT("validate-descriptor-read");
	pg_read_barrier();
	if (unlikely(page->lsn != witness.version.lsn || page->hole != witness.version.hole ||
				 ((page->header.pd_flags & PD_ALL_VISIBLE) != 0) != all_visible))
		return false;
	STOP_POINT("validate-header-read");
	pg_read_barrier();
	if (unlikely(!server_buffer_has_tag(desc, key, witness.block)))
		return false;

	/*
	 * Raise the usage count as a pin would, or the server would evict exactly the
	 * originals that we use most.  A hot buffer is at the maximum, and is not
	 * written.  At worst this credits the buffer's next page.
	 */
	if (unlikely(BUF_STATE_GET_USAGECOUNT(state) < BM_MAX_USAGE_COUNT))
		pg_atomic_compare_exchange_u32(&desc->state, &state, state + BUF_USAGECOUNT_ONE);
	return true;
}

/* Caller holds a pin on the copy. */
static pg_attribute_always_inline PageWitness
copy_witness(Frame *frame, BlockNumber block)
{
	return (PageWitness){.version = {.lsn = copy_info(frame)->lsn,
									 .hole = pg_atomic_read_u32(&copy_info(frame)->hole)},
						 .buffer = (Buffer) pg_atomic_read_u32(&copy_info(frame)->buffer),
						 .block = block};
}

/* Caller holds a pin on the copy. */
static pg_attribute_always_inline bool
copy_is_current(const Pages *pages, Frame *frame, BlockNumber block)
{
	return page_is_unchanged(&pages->key, copy_witness(frame, block),
							 (copy_info(frame)->flags & COPY_ALL_VISIBLE) != 0);
}

/* The hit path: finds, pins and validates a copy.  Takes no lock, and counts a hit. */
static pg_attribute_always_inline CopyProbe
copy_probe(const Pages *pages, BlockNumber block, PoolPin *pin)
{
	if (unlikely(!pool_pin(&pages->key, block, pin)))
		return COPY_ABSENT;
	if (unlikely(!copy_is_current(pages, pin->frame, block)))
	{
		pool_unpin(*pin);
		return COPY_OUTDATED;
	}
	pool_hit(pin->frame);
	return COPY_CURRENT;
}

#endif
