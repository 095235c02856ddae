/*
 * admit.c
 *		Decides which missed pages are worth a frame.
 *
 * Copying a page costs as much as about ten hits save, and it evicts another.  So
 * a page must be missed ADMIT_MISSES times, unchanged, before any other page that
 * shares its admission count is missed.  There is one per frame: a working set near the
 * pool's size gets in, and one many times larger hardly ever does.
 *
 * Two hot pages with one count would keep each other out for ever, so the pages are dealt
 * to the counts anew now and then.
 *
 * The counts are read and written without a lock.  A race miscounts one miss.
 */
#include "postgres.h"

#include "common/pg_prng.h"

#include "pool/internal.h"

#define ADMIT_MISSES 8
#define COUNT_MASK (ADMIT_MISSES - 1)

/* Changes by chance, once in 16 to 32 misses per frame: that needs no shared count. */
static uint32
current_deal(void)
{
	uint64 odds_mask = ((uint64) pool.map_mask + 1) * 8 - 1;

	if (unlikely((pg_prng_uint64(&pg_global_prng_state) & odds_mask) == 0))
		pg_atomic_fetch_add_u32(&pool.shared->admission_deal, 0x9E3779B1U);
	return pg_atomic_read_u32(&pool.shared->admission_deal);
}

/* Notes a miss on one version of a page, and says whether to load it now. */
bool
pool_admits(const PoolKey *key, BlockNumber block, uint32 version)
{
	uint32 hash = murmurhash32(pool_page_hash(key, block) + current_deal());
	volatile uint16 *count = &pool.admission_counts[((uint64) hash * pool.nframes) >> 32];
	uint16 fingerprint = (uint16) (murmurhash32(hash ^ version) & ~(uint32) COUNT_MASK);
	uint16 seen = *count;

	if ((seen & ~COUNT_MASK) != fingerprint)
		seen = fingerprint;
	if ((seen & COUNT_MASK) == COUNT_MASK)
	{
		*count = fingerprint;
		return true;
	}
	*count = seen + 1;
	return false;
}
