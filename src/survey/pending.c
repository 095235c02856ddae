/*
 * pending.c
 *		The counts that this backend has yet to add to the shared rows.
 *
 * Every execution of a scan node comes here, so counting is one probe of a static hash
 * table: it allocates nothing, takes no lock and seldom reads the clock.  The
 * counts move on when they have waited for half a second, when the table is full, and at
 * exit.  The time is the statement's start, which the server has already taken; a long
 * statement reads the clock after each WORK_PER_CLOCK_READ scans or pages.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "survey/internal.h"

#define FLUSH_INTERVAL (USECS_PER_SEC / 2)
#define WORK_PER_CLOCK_READ 256
#define MAX_PENDING 1024
#define BUCKETS (2 * MAX_PENDING)

/* Filled from the start, so that a backend touches only the memory that it needs. */
static SurveyRow pending[MAX_PENDING];
static int npending;

/* By the relation's hash, with linear probing: a place in "pending" plus one, or 0. */
static uint16 buckets[BUCKETS];

static uint32 resets; /* the value of *store_resets when those counts were taken */
static uint64 work;   /* scans and pages since the clock was last read */
static TimestampTz last_flush;
static Totals *totals; /* NULL until the first scan */

static void
forget_pending(void)
{
	memset(buckets, 0, sizeof(buckets));
	npending = 0;
}

void
pending_flush(void)
{
	if (npending == 0)
		return;
	store_add(pending, npending, resets);
	forget_pending();
}

/* The distance counts both ways, so that a clock that was set back delays nothing. */
static void
flush_if_due_at(TimestampTz now)
{
	if (now - last_flush >= FLUSH_INTERVAL || last_flush - now >= FLUSH_INTERVAL)
	{
		pending_flush();
		last_flush = now;
	}
}

void
survey_flush_if_due(void)
{
	static TimestampTz last_statement;
	TimestampTz statement = GetCurrentStatementStartTimestamp();

	/* The queries of a function all have the time of the statement that called it. */
	if (statement != last_statement)
		flush_if_due_at(statement);
	last_statement = statement;
}

static void
flush_at_exit(int code, Datum arg)
{
	pending_flush();
}

/*
 * Returns the bucket that leads to a row, or the empty one that would.  Reasons are
 * compared by address; equal strings at two addresses meet in the store.
 */
static inline uint16 *
find_bucket(Oid relation, const char *reason)
{
	/* Fibonacci hashing, which spreads consecutive OIDs. */
	uint32 i = ((relation * 0x9E3779B1U) >> 21) % BUCKETS;

	while (buckets[i] != 0 && (pending[buckets[i] - 1].relation != relation ||
							   pending[buckets[i] - 1].reason != reason))
		i = (i + 1) % BUCKETS;
	return &buckets[i];
}

/* Starts a row that is not there, or that holds counts from before a reset. */
static pg_noinline void
add_new_row(Oid relation, const char *reason, const SurveyCounts *counts, bool is_table)
{
	uint32 current_resets = pg_atomic_read_u32(store_resets);

	if (totals == NULL)
	{
		totals = totals_of_this_backend();
		on_shmem_exit(flush_at_exit, 0);
	}

	if (resets != current_resets)
		forget_pending();
	resets = current_resets;
	if (npending == MAX_PENDING)
		pending_flush();

	pending[npending++] = (SurveyRow){.database = MyDatabaseId,
									  .relation = relation,
									  .is_table = is_table,
									  .reason = reason,
									  .counts = *counts};
	*find_bucket(relation, reason) = (uint16) npending;
}

static pg_noinline void
read_clock(void)
{
	work = 0;
	flush_if_due_at(GetCurrentTimestamp());
}

/* Only this backend writes its totals, so that takes no atomic instruction. */
static inline void
add_to_total(pg_atomic_uint64 *total, uint64 count)
{
	pg_atomic_write_u64(total, pg_atomic_read_u64(total) + count);
}

static inline void
add(Oid relation, const char *reason, const SurveyCounts *counts, bool is_table)
{
	uint16 place = *find_bucket(relation, reason);

	work += 1 + counts->scans + counts->copy_hits + counts->located_hits + counts->misses;

	/* Unlocked.  A reset that comes just after is seen by store_add(). */
	if (likely(place != 0 && resets == pg_atomic_read_u32(store_resets)))
		add_counts(&pending[place - 1].counts, counts);
	else
		add_new_row(relation, reason, counts, is_table);

	if (reason == NULL)
	{
		Totals *ours = totals;

		add_to_total(&ours->scans, counts->scans);
		add_to_total(&ours->copy_hits, counts->copy_hits);
		add_to_total(&ours->located_hits, counts->located_hits);
		add_to_total(&ours->misses, counts->misses);
		add_to_total(&ours->reads, counts->reads);
	}
	if (unlikely(work >= WORK_PER_CLOCK_READ))
		read_clock();
}

void
survey_add(Oid index, const char *refusal, const SurveyCounts *counts)
{
	add(index, refusal, counts, false);
}

void
survey_add_table(Oid table, const char *refusal, const SurveyCounts *counts)
{
	add(table, refusal, counts, true);
}
