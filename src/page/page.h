/*
 * page.h
 *		The only way to a page of a table or a B-tree.
 *
 * A reader first tries pages_pin_copy().  Failing that it calls pages_pin_buffer(), which
 * goes by the directory or else by ReadBuffer, and then pages_offer().  docs/design.md
 * says why each way is safe.
 */
#ifndef BUFFERS_PAGE_PAGE_H
#define BUFFERS_PAGE_PAGE_H

#include "executor/instrument.h"

#include "compat/stats.h"
#include "page/directory.h"
#include "page/guide.h"
#include "page/validate.h"

/* Visits, by the way that they took. */
typedef struct PageCounts
{
	uint64 copy_hits;
	uint64 located_hits;
	uint64 misses;
} PageCounts;

/* One reader's view of the main fork of a heap or B-tree that needs WAL. */
typedef struct Pages
{
	PoolKey key;
	ServerTag tag;
	Relation relation;
	PageCounts counts;
	uint16 advice_left;    /* pages that we may still offer to pages_advise() */
	uint8 advice_distance; /* how many advised pages may be yet to be read */
	uint8 slow_reads;      /* a bit for each of the last eight reads that we timed */
	uint8 untimed;         /* calls of ReadBuffer since the last that we timed */
} Pages;

typedef enum CopyProbe
{
	COPY_CURRENT,  /* the pin is on a current copy */
	COPY_ABSENT,   /* no copy */
	COPY_OUTDATED, /* a copy that we could not validate */
	COPY_UNWANTED, /* the reader has no use for one */
} CopyProbe;

/* The greatest Pages.advice_distance. */
#define MAX_READ_AHEAD 64

#pragma GCC visibility push(hidden)

/* buffer.c */
extern void pages_start_up(void);
extern Buffer pages_read_buffer(Pages *pages, BlockNumber block);
extern void pages_count_read(Pages *pages, Buffer buffer);

/* directory.c */
extern void pages_reserve(void);

/* earn.c */
extern void pages_offer(const Pages *pages, Buffer buffer, BlockNumber block, bool locked,
						CopyProbe probe);

/* read_ahead.c */
extern void pages_init(void);
extern bool pages_advise(Pages *pages, BlockNumber block);

/* copy.c */
extern bool copy_fetch(const Pages *pages, BlockNumber block, PoolPin *pin);
extern bool copy_prewarm(const Pages *pages, BlockNumber block, bool may_evict);
extern void copy_drop(const Pages *pages, BlockNumber block);
extern bool copy_is_usable(const PoolTag *tag, FramePayload *payload);
extern void copy_prefetch_originals(FrameInfo *frames, int count);
extern const char *copy_problem(Frame *frame);
extern uint64 copy_discard(Storage storage, BlockNumber first_block);
extern uint64 copy_discard_database(Oid database);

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
	PoolKey key = copy_key(STORAGE_OF_RELATION(relation));

	return (Pages){.key = key, .tag = server_tag_of(&key.relation), .relation = relation};
}

static pg_attribute_always_inline PageWitness
info_witness(CopyInfo *info, BlockNumber block)
{
	return (PageWitness){.version = {.lsn = info->lsn, .hole = info->hole},
						 .buffer = (Buffer) pg_atomic_read_u32(&info->buffer),
						 .block = block};
}

/* Caller holds a pin on the copy. */
static pg_attribute_always_inline PageWitness
copy_witness(Frame *frame, BlockNumber block)
{
	return info_witness(copy_info(frame), block);
}

/* Validates a pinned copy, and counts a hit in the pool. */
static pg_attribute_always_inline bool
copy_is_current(const Pages *pages, Frame *frame, BlockNumber block)
{
	if (unlikely(!page_is_unchanged(pages->tag, copy_witness(frame, block),
									(copy_info(frame)->flags & COPY_ALL_VISIBLE) != 0)))
		return false;
	pool_hit(frame);
	return true;
}

/* Finds, pins and validates a copy of any kind.  Takes no lock. */
static pg_attribute_always_inline CopyProbe
copy_probe(const Pages *pages, BlockNumber block, PoolPin *pin)
{
	if (unlikely(!pool_pin(&pages->key, block, pin)))
		return COPY_ABSENT;
	if (likely(copy_is_current(pages, pin->frame, block)))
		return COPY_CURRENT;
	pool_unpin(*pin);
	return COPY_OUTDATED;
}

/* A scan's visit to a pinned copy that it has validated under its snapshot. */
static pg_attribute_always_inline void
pages_count_copy_hit(Pages *pages)
{
	pages->counts.copy_hits++;
	pgBufferUsage.shared_blks_hit++;
	compat_count_block_hit(pages->relation);
}

/* The same for any pinned copy.  False if it is outdated. */
static pg_attribute_always_inline bool
pages_visit_copy(Pages *pages, Frame *frame, BlockNumber block)
{
	if (unlikely(!copy_is_current(pages, frame, block)))
		return false;
	pages_count_copy_hit(pages);
	return true;
}

/*
 * copy_probe() for a scan, which can use only a copy with one of these COPY_* flags.
 * "item" is the one that it will read first, or InvalidOffsetNumber.
 */
static pg_attribute_always_inline CopyProbe
pages_pin_copy(Pages *pages, BlockNumber block, uint8 flags, OffsetNumber item,
			   PoolPin *pin)
{
	if (!PART_IS_ON(PART_COPIES) || !pool_pin(&pages->key, block, pin))
		return COPY_ABSENT;
	if (item != InvalidOffsetNumber)
		guide_prefetch(copy_info(pin->frame), frame_page(pin->frame), item);
	if (likely((copy_info(pin->frame)->flags & flags) &&
			   pages_visit_copy(pages, pin->frame, block)))
		return COPY_CURRENT;
	pool_unpin(*pin);
	return COPY_OUTDATED;
}

/* If so, a look at the tag costs less than prefetching the wrong pages. */
static pg_attribute_always_inline bool
pages_are_often_missed(const Pages *pages)
{
	return pages->counts.misses * 4 >
		   pages->counts.located_hits + pages->counts.copy_hits;
}

/* The buffer of a page that pages_prefetch_descriptor() returned. */
static pg_attribute_always_inline Buffer
buffer_of_hint(const char *hint)
{
	return (Buffer) ((Size) (hint - BufferBlocks) / BLCKSZ + 1);
}

/*
 * ReadBuffer() of a block that exists, mostly without the server's mapping table.  "hint"
 * is what pages_prefetch_descriptor() returned for it, or NULL.
 *
 * ReadRecentBuffer() checks the tag under the header lock.  Our look beforehand only
 * keeps a wrong guess from writing to another page's descriptor.
 */
static pg_attribute_always_inline Buffer
pages_pin_buffer(Pages *pages, BlockNumber block, const char *hint)
{
	Buffer buffer =
		hint != NULL ? buffer_of_hint(hint) : directory_guess(&pages->key, block);
	BufferDesc *desc;

	if (unlikely(buffer == InvalidBuffer || buffer > NBuffers) ||
		!PART_IS_ON(PART_LOCATED))
		return pages_read_buffer(pages, block);
	desc = GetBufferDescriptor(buffer - 1);
	if (hint == NULL && !pages_are_often_missed(pages))
		__builtin_prefetch(BufferBlocks + (Size) (buffer - 1) * BLCKSZ);
	if (unlikely(!server_buffer_has_tag(desc, pages->tag, block)))
		return pages_read_buffer(pages, block);
	STOP_POINT("page-located");
	if (unlikely(!ReadRecentBuffer(STORAGE_OF_RELATION(pages->relation), MAIN_FORKNUM,
								   block, buffer)))
		return pages_read_buffer(pages, block);

	server_buffer_touch(desc, pg_atomic_read_u32(&desc->state));
	pages->counts.located_hits++;
	pool_count(COUNTER_MISSES, 1);
	compat_count_block_hit(pages->relation);
	return buffer;
}

/* In place of pages_offer(), for a visit that has no use for a copy. */
static inline void
pages_pass_over(void)
{
	pool_count(COUNTER_MISS_NOT_HOT, 1);
}

/*
 * Prefetch, in stages.  A caller runs each over a whole batch before the next, so
 * that the cache misses overlap.  Nothing is pinned, and what is read may be anything:
 * it only steers a prefetch, masked into the page.  "copies" says whether the visits will
 * look for a copy.
 */

/* First stage: the entries that say where the page is. */
static pg_attribute_always_inline void
pages_prefetch_place(const Pages *pages, BlockNumber block, bool copies)
{
	__builtin_prefetch(directory_place(&pages->key, block).bucket);
	if (copies)
		pool_prefetch_bucket(&pages->key, block);
}

/* Second: the descriptors.  Returns the server's likely page, or NULL. */
static pg_attribute_always_inline const char *
pages_prefetch_descriptor(const Pages *pages, BlockNumber block, bool copies)
{
	Buffer buffer = directory_guess(&pages->key, block);

	if (unlikely(buffer == InvalidBuffer || buffer > NBuffers))
		return NULL;
	__builtin_prefetch(GetBufferDescriptor(buffer - 1));
	if (copies)
	{
		__builtin_prefetch(unvolatize(uint16 *, &directory.heat[buffer]));
		pool_prefetch_frame(&pages->key, block);
	}
	return BufferBlocks + (Size) (buffer - 1) * BLCKSZ;
}

/* Then that page again, or NULL if guesses are often stale and this one is. */
static pg_attribute_always_inline const char *
pages_sift_hint(const Pages *pages, BlockNumber block, const char *hint)
{
	return pages_are_often_missed(pages) && hint != NULL &&
				   !server_buffer_has_tag(GetBufferDescriptor(buffer_of_hint(hint) - 1),
										  pages->tag, block)
			   ? NULL
			   : hint;
}

/* Of the server's page and its copy, the one that a visit is likely to read. */
static pg_attribute_always_inline const char *
pages_likely_image(const Pages *pages, BlockNumber block, const char *server_page)
{
	Frame *frame = PART_IS_ON(PART_COPIES) ? pool_find(&pages->key, block) : NULL;

	return frame != NULL ? frame_page(frame) : server_page;
}

static pg_attribute_always_inline const char *
line_pointer_place(const char *page, int item)
{
	return page +
		   (SizeOfPageHeaderData + (Size) (item - 1) * sizeof(ItemIdData)) % BLCKSZ;
}

/* Third, with the page's header: an item's line pointer. */
static pg_attribute_always_inline void
pages_prefetch_line_pointer(const char *page, int item)
{
	__builtin_prefetch(line_pointer_place(page, item));
}

/* The last stage, for the tuple, reads these. */
static pg_attribute_always_inline const volatile ItemIdData *
unlocked_line_pointer(const char *page, int item)
{
	const volatile void *place = line_pointer_place(page, item);

	return place;
}

/* Where an item may start: aligned, and with "size" bytes left of the page. */
static pg_attribute_always_inline Size
unlocked_item_start(const char *page, int item, Size size)
{
	ItemIdData pointer = *unlocked_line_pointer(page, item);

	return MAXALIGN_DOWN(Min(ItemIdGetOffset(&pointer), BLCKSZ - Max(size, 1)));
}

/* A signed integer of 2, 4 or 8 bytes, aligned as its type requires. */
static pg_attribute_always_inline int64
unlocked_integer(const volatile void *place, int width)
{
	if (width == sizeof(int32))
		return *(const volatile int32 *) place;
	return width == sizeof(int64) ? *(const volatile int64 *) place
								  : *(const volatile int16 *) place;
}

#endif
