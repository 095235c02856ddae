/*
 * seat.c
 *		Each backend's pin slots and counters.
 *
 * A backend takes the lowest free seat when it first uses the pool, so those who
 * add up the counters stop at the most backends that ever used it at once.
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
	uint32 number = (uint32) (pool_backend.seat - pool.seats);

	pins_release_all();
	seat_unlist_if_empty(number);
	pg_atomic_fetch_add_u32(&pool.tenancies[number], 1);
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
		uint32 tenancy = pg_atomic_read_u32(&pool.tenancies[i]);

		if (tenancy % 2 == 0 &&
			pg_atomic_compare_exchange_u32(&pool.tenancies[i], &tenancy, tenancy + 1))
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

static void
sum_counters(uint64 sums[POOL_COUNTERS])
{
	uint32 used = pg_atomic_read_u32(&pool.shared->seats_used);

	memset(sums, 0, POOL_COUNTERS * sizeof(uint64));
	for (uint32 i = 0; i < used; i++)
		for (int counter = 0; counter < POOL_COUNTERS; counter++)
			sums[counter] += pg_atomic_read_u64(&pool.seats[i].counters[counter]);
}

/* The counts since the last reset, and the time of that reset.  Takes no lock. */
TimestampTz
pool_read_counters(uint64 totals[POOL_COUNTERS])
{
	uint64 bases[POOL_COUNTERS];

	/* Sums only grow, so reading the bases first keeps the differences positive. */
	for (int counter = 0; counter < POOL_COUNTERS; counter++)
		bases[counter] = pg_atomic_read_u64(&pool.shared->counters_at_reset[counter]);
	pg_read_barrier();
	sum_counters(totals);
	for (int counter = 0; counter < POOL_COUNTERS; counter++)
		totals[counter] -= bases[counter];
	return (TimestampTz) pg_atomic_read_u64(&pool.shared->reset_time);
}

/* Only a seat's backend may write its counters, so a reset notes where they stood. */
void
pool_reset_counters(void)
{
	uint64 sums[POOL_COUNTERS];

	sum_counters(sums);
	for (int counter = 0; counter < POOL_COUNTERS; counter++)
		pg_atomic_exchange_u64(&pool.shared->counters_at_reset[counter], sums[counter]);
	pg_atomic_write_u64(&pool.shared->reset_time, (uint64) GetCurrentTimestamp());
}

List *
seats_verify(List *problems)
{
	for (uint32 i = 0; i < pool.nseats; i++)
	{
		Seat *seat = &pool.seats[i];
		uint32 tenancy = pg_atomic_read_u32(&pool.tenancies[i]);
		FrameNo pinned = NO_FRAME;

		pg_read_barrier();
		for (int slot = 0; slot < SEAT_SLOTS && pinned == NO_FRAME; slot++)
			pinned = pg_atomic_read_u32(&seat->slots[slot]);
		pg_read_barrier();
		if (pinned != NO_FRAME && tenancy % 2 == 0 &&
			pg_atomic_read_u32(&pool.tenancies[i]) == tenancy)
			problems = lappend(
				problems,
				psprintf("frame %u is pinned by a backend that has exited", pinned));
		if (seat_is_lost(i))
			problems = lappend(problems,
							   psprintf("seat %u is missing from the list of seats", i));
	}
	return problems;
}
