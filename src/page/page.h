/*
 * page.h
 *		The only way to a page of a table or a B-tree.
 *
 * pages_pin() takes the cheapest of three ways: a copy in the pool; the buffer in
 * which the directory last saw the page; or ReadBuffer().  It counts the visit, and
 * decides whether the page is worth a copy.  docs/design.md says why each way is safe.
 */
#ifndef BUFFERS_PAGE_PAGE_H
#define BUFFERS_PAGE_PAGE_H

#include "page/descriptor.h"
#include "page/directory.h"
#include "page/slow_reads.h"

/* Visits to pages, by the way that they took. */
typedef struct PageCounts
{
	uint64 copy_hits;
	uint64 located_hits;
	uint64 misses; /* asked of the server's buffer manager */
	uint64 reads;  /* misses that were in no buffer */
} PageCounts;

/* One reader's access to the main fork of a heap or a B-tree. */
typedef struct Pages
{
	PoolKey key;
	ServerTag tag;
	Relation relation;
	const Directory *directory;

	/* Set by a scan before it visits a page. */
	PageCounts *counts;

	/* For every read of a page: the session's ring, a sequential scan's, or NULL. */
	BufferAccessStrategy strategy;

	/* The rest belongs to this layer. */
	bool is_bulk;                  /* the ring is the session's */
	BlockNumber sequential_blocks; /* a sequential scan's length, or else 0 */
	uint32 sample_limit;           /* see is_sampled() */
	int uncounted_reads; /* pages that a read stream has read and not yet returned */
	BlockNumber last_read;
	int64 reads_in_a_row; /* of the pages that the server was asked for */
	int advice_distance;  /* plus one, or 0 until it is needed */
	BlockNumber nblocks;  /* as of then */
} Pages;

/*
 * A page that a scan has pinned.  A copy is as good as a share-locked buffer at the
 * moment of its pin, and never changes.  A server's buffer is not locked.
 */
typedef struct PinnedPage
{
	Page page;     /* NULL if nothing is pinned */
	Buffer buffer; /* InvalidBuffer for a copy */
	BlockNumber block;
	PoolPin copy;
} PinnedPage;

typedef enum CopyProbe
{
	COPY_CURRENT,  /* the pin is on a current copy */
	COPY_ABSENT,   /* there is no copy */
	COPY_OUTDATED, /* there is one, which failed validation */
} CopyProbe;

/* What scans would read with one size of shared_buffers. */
typedef struct SizingPoint
{
	double factor; /* of the present size */
	uint64 bytes;
	bool is_known;     /* the sample supports "read_ratio" */
	double read_ratio; /* over what they read now */
} SizingPoint;

#define SIZING_MODELS 7

#pragma GCC visibility push(hidden)

/* pin.c */
extern void pages_init(void);
extern void pages_pin(Pages *pages, BlockNumber block, bool copy_will_do,
					  PinnedPage *pinned);
extern void pages_pin_prefetched(Pages *pages, BlockNumber block, Buffer guess,
								 PinnedPage *pinned);
extern void pages_read(Pages *pages, BlockNumber block, PinnedPage *pinned);
extern void pages_note_reads(Pages *pages, int64 reads_before);
extern void pages_adopt(Pages *pages, Buffer buffer, PinnedPage *pinned);

/* advice.c */
extern Pages pages_open_for_advice(Relation relation);
extern int pages_advice_distance(Pages *pages);
extern Buffer pages_find_buffer(const Pages *pages, BlockNumber block);
extern bool pages_have_buffer(const Pages *pages, BlockNumber block);
extern bool pages_advise(Pages *pages, BlockNumber block);
extern bool pages_peek(Pages *pages, BlockNumber block, PGAlignedBlock *image);

/* bulk.c */
extern bool bulk_reads;
extern BufferAccessStrategy bulk_ring(void);

/* sizing.c */
extern bool track_sizing;
extern uint32 sizing_sample_limit;
extern void sizing_read(SizingPoint points[SIZING_MODELS]);
extern void sizing_reset(void);

/* copy.c */
extern CopyProbe copy_probe(const Pages *pages, BlockNumber block, PoolPin *pin);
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

/*
 * Caller holds a lock on the relation for as long as it uses the result.  It is no other
 * session's temporary one, which a local buffer's tag could not tell from our own.  The
 * current memory context should last about as long as the result is used.
 */
static inline Pages
pages_open(Relation relation)
{
	PoolKey key = copy_key(STORAGE_OF_RELATION(relation));
	bool is_shared = !RelationUsesLocalBuffers(relation);
	bool is_bulk = unlikely(bulk_reads) && is_shared;

	return (Pages){.key = key,
				   .tag = server_tag_of(&key.relation),
				   .relation = relation,
				   .directory = is_shared ? &shared_directory : local_directory(),
				   .strategy = is_bulk ? bulk_ring() : NULL,
				   .is_bulk = is_bulk,
				   .sample_limit = is_shared && track_sizing ? sizing_sample_limit : 0};
}

/*
 * Call this as a sequential scan of "nblocks" pages begins.  "ring" is NULL unless the
 * server would give that scan one.
 */
static inline void
pages_begin_sequential(Pages *pages, BlockNumber nblocks, BufferAccessStrategy ring)
{
	pages->sequential_blocks = nblocks;
	if (!pages->is_bulk)
		pages->strategy = ring;
}

/*
 * Is the next page unlikely to be in shared_buffers?  Then pages_read() spares the cache
 * misses of looking for it.  One page that the server finds there ends this.
 */
static pg_attribute_always_inline bool
pages_seem_absent(const Pages *pages)
{
	return unlikely(pages->reads_in_a_row >= 4);
}

/* Releases the page, if one is pinned. */
static pg_attribute_always_inline void
pages_unpin(PinnedPage *pinned)
{
	if (pinned->page == NULL)
		return;
	if (pinned->buffer != InvalidBuffer)
		ReleaseBuffer(pinned->buffer);
	else
		pool_unpin(pinned->copy);
	pinned->page = NULL;
}

/*
 * The descriptor and the memory of a buffer from pages_guess(), which need not be pinned.
 */
static pg_attribute_always_inline BufferDesc *
guessed_descriptor(Buffer guess)
{
	return unlikely(BufferIsLocal(guess)) ? GetLocalBufferDescriptor(-guess - 1)
										  : GetBufferDescriptor(guess - 1);
}

static pg_attribute_always_inline Page
guessed_page(Buffer guess)
{
	return unlikely(BufferIsLocal(guess)) ? LocalBufferBlockPointers[-guess - 1]
										  : BufferBlocks + (Size) (guess - 1) * BLCKSZ;
}

/*
 * Prefetches what pages_guess() will read.  Call it only if that is sure to follow.  A
 * prefetch maps no memory, so where this backend has yet to read, each one walks the page
 * tables in vain.
 */
static pg_attribute_always_inline void
pages_prefetch_guess(const Pages *pages, BlockNumber block)
{
	__builtin_prefetch(directory_place(pages->directory, &pages->key, block).bucket);
}

/*
 * Returns the buffer in which the page was last seen, or InvalidBuffer, and
 * prefetches its descriptor.  The buffer may hold another page by now.
 */
static pg_attribute_always_inline Buffer
pages_guess(const Pages *pages, BlockNumber block)
{
	Buffer buffer = directory_guess(pages->directory, &pages->key, block);

	if (likely(buffer != InvalidBuffer))
		__builtin_prefetch(guessed_descriptor(buffer));
	return buffer;
}

/* Does a result of pages_guess() seem to be right?  Only a pin makes that certain. */
static pg_attribute_always_inline bool
pages_guess_holds(const Pages *pages, BlockNumber block, Buffer guess)
{
	return guess != InvalidBuffer &&
		   server_buffer_has_tag(guessed_descriptor(guess), pages->tag, block);
}

#define CACHE_LINE 64

/*
 * Returns where a page has a line pointer, or some other place in it if "offset" is bad.
 */
static pg_attribute_always_inline Size
line_pointer_place(uint32 offset)
{
	return (SizeOfPageHeaderData + (offset - 1) * sizeof(ItemIdData)) % BLCKSZ;
}

/*
 * Returns a line pointer of a page that is not locked, for any "offset".  It may be
 * garbage, and may steer a prefetch, masked into the page, and nothing else.
 */
static pg_attribute_always_inline ItemIdData
unlocked_line_pointer(const char *page, uint32 offset)
{
	const volatile void *place = page + line_pointer_place(offset);
	const volatile ItemIdData *item = place;

	return *item;
}

/* Returns how many line pointers a page seems to have. */
static pg_attribute_always_inline int
unlocked_last_item(const char *page)
{
	Size bytes = page_header_words(page)->header.pd_lower - SizeOfPageHeaderData;

	return (int) (bytes % BLCKSZ / sizeof(ItemIdData));
}

/* Prefetches as many of a page's line pointers as a page "like" it has. */
static pg_attribute_always_inline void
prefetch_line_pointers_like(const char *page, Page like)
{
	uint32 end = page_header_words(like)->header.pd_lower % BLCKSZ;

	for (uint32 line = 0; line < end; line += CACHE_LINE)
		__builtin_prefetch(page + line);
}

/* Two places in one page. */
typedef struct RowBytes
{
	const char *first;
	const char *last;
} RowBytes;

/*
 * Returns where a table page that is not locked seems to have a row's first "reach"
 * bytes.
 */
static pg_attribute_always_inline RowBytes
unlocked_row_bytes(const char *page, uint32 offset, uint32 reach)
{
	ItemIdData item = unlocked_line_pointer(page, offset);
	uint32 start;

	if (unlikely(ItemIdIsRedirected(&item)))
		item = unlocked_line_pointer(page, ItemIdGetRedirect(&item));
	start = ItemIdGetOffset(&item);
	reach = Min(ItemIdGetLength(&item) - 1U, reach);
	return (RowBytes){page + start % BLCKSZ, page + (start + reach) % BLCKSZ};
}

/* Prefetches those bytes, in fewer instructions. */
static pg_attribute_always_inline void
prefetch_row(const char *page, uint32 offset, uint32 reach)
{
	ItemIdData item = unlocked_line_pointer(page, offset);
	uint32 start = ItemIdGetOffset(&item);

	__builtin_prefetch(page + start % BLCKSZ);
	__builtin_prefetch(page + (start + reach) % BLCKSZ);
	for (uint32 line = CACHE_LINE; line < reach; line += CACHE_LINE)
		__builtin_prefetch(page + (start + line) % BLCKSZ);
}

#endif
