/*
 * load.c
 *		The miss path: gives a page a frame, and has one backend fill it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

/*
 * Enters a private frame as this page's, with the caller as its loader.  If another
 * backend was first, frees it.  The index comes first, so that it holds every
 * mapped frame.  Needs pin_reserve().
 */
static bool
begin_load(Frame *frame, const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	BUFFERS_ASSERT(pool_backend.io_record == 0);

	/* Unpinned readers of the tag must first see that the old page has gone. */
	pg_write_barrier();
	frame->tag = (PoolTag){.relation = key->relation, .block = block};
	if (key->relation.source != POOL_SOURCE_READ_ONLY)
		LWLockInitialize(&frame->content_lock, pool.shared->content_tranche);

	relindex_insert(key, frame);
	STOP_POINT("load-indexed");
	if (!map_insert(key, frame))
	{
		relindex_remove(key, frame);
		clock_free_frame(frame);
		return false;
	}
	*pin = pin_from_ref(frame);
	pool_backend.io_record = pin->record;
	STOP_POINT("load-mapped");
	return true;
}

/* Like pool_pin(), but exact, and waits for a load in progress. */
bool
pool_pin_if_cached(const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	while (!pool_pin(key, block, pin))
	{
		Frame *frame;

		CHECK_FOR_INTERRUPTS();
		pin_reserve();
		frame = map_ref(key, block);
		if (frame == NULL)
			return false;
		*pin = pin_from_ref(frame);
		if (!(frame_state(frame) & STATE_VALID))
			io_wait(frame);
		if (frame_state(frame) & STATE_VALID)
		{
			pg_read_barrier();
			break;
		}

		/* The load failed, or the page was dropped. */
		pool_unpin(*pin);
	}
	return true;
}

static void
report_no_frame(bool writable)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
			errmsg("no unpinned frame is left in the buffers pool"),
			writable ? errdetail("Writable pages may fill %u of its %u frames.",
								 pool.max_writable, pool.nframes)
					 : errdetail("All %u frames are pinned or dirty.", pool.nframes),
			errhint("Unpin some pages, or raise \"buffers.size\"."));
}

/*
 * Pins a page, giving it a frame if need be; see PoolFetch.  Only a writable source
 * gets POOL_MUST_WRITE.  Raises an error if every frame is in use.  The caller
 * counts the hit or the miss.
 */
PoolFetch
pool_fetch(const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	bool writable = key->relation.source != POOL_SOURCE_READ_ONLY;

	/* Goes round again only when another backend has just mapped the page. */
	while (!pool_pin_if_cached(key, block, pin))
	{
		Frame *frame;
		bool dirty;

		pin_reserve();
		frame = clock_take_frame(writable, SWEEP_PATIENT, &dirty);
		if (frame == NULL)
			report_no_frame(writable);
		else if (dirty)
		{
			*pin = pin_from_ref(frame);
			return POOL_MUST_WRITE;
		}
		else if (begin_load(frame, key, block, pin))
			return POOL_MUST_FILL;
	}
	return POOL_FOUND;
}

/*
 * Starts to load a copy if a frame is to be had at once and nobody else is at it.
 * Waits for no I/O, so the caller may hold a lock on the server's buffer.
 */
bool
pool_try_begin_load(const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	Frame *frame;
	bool dirty;

	BUFFERS_ASSERT(key->relation.source == POOL_SOURCE_READ_ONLY);
	if (pool_backend.io_record != 0 || pool_find(key, block) != NULL)
		return false;
	pin_reserve();
	frame = clock_take_frame(false, SWEEP_BRIEF, &dirty);
	return frame != NULL && begin_load(frame, key, block, pin);
}

/* Publishes the filled page.  The caller keeps its pin. */
void
pool_finish_load(PoolPin pin)
{
	BUFFERS_ASSERT(pool_backend.io_record == pin.record);
	io_end(pin.frame, true);
}
