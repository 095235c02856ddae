/*
 * pin.c
 *		Pins a page for a scan, by the cheapest way, and counts the visit.
 *
 * A copy and a located buffer count as a block hit in the server's statistics, as the
 * same page would through ReadBuffer().
 */
#include "postgres.h"

#include "executor/instrument.h"

#include "base/base.h"
#include "compat/stats.h"
#include "page/internal.h"

/*
 * A copy costs as much as dozens of visits save, and the pool's admission writes shared
 * memory.  So only one visit in this many counts toward a copy.
 */
#define ADMISSION_ODDS 16

/* Starts the layer.  Called at preload. */
void
pages_init(void)
{
	base_add_shared_memory(NULL, layout_check);
	directory_init();
	advice_init();
	bulk_init();
	sizing_init();
	slow_reads_init();
}

static pg_attribute_always_inline bool
visit_counts_toward_copy(void)
{
	static uint32 dice = 1;

	dice = dice * 1664525U + 1013904223U;
	return dice < PG_UINT32_MAX / ADMISSION_ODDS;
}

/*
 * Pins the buffer that the directory names, if it still holds the page.  This spares the
 * server's mapping table and its lock.
 *
 * ReadRecentBuffer() checks the tag under the header lock.  Our look beforehand only
 * keeps a wrong guess from writing to another page's descriptor.
 */
static pg_attribute_always_inline bool
pin_located(Pages *pages, BlockNumber block, Buffer guess)
{
	bool is_local = BufferIsLocal(guess);

	if (unlikely(!pages_guess_holds(pages, block, guess)) || !PART_IS_ON(PART_LOCATED))
		return false;
	STOP_POINT("page-located");
	if (unlikely(!ReadRecentBuffer(STORAGE_OF_RELATION(pages->relation), MAIN_FORKNUM,
								   block, guess)))
		return false;

	/* The pin has raised the usage count only of a local buffer. */
	if (likely(!is_local))
	{
		BufferDesc *desc = GetBufferDescriptor(guess - 1);

		/* A scan that has a ring must not make its pages look hot. */
		server_buffer_touch(desc, pg_atomic_read_u32(&desc->state),
							pages->strategy != NULL ? 1 : BM_MAX_USAGE_COUNT);
	}
	pages->counts->located_hits++;
	compat_count_block_hit(pages->relation, is_local, pages->strategy);
	sizing_note_visit(pages, block, false);
	return true;
}

/*
 * Notes what the server has read since server_reads() returned "reads_before".
 */
void
pages_note_reads(Pages *pages, int64 reads_before)
{
	pages->uncounted_reads += (int) (server_reads() - reads_before);
}

/*
 * Takes over a buffer that the caller had the server pin, counts it as a miss, and notes
 * where the page is.  The caller has called pages_note_reads().
 */
void
pages_adopt(Pages *pages, Buffer buffer, PinnedPage *pinned)
{
	bool was_read = pages->uncounted_reads > 0;

	pinned->page = BufferGetPage(buffer);
	pinned->buffer = buffer;
	pinned->block = BufferGetBlockNumber(buffer);
	pages->uncounted_reads -= was_read;
	pages->reads_in_a_row = was_read ? pages->reads_in_a_row + 1 : 0;
	pages->counts->reads += was_read;
	pages->counts->misses++;
	sizing_note_visit(pages, pinned->block, was_read);

	/*
	 * A page in a ring is soon gone, and must not push others out of the directory.  A
	 * sequential scan will not even come back to it.
	 */
	if (!was_read || pages->strategy == NULL)
		directory_note(pages->directory, &pages->key, pinned->block, buffer);
	else if (pages->is_bulk && pages->sequential_blocks == 0)
	{
		directory_note_last(pages->directory, &pages->key, pinned->block, buffer);
		bulk_spare_inner_page(pages, buffer);
	}
}

/* pages_pin(), for a page that is unlikely to be in shared_buffers. */
pg_noinline void
pages_read(Pages *pages, BlockNumber block, PinnedPage *pinned)
{
	ReadTimer timer = {.reads = server_reads()};
	Buffer buffer;

	/* The read hides the cache miss of noting the page afterwards. */
	pages_prefetch_guess(pages, block);

	/* The kernel reads ahead of consecutive blocks, so they tell little of the disk. */
	if (block != pages->last_read + 1)
		read_timer_start_clock(&timer);
	pages->last_read = block;
	buffer = ReadBufferExtended(pages->relation, MAIN_FORKNUM, block, RBM_NORMAL,
								pages->strategy);
	read_timer_stop(&timer);
	pages_note_reads(pages, timer.reads);
	pages_adopt(pages, buffer, pinned);
}

/* Pins the page in the server's buffer, by way of "guess" if that is right. */
static pg_attribute_always_inline void
pin_original(Pages *pages, BlockNumber block, Buffer guess, PinnedPage *pinned)
{
	if (likely(pin_located(pages, block, guess)))
		*pinned =
			(PinnedPage){.page = guessed_page(guess), .buffer = guess, .block = block};
	else
		pages_read(pages, block, pinned);
}

/*
 * Pins the original of a page that was prefetched from the buffer "guess", which came
 * from pages_guess().  A copy of it would only be colder.  Otherwise this is pages_pin().
 */
void
pages_pin_prefetched(Pages *pages, BlockNumber block, Buffer guess, PinnedPage *pinned)
{
	pin_original(pages, block, guess, pinned);
}

/*
 * Pins a page, or raises the error that ReadBuffer() would.  Caller holds no buffer lock.
 *
 * "copy_will_do" says that the caller can read a copy, for which the relation must need
 * WAL: other pages change without a new LSN.
 */
void
pages_pin(Pages *pages, BlockNumber block, bool copy_will_do, PinnedPage *pinned)
{
	CopyProbe probe = COPY_ABSENT;
	Buffer guess;

	/* Under buffers.bulk_reads a scan must not make copies, nor make them look hot. */
	copy_will_do = copy_will_do && likely(!pages->is_bulk) && PART_IS_ON(PART_COPIES);
	if (copy_will_do)
		probe = copy_pin(pages, block, true, &pinned->copy);
	if (probe == COPY_CURRENT)
	{
		pinned->page = frame_page(pinned->copy.frame);
		pinned->buffer = InvalidBuffer;
		pinned->block = block;
		pages->counts->copy_hits++;
		pgBufferUsage.shared_blks_hit++;
		compat_count_block_hit(pages->relation, false, NULL);
		sizing_note_visit(pages, block, false);
		return;
	}

	guess = pages_guess(pages, block);
	if (likely(guess != InvalidBuffer))
	{
		/* Every reader begins with the header, and a B-tree's with the special space. */
		__builtin_prefetch(guessed_page(guess));
		__builtin_prefetch(guessed_page(guess) + CACHE_LINE);
		__builtin_prefetch(guessed_page(guess) + BLCKSZ - 1);
	}
	pin_original(pages, block, guess, pinned);

	if (unlikely(probe == COPY_OUTDATED))
		copy_drop_if_outdated(pages, pinned->buffer, block);
	else if (copy_will_do && unlikely(visit_counts_toward_copy()))
		copy_offer(pages, pinned->buffer, block);
}
