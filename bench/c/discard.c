/*
 * discard.c
 *		Times dropping from a full pool, by the relation index and by a scan.
 *
 * The relations are made up.  Dropping never reads a page, so none is filled.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "utils/builtins.h"

#include "pool/internal.h"

/* Set by bench_fill_pool(), for the same session. */
static uint32 relation_count;
static BlockNumber relation_pages;

PG_FUNCTION_INFO_V1(bench_fill_pool);
PG_FUNCTION_INFO_V1(bench_time_discard);

static PoolKey
numbered_key(uint32 number)
{
	return pool_key((PoolRelation){.source = POOL_SOURCE_READ_ONLY, .number = number});
}

/* Consecutive numbers give relations that lie far apart in the pool. */
static PoolKey
relation_key(uint64 number)
{
	return numbered_key((uint32) (number * 1000003 % relation_count));
}

static void
load_page(const PoolKey *key, BlockNumber block)
{
	PoolPin pin;

	CHECK_FOR_INTERRUPTS();
	if (pool_fetch(key, block, &pin) == POOL_MUST_FILL)
		pool_finish_load(pin);
	pool_unpin(pin);
}

static void
load_relation(const PoolKey *key)
{
	for (BlockNumber block = 0; block < relation_pages; block++)
		load_page(key, block);
}

/* Fills an empty pool with relations of this many scattered pages.  Returns how many. */
Datum
bench_fill_pool(PG_FUNCTION_ARGS)
{
	pool_attach();
	relation_pages = PG_GETARG_UINT32(0);
	relation_count = pool.nframes / relation_pages;
	for (BlockNumber block = 0; block < relation_pages; block++)
		for (Oid number = 0; number < relation_count; number++)
		{
			PoolKey key = numbered_key(number);

			load_page(&key, block);
		}
	PG_RETURN_UINT32(relation_count);
}

/* As the server does it: compare each tag with no lock, and pin only what matches. */
static uint64
discard_by_scan(const PoolKey *key, BlockNumber first_block)
{
	Frame *end = &pool.frames[pool.nframes + 1];
	uint64 dropped = 0;

	for (Frame *frame = &pool.frames[1]; frame < end; frame++)
	{
		PoolPin pin;

		if (unlikely(frame->tag.relation.number == key->relation.number) &&
			frame->tag.block >= first_block &&
			pool_pin_frame(frame, key, frame->tag.block, &pin))
		{
			pool_retire(frame);
			pool_unpin(pin);
			dropped++;
		}
	}
	return dropped;
}

/*
 * Seconds per relation to drop some relations from "first_block" on; they are then
 * loaded again.  The method is "scan", "index", or "warm_index", which reloads each
 * relation just before, so that its descriptors are in the processor's cache.
 */
Datum
bench_time_discard(PG_FUNCTION_ARGS)
{
	static uint64 next_relation;
	uint32 relations = PG_GETARG_UINT32(0);
	BlockNumber first_block = PG_GETARG_UINT32(1);
	const char *method = text_to_cstring(PG_GETARG_TEXT_PP(2));
	bool scan = strcmp(method, "scan") == 0;
	instr_time total;

	if (relations > relation_count)
		elog(ERROR, "this session has loaded only %u relations", relation_count);
	INSTR_TIME_SET_ZERO(total);
	for (uint32 i = 0; i < relations; i++)
	{
		PoolKey key = relation_key(next_relation + i);
		instr_time began;
		instr_time ended;
		uint64 dropped;

		if (strcmp(method, "warm_index") == 0)
		{
			pool_discard(&key, 0);
			load_relation(&key);
		}
		INSTR_TIME_SET_CURRENT(began);
		dropped =
			scan ? discard_by_scan(&key, first_block) : pool_discard(&key, first_block);
		INSTR_TIME_SET_CURRENT(ended);
		INSTR_TIME_ACCUM_DIFF(total, ended, began);
		if (dropped != relation_pages - first_block)
			elog(ERROR, "dropped " UINT64_FORMAT " pages instead of %u", dropped,
				 relation_pages - first_block);
	}

	/* Block by block, so that each relation's frames stay scattered. */
	for (BlockNumber block = first_block; block < relation_pages; block++)
		for (uint32 i = 0; i < relations; i++)
		{
			PoolKey key = relation_key(next_relation + i);

			load_page(&key, block);
		}
	next_relation += relations;
	PG_RETURN_FLOAT8(INSTR_TIME_GET_DOUBLE(total) / relations);
}
