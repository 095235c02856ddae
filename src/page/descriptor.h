/*
 * descriptor.h
 *		Reads the server's buffer descriptors and page headers without a lock.
 *
 * Each function here is a few plain loads, whose result may be out of date as it returns.
 * The unions let a tag or a header be read in whole words.
 */
#ifndef BUFFERS_PAGE_DESCRIPTOR_H
#define BUFFERS_PAGE_DESCRIPTOR_H

#include "storage/bufmgr.h"
#include "storage/bufpage.h"

#include "compat/storage.h"
#include "pool/pool.h"

typedef union PageHeaderWords
{
	PageHeaderData header;
	struct
	{
		uint64 lsn;
		uint32 checksum_and_flags;
		uint32 hole; /* pd_lower and pd_upper */
	};
} PageHeaderWords;

StaticAssertDecl(offsetof(PageHeaderWords, hole) == offsetof(PageHeaderData, pd_lower),
				 "pd_lower has moved");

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

/* The buffer tag of a relation's main fork, less the block number. */
typedef struct ServerTag
{
	uint64 tablespace_and_database;
	uint64 number_and_fork;
} ServerTag;

static inline ServerTag
server_tag_of(const PoolRelation *relation)
{
	TagWords words = {.tag.forkNum = MAIN_FORKNUM};

	BUFFER_TAG_TABLESPACE(words.tag) = relation->tablespace;
	BUFFER_TAG_DATABASE(words.tag) = relation->database;
	BUFFER_TAG_NUMBER(words.tag) = relation->number;
	return (ServerTag){words.tablespace_and_database, words.number_and_fork};
}

static pg_attribute_always_inline bool
server_buffer_has_tag(const BufferDesc *desc, ServerTag relation, BlockNumber block)
{
	const volatile void *tag = &desc->tag;
	const volatile TagWords *words = tag;

	return words->block == block && words->number_and_fork == relation.number_and_fork &&
		   words->tablespace_and_database == relation.tablespace_and_database;
}

/* The memory of a shared buffer, which need not be pinned. */
static pg_attribute_always_inline const char *
server_page(Buffer buffer)
{
	return BufferBlocks + (Size) (buffer - 1) * BLCKSZ;
}

static pg_attribute_always_inline const volatile PageHeaderWords *
page_header_words(const volatile void *page)
{
	return page;
}

/*
 * Raises the usage count toward "limit" as ReadBuffer() would, or the server would evict
 * exactly the pages that we use most.  A hot buffer is at the limit, and is not written.
 * Without a pin, at worst this credits the buffer's next page.
 */
static pg_attribute_always_inline void
server_buffer_touch(BufferDesc *desc, uint32 state, uint32 limit)
{
	if (unlikely(BUF_STATE_GET_USAGECOUNT(state) < limit) && !(state & BM_LOCKED))
		pg_atomic_compare_exchange_u32(&desc->state, &state, state + BUF_USAGECOUNT_ONE);
}

#endif
