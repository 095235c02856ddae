/*
 * totals.c
 *		The sums of all served scans, for buffers.stats.
 *
 * Each backend has a cache line of counters that only it writes, and a reader adds them
 * all up.  So the totals take no lock, and an idle session holds nothing back.  A counter
 * never goes down: a reset notes the sums of that moment, which readers subtract.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"

#include "base/base.h"
#include "survey/internal.h"

typedef union PaddedTotals
{
	Totals totals;
	char pad[PG_CACHE_LINE_SIZE];
} PaddedTotals;

/* One for each backend, by the number of its PGPROC, and then the sums at the reset. */
static PaddedTotals *all;

/* Caller runs queries, so it is no auxiliary process. */
Totals *
totals_of_this_backend(void)
{
	return &all[MyProc - ProcGlobal->allProcs].totals;
}

static SurveyCounts
read_totals(Totals *totals)
{
	return (SurveyCounts){.scans = pg_atomic_read_u64(&totals->scans),
						  .copy_hits = pg_atomic_read_u64(&totals->copy_hits),
						  .located_hits = pg_atomic_read_u64(&totals->located_hits),
						  .misses = pg_atomic_read_u64(&totals->misses),
						  .reads = pg_atomic_read_u64(&totals->reads)};
}

static SurveyCounts
sum_of_backends(void)
{
	SurveyCounts sum = {0};

	for (int i = 0; i < MaxBackends; i++)
	{
		SurveyCounts counts = read_totals(&all[i].totals);

		add_counts(&sum, &counts);
	}
	return sum;
}

/*
 * The sums at the reset are read first, so that no difference is negative.  A reader that
 * overlaps a reset may see some counts from before it.
 */
SurveyCounts
survey_totals(void)
{
	SurveyCounts at_reset = read_totals(&all[MaxBackends].totals);
	SurveyCounts sum;

	pg_read_barrier();
	sum = sum_of_backends();
	sum.scans -= at_reset.scans;
	sum.copy_hits -= at_reset.copy_hits;
	sum.located_hits -= at_reset.located_hits;
	sum.misses -= at_reset.misses;
	sum.reads -= at_reset.reads;
	return sum;
}

/* Caller holds the store's lock, which keeps two resets apart. */
void
totals_reset(void)
{
	Totals *at_reset = &all[MaxBackends].totals;
	SurveyCounts sum = sum_of_backends();

	pg_memory_barrier();
	pg_atomic_write_u64(&at_reset->scans, sum.scans);
	pg_atomic_write_u64(&at_reset->copy_hits, sum.copy_hits);
	pg_atomic_write_u64(&at_reset->located_hits, sum.located_hits);
	pg_atomic_write_u64(&at_reset->misses, sum.misses);
	pg_atomic_write_u64(&at_reset->reads, sum.reads);
}

static Size
size_of_all(void)
{
	return mul_size((Size) MaxBackends + 1, sizeof(PaddedTotals));
}

static void
reserve(void)
{
	RequestAddinShmemSpace(size_of_all());
}

static void
start_up(void)
{
	bool found;

	all = ShmemInitStruct("buffers survey totals", size_of_all(), &found);
	if (!found)
		memset(all, 0, size_of_all());
}

void
totals_init(void)
{
	base_add_shared_memory(reserve, start_up);
}
