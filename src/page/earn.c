/*
 * earn.c
 *		Decides which of the pages that scans read from the server get a copy.
 *
 * Each server buffer has a heat: how often scans have visited its page since that last
 * changed.  It stops at HEAT_EARNED, so a hot page's heat is only read.  A page that gets
 * there takes a free frame; to evict another, it must also pass the pool's admission.
 *
 * Heats are read and written without a lock.  A race miscounts one visit.
 */
#include "postgres.h"

#include "access/nbtree.h"

#include "page/internal.h"

#define HEAT_EARNED 8
#define HEAT_COUNT 0x000F
#define HEAT_HAD_COPY 0x0010 /* one that was dropped as outdated */
#define HEAT_VERSION 0xFFE0  /* a hash of the LSN */

/*
 * A copy saves little over a located page, and costs as much as dozens of visits.  So
 * only one visit in this many is put to the pool's admission, which writes shared memory.
 */
#define ADMISSION_ODDS 16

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
	static uint32 dice = 1;
	bool is_index = pages_are_of_index(pages);
	MissRun *run = &runs[is_index];
	uint32 page_hash = pages->key.hash + block;

	if (is_index && !P_ISLEAF(BTPageGetOpaque(BufferGetPage(buffer))))
		return true;
	if (run->page_hash != page_hash)
		*run = (MissRun){.page_hash = page_hash};
	else if (++run->repeats <= MaxIndexTuplesPerPage)
		return false;
	dice = dice * 1664525U + 1013904223U;
	return dice < PG_UINT32_MAX / ADMISSION_ODDS;
}

/* pages_offer().  Returns the COUNTER_MISS_* that says why this visit had no copy. */
static pg_attribute_always_inline PoolCounter
consider(const Pages *pages, Buffer buffer, BlockNumber block, bool locked,
		 CopyProbe probe)
{
	volatile uint16 *cell = &directory.heat[buffer];
	uint64 lsn = server_page_version(buffer).lsn;
	uint32 version = (uint32) (lsn ^ lsn >> 32) * 0x9E3779B1U >> 16;
	PoolCounter cause;
	uint16 heat;

	if (unlikely(probe == COPY_OUTDATED))
	{
		if (!copy_drop_if_outdated(pages, buffer, block))
			return COUNTER_MISS_CHANGED;
		*cell = HEAT_HAD_COPY;
	}

	/* Unlocked, the flag may be out of date; then we copy in vain, or later. */
	if (!PageIsAllVisible(BufferGetPage(buffer)) && !pages_are_of_index(pages))
		return COUNTER_MISS_NOT_ALL_VISIBLE;
	if (unlikely(lsn == 0))
		return COUNTER_MISS_NO_LSN;

	heat = *cell;
	cause = heat & HEAT_HAD_COPY ? COUNTER_MISS_CHANGED : COUNTER_MISS_NOT_HOT;
	if ((heat ^ version) & HEAT_VERSION)
		heat = (uint16) ((heat & HEAT_HAD_COPY) | (version & HEAT_VERSION));
	if ((heat & HEAT_COUNT) < HEAT_EARNED)
		*cell = ++heat;
	if ((heat & HEAT_COUNT) < HEAT_EARNED || !PART_IS_ON(PART_COPIES))
		return cause;

	if (!pool_has_free_frame())
	{
		cause = COUNTER_MISS_NO_ROOM;
		if (!miss_shows_demand(pages, buffer, block) ||
			!pool_admits(&pages->key, block, version))
			return cause;
	}
	if (copy_try_to_take(pages, buffer, locked))
	{
		pool_count(COUNTER_REFRESHES, (heat & HEAT_HAD_COPY) != 0);
		*cell = 0;
	}
	return cause;
}

/*
 * Offers the pool a page from pages_pin_buffer(); "probe" is what pages_pin_copy() said.
 * Never waits for the pool.  Caller holds a pin on the buffer, and says whether it holds
 * a share lock too.
 */
void
pages_offer(const Pages *pages, Buffer buffer, BlockNumber block, bool locked,
			CopyProbe probe)
{
	BUFFERS_ASSERT(BufferGetBlockNumber(buffer) == block && probe != COPY_CURRENT);
	BUFFERS_ASSERT(content_lock_is(buffer, locked));
	pool_count(consider(pages, buffer, block, locked, probe), 1);
}
