/*
 * index_switch.c
 *		Lets the pool run without its relation index, to show what keeping it costs.
 *
 * The linker's --wrap option sends the pool's calls here.  Two servers, one built
 * without the index, would differ by more than the index costs.
 */
#include "postgres.h"

#include "fmgr.h"

#include "pool/pool.h"
#include "shared.h"

#pragma GCC visibility push(hidden)
extern void real_insert(const PoolKey *key,
						Frame *frame) __asm__("__real_relindex_insert");
extern void real_remove(const PoolKey *key,
						Frame *frame) __asm__("__real_relindex_remove");
extern void switched_insert(const PoolKey *key,
							Frame *frame) __asm__("__wrap_relindex_insert");
extern void switched_remove(const PoolKey *key,
							Frame *frame) __asm__("__wrap_relindex_remove");
#pragma GCC visibility pop

PG_FUNCTION_INFO_V1(bench_keep_index);

void
switched_insert(const PoolKey *key, Frame *frame)
{
	if (!bench_shared()->index_is_off)
		real_insert(key, frame);
}

void
switched_remove(const PoolKey *key, Frame *frame)
{
	if (!bench_shared()->index_is_off)
		real_remove(key, frame);
}

/* Empties the pool, and switches the index.  No other backend may be using the pool. */
Datum
bench_keep_index(PG_FUNCTION_ARGS)
{
	pool_attach();
	pool_discard_clean();
	bench_shared()->index_is_off = !PG_GETARG_BOOL(0);
	PG_RETURN_VOID();
}
