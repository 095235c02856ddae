/*
 * transfer.c
 *		Moves pages between the pool and their sources.
 *
 * A failed transfer gives up its pin at once, which wakes the waiters.  Left to the
 * resource owner, that would come after abort and exit callbacks that may wait for it.
 */
#include "postgres.h"

#include "storage/ipc.h"

#include "capi/internal.h"

/* The same as that of the pool's frames, and enough for direct I/O. */
#define IMAGE_ALIGNMENT 4096

static PoolPin in_transfer;

static void
abandon_transfer(int code, Datum arg)
{
	pool_unpin_if_held(&in_transfer);
}

/* Does the I/O that we began under "pin".  An error or an exit releases the pin. */
static void
transfer(SourceCall call, PoolPin pin, char *page)
{
	in_transfer = pin;
	PG_ENSURE_ERROR_CLEANUP(abandon_transfer, 0);
	{
		source_call(call, &pin.frame->tag, page);

		/* Before the page counts as clean: it is always owed a write or a sync. */
		if (call == SOURCE_WRITE)
		{
			PoolKey key = pool_key(pin.frame->tag.relation);

			ledger_note_write(&key);
		}
	}
	PG_END_ENSURE_ERROR_CLEANUP(abandon_transfer, 0);
}

/* Writes a page if it is dirty, and releases the pin.  "wait" is pool_begin_write()'s. */
static void
write_and_unpin(PoolPin pin, bool wait)
{
	static char image[BLCKSZ] pg_attribute_aligned(IMAGE_ALIGNMENT);

	if (pool_begin_write(&pin, wait, image))
	{
		transfer(SOURCE_WRITE, pin, image);
		pool_finish_write(pin);
	}
	pool_unpin(pin);
}

/*
 * Pins a page, writing others to make room.  False if the caller must fill the frame.
 * Caller may hold content locks, since this waits for none.
 */
bool
transfer_fetch(const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	PoolFetch outcome;

	if (!BlockNumberIsValid(block))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("block number %u is out of range", block),
				errdetail("The last block of a relation is %u.", MaxBlockNumber));

	while ((outcome = pool_fetch(key, block, pin)) == POOL_MUST_WRITE)
		write_and_unpin(*pin, false);
	if (outcome == POOL_FOUND)
		pool_hit(pin->frame);
	else
		pool_count(COUNTER_MISSES, 1);
	return outcome == POOL_FOUND;
}

/* Fills the frame from transfer_fetch() with its page.  The caller keeps its pin. */
void
transfer_read(PoolPin pin)
{
	transfer(SOURCE_READ, pin, frame_page(pin.frame));
	pool_finish_load(pin);
}

/* On return, all earlier changes to the page are written.  Caller holds no page lock. */
void
transfer_write_if_dirty(const PoolKey *key, BlockNumber block)
{
	PoolPin pin;

	if (pool_pin_if_cached(key, block, &pin))
		write_and_unpin(pin, true);
}
