/*
 * bench_client.c
 *		Dirties one page through the C API, in a timed loop.  Its source stores nothing.
 */
#include "postgres.h"

#include "extension/buffers/buffers.h"

#include "../c/timed_loop.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PG_FUNCTION_INFO_V1(bench_repeat_write);

static BuffersSourceId source_id;

static void
read_zeros(BuffersRelation relation, BlockNumber block, char *page)
{
	memset(page, 0, BUFFERS_PAGE_SIZE);
}

static void
write_nothing(BuffersRelation relation, BlockNumber block, const char *page)
{
}

static void
sync_nothing(BuffersRelation relation)
{
}

void
_PG_init(void)
{
	const BuffersSource source = {.name = "bench",
								  .read = read_zeros,
								  .write = write_nothing,
								  .sync = sync_nothing};

	source_id = buffers_register_source(&source);
}

static pg_attribute_always_inline void
pool_write(void *arg)
{
	const BuffersRelation *relation = arg;
	BuffersPin pin = buffers_pin(*relation, 0);

	buffers_lock(pin, BUFFERS_LOCK_EXCLUSIVE);
	buffers_mark_dirty(pin);
	buffers_unlock(pin);
	buffers_unpin(pin);
}

/* Operations per second between two times. */
Datum
bench_repeat_write(PG_FUNCTION_ARGS)
{
	BuffersRelation relation = {.source = source_id};

	PG_RETURN_FLOAT8(timed_loop(pool_write, &relation, PG_GETARG_TIMESTAMPTZ(0),
								PG_GETARG_TIMESTAMPTZ(1)));
}
