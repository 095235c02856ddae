/*
 * seat.c
 *		Each backend's pin slots and counters.
 *
 * A backend takes the lowest free seat when it first uses the pool, so those who
 * must read every slot stop at the most backends that ever used it at once.
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "pool/internal.h"

PoolBackend pool_backend;

/* Runs after the exiting backend's transaction has been aborted. */
static void
leave_seat(int code, Datum arg)
{
	pins_release_all();
	pg_atomic_fetch_add_u32(&pool_backend.seat->tenancy, 1);
	pool_backend.seat = NULL;
	pool_backend.free_slots = 0;
}

void
pool_take_seat(void)
{
	uint32 i = 0;
	uint32 used;

	if (pool.shared == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the buffers library was not loaded at server start"),
			errhint(
				"Add \"buffers\" to shared_preload_libraries and restart the server."));

	/* There is a seat for every PGPROC, and it is left before the PGPROC is. */
	for (;; i = (i + 1) % pool.nseats)
	{
		uint32 tenancy = pg_atomic_read_u32(&pool.seats[i].tenancy);

		if (tenancy % 2 == 0 &&
			pg_atomic_compare_exchange_u32(&pool.seats[i].tenancy, &tenancy, tenancy + 1))
			break;
	}

	/* The mark covers our seat before we can publish a pin in it. */
	used = pg_atomic_read_u32(&pool.shared->seats_used);
	while (used <= i &&
		   !pg_atomic_compare_exchange_u32(&pool.shared->seats_used, &used, i + 1))
		continue;

	pool_backend.seat = &pool.seats[i];
	pool_backend.free_slots = PG_UINT32_MAX;
	on_shmem_exit(leave_seat, 0);
}

/*
 * Caller has changed a frame's state with an atomic exchange.  A pin that is published
 * too late to be seen in these seats will see that change in its recheck.
 */
static uint32
seats_to_check(void)
{
	fence_after_exchange();
	return pg_atomic_read_u32(&pool.shared->seats_used);
}

/* Is the frame in any backend's slot?  See seats_to_check(). */
bool
seats_pin(const Frame *frame)
{
	FrameNo no = frame_number(frame);
	uint32 used = seats_to_check();

	for (uint32 i = 0; i < used; i++)
		for (int slot = 0; slot < SEAT_SLOTS; slot++)
			if (pg_atomic_read_u32(&pool.seats[i].slots[slot]) == no)
				return true;
	pg_read_barrier();
	return false;
}

/* seats_pin() for many frames in one pass, with false positives. */
void
seats_filter(SlotFilter *filter)
{
	uint32 used = seats_to_check();

	memset(filter, 0, sizeof(*filter));
	for (uint32 i = 0; i < used; i++)
		for (int slot = 0; slot < SEAT_SLOTS; slot++)
		{
			FrameNo no = pg_atomic_read_u32(&pool.seats[i].slots[slot]);

			if (no != NO_FRAME)
				filter->words[(no / 64) % SLOT_FILTER_WORDS] |= UINT64CONST(1)
																<< (no % 64);
		}
	pg_read_barrier();
}

static uint64
sum_counter(int counter)
{
	uint32 used = pg_atomic_read_u32(&pool.shared->seats_used);
	uint64 sum = 0;

	for (uint32 i = 0; i < used; i++)
		sum += pg_atomic_read_u64(&pool.seats[i].counters[counter]);
	return sum;
}

/* The counts since the last reset, and the time of that reset.  Takes no lock. */
TimestampTz
pool_read_counters(uint64 totals[POOL_COUNTERS])
{
	for (int counter = 0; counter < POOL_COUNTERS; counter++)
	{
		/* Sums only grow, so reading the base first keeps the difference positive. */
		uint64 base = pg_atomic_read_u64(&pool.shared->counters_at_reset[counter]);

		pg_read_barrier();
		totals[counter] = sum_counter(counter) - base;
	}
	return (TimestampTz) pg_atomic_read_u64(&pool.shared->reset_time);
}

/* Only a seat's backend may write its counters, so a reset notes where they stood. */
void
pool_reset_counters(void)
{
	for (int counter = 0; counter < POOL_COUNTERS; counter++)
		pg_atomic_exchange_u64(&pool.shared->counters_at_reset[counter],
							   sum_counter(counter));
	pg_atomic_write_u64(&pool.shared->reset_time, (uint64) GetCurrentTimestamp());
}
