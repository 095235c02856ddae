/*
 * admit.c
 *		Decides which missed pages are worth a frame.
 *
 * Copying a page costs as much as about ten hits save, and it evicts another.  So
 * a page must be missed ADMIT_MISSES times, unchanged, before any other page that
 * shares its cell is missed.  There is a cell per frame: a working set near the
 * pool's size gets in, and one many times larger hardly ever does.
 *
 * Cells are read and written without a lock.  A race miscounts one miss.
 */
#include "postgres.h"

#include "pool/internal.h"

#define ADMIT_MISSES 8
#define COUNT_MASK (ADMIT_MISSES - 1)

/* Notes a miss on one version of a page, and says whether to load it now. */
bool
pool_admits(const PoolKey *key, BlockNumber block, uint32 version)
{
	uint32 hash = murmurhash32(pool_page_hash(key, block));
	volatile uint16 *cell = &pool.sketch[((uint64) hash * pool.nframes) >> 32];
	uint16 fingerprint = (uint16) (murmurhash32(hash ^ version) & ~(uint32) COUNT_MASK);
	uint16 seen = *cell;

	if ((seen & ~COUNT_MASK) != fingerprint)
		seen = fingerprint;
	if ((seen & COUNT_MASK) == COUNT_MASK)
	{
		*cell = fingerprint;
		return true;
	}
	*cell = seen + 1;
	return false;
}
