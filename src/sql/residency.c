/*
 * residency.c
 *		Draws which parts of a relation are in the pool.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "sql/arguments.h"
#include "sql/usable.h"

#define MAX_WIDTH 10000

PG_FUNCTION_INFO_V1(buffers_sql_residency);

/* A relation cut into runs of blocks, equal to within one block and never empty. */
typedef struct Runs
{
	uint64 nblocks;
	uint64 count;
	bool has_metapage; /* which no scan reads from the pool */
	uint64 *cached;    /* per run */
} Runs;

static uint64
run_start(const Runs *runs, uint64 run)
{
	return (run * runs->nblocks + runs->count - 1) / runs->count;
}

static void
count_cached(const PoolKey *key, Runs *runs)
{
	PoolWalk walk = {.key = key};
	FrameSighting batch[POOL_WALK_BATCH];
	int seen;

	while ((seen = pool_walk_next(&walk, batch)) > 0)
	{
		/* The relation may have grown since it was measured. */
		for (int i = 0; i < seen; i++)
			if (batch[i].block < runs->nblocks &&
				frame_is_shown(batch[i].frame, key, batch[i].block))
				runs->cached[batch[i].block * runs->count / runs->nblocks]++;
		CHECK_FOR_INTERRUPTS();
	}
}

/* ASCII, so that it draws the same in every encoding. */
static char
run_symbol(const Runs *runs, uint64 run)
{
	uint64 size = run_start(runs, run + 1) - run_start(runs, run);
	uint64 cached = runs->cached[run];

	if (cached == 0)
		return '.';
	if (cached + (run == 0 && runs->has_metapage) >= size)
		return '#';
	return 2 * cached < size ? '-' : '+';
}

Datum
buffers_sql_residency(PG_FUNCTION_ARGS)
{
	int32 width = PG_GETARG_INT32(1);
	Target target;
	Runs runs;
	char *line;

	pool_attach();
	if (width < 1 || width > MAX_WIDTH)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("width %d is out of range", width),
				errhint("Give a width from 1 to %d.", MAX_WIDTH));
	target = target_open(PG_GETARG_OID(0), ACCESS_OBSERVE);
	runs.nblocks = RelationGetNumberOfBlocks(target.pages.relation);
	runs.count = Min(runs.nblocks, (uint64) width);
	runs.has_metapage = target.pages.relation->rd_rel->relkind == RELKIND_INDEX;
	runs.cached = palloc0(runs.count * sizeof(uint64));
	count_cached(&target.pages.key, &runs);
	target_close(&target);

	line = palloc0((Size) width + 1);
	for (int i = 0; runs.count > 0 && i < width; i++)
		line[i] = run_symbol(&runs, (uint64) i * runs.count / (uint64) width);
	PG_RETURN_TEXT_P(cstring_to_text(line));
}
