/*
 * drop.c
 *		The buffers.fast_drop setting, and the steps that drops, truncations and
 *		their replay have in common.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "drop/drop.h"
#include "drop/internal.h"
#include "page/page.h"
#include "pool/pool.h"

bool drop_fast = true;

void
drop_init(void)
{
	DefineCustomBoolVariable(
		"buffers.fast_drop",
		"Drops and truncates relations without scanning shared_buffers.",
		"WAL replay follows the value in the server's configuration.", &drop_fast, true,
		PGC_SUSET, 0, NULL, NULL, NULL);

	drop_hook_transactions();
	drop_hook_replay();
	drop_hook_utility();
	drop_hook_heap();
}

void
drop_count(bool probed, int relations)
{
	pool_attach();
	pool_count(probed ? COUNTER_FAST_DROPS : COUNTER_FULL_SCAN_DROPS, relations);
}

/*
 * Get ready for the server to remove these relations, and count them.  Returns
 * whether every fork of every one now has a cached size for it to act on.
 *
 * The end of their transaction is on record, so none can grow any more.
 */
bool
drop_prepare_removal(const Storage *doomed, int count)
{
	Removal removal = drop_fast ? drop_cache_sizes(doomed, count) : REMOVAL_UNCHANGED;

	drop_count(removal == REMOVAL_PROBE, count);
	return removal != REMOVAL_UNCHANGED;
}

/*
 * The three functions below clear the pool.  They need no lock and raise no
 * error.  Discarding too much or too little costs only speed, because each copy
 * is validated before it is used.
 */
void
drop_discard_tail(Storage storage, BlockNumber first_block)
{
	pool_attach();
	copy_discard(storage, first_block);
}

void
drop_discard_all(const Storage *doomed, int count)
{
	for (int i = 0; i < count; i++)
		drop_discard_tail(doomed[i], 0);
}

void
drop_discard_database(Oid database)
{
	pool_attach();
	copy_discard_database(database);
}
