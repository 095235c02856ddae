/*
 * statements.c
 *		Keeps the statements of buffers.gains in shared memory.
 *
 * A statement's hash picks a set of 16 places.  An execution finds its statement there
 * without a lock, reads its policy and adds to one atomic counter.  Each set has a
 * spinlock for all else, which only timed executions, new statements and readers take.
 * Nothing is taken inside it, and what runs there is a few hundred instructions.
 *
 * In a full set the statement with the least usage gives way.  Usage is a count of calls
 * that shrinks each time that happens, so that a statement which was once frequent does
 * not stay for ever.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/guc.h"

#include "base/base.h"
#include "gains/statements.h"

#define SET_SIZE 16
#define USAGE_DECAY 0.95
#define DEFAULT_STATEMENTS 5000

struct Statement
{
	/* These two are used without the lock. */
	pg_atomic_uint64 counts[CALL_COUNTS];
	pg_atomic_uint32 policy;

	Oid database;
	uint64 query_id;
	double usage;
	uint64 calls_in_usage; /* the calls that "usage" has taken in */
	Comparison comparison;
};

typedef struct Set
{
	/* The hash of each place's statement, or 0.  Written under the lock, read without. */
	pg_atomic_uint64 hashes[SET_SIZE];

	slock_t lock;
	double saved_ms; /* by the statements that have given way */
	Statement statements[SET_SIZE];
} Set;

static int max_statements = DEFAULT_STATEMENTS;
static uint32 nsets;
static Set *sets;

/* A query ID is a hash already.  Two statements with one result would share a row. */
static inline uint64
hash_of(uint64 query_id)
{
	return (query_id ^ (MyDatabaseId * UINT64CONST(0x9E3779B97F4A7C15))) | 1;
}

static inline Set *
set_of(uint64 hash)
{
	return &sets[((hash >> 32) * nsets) >> 32];
}

/* Returns the place with this hash, or -1.  The hash 0 finds a free place. */
static inline int
find_place(Set *set, uint64 hash)
{
	for (int place = 0; place < SET_SIZE; place++)
		if (pg_atomic_read_u64(&set->hashes[place]) == hash)
			return place;
	return -1;
}

static inline uint64
read_count(Statement *statement, CallCount count)
{
	return pg_atomic_read_u64(&statement->counts[count]);
}

static uint64
all_calls(Statement *statement)
{
	return read_count(statement, CALLS_STOCK) + read_count(statement, CALLS_SERVED) +
		   read_count(statement, CALLS_IDLE);
}

uint64
statement_served_calls(Statement *statement)
{
	return read_count(statement, CALLS_SERVED) + read_count(statement, CALLS_LATE_WORK);
}

/* Caller holds the set's lock. */
static GainsRow
row_of(Statement *statement)
{
	GainsRow row = {.database = statement->database,
					.query_id = statement->query_id,
					.stock_calls = read_count(statement, CALLS_STOCK)};

	row.calls = all_calls(statement);
	comparison_report(&statement->comparison, statement_served_calls(statement), &row);
	return row;
}

/* Returns the place of the rarest statement in a full set.  Caller holds its lock. */
static int
give_way(Set *set)
{
	int rarest = 0;

	for (int place = 0; place < SET_SIZE; place++)
	{
		Statement *statement = &set->statements[place];
		uint64 calls = all_calls(statement);

		statement->usage =
			statement->usage * USAGE_DECAY + (double) (calls - statement->calls_in_usage);
		statement->calls_in_usage = calls;
		if (statement->usage < set->statements[rarest].usage)
			rarest = place;
	}
	set->saved_ms += row_of(&set->statements[rarest]).saved_ms;
	return rarest;
}

/* Enters a statement, unless another backend just has, and returns its place. */
static pg_noinline int
enter(Set *set, uint64 hash, uint64 query_id)
{
	int place;

	SpinLockAcquire(&set->lock);
	place = find_place(set, hash);
	if (place < 0)
	{
		Statement *statement;

		place = find_place(set, 0);
		if (place < 0)
			place = give_way(set);
		statement = &set->statements[place];
		statement->database = MyDatabaseId;
		statement->query_id = query_id;
		statement->usage = 0;
		statement->calls_in_usage = 0;
		statement->comparison = (Comparison){0};
		for (CallCount count = 0; count < CALL_COUNTS; count++)
			pg_atomic_write_u64(&statement->counts[count], 0);
		pg_atomic_write_u32(&statement->policy,
							comparison_policy(&statement->comparison));

		/* Whoever sees the hash, and then counts a call, adds to the new counters. */
		pg_write_barrier();
		pg_atomic_write_u64(&set->hashes[place], hash);
	}
	SpinLockRelease(&set->lock);
	return place;
}

Statement *
statement_find(uint64 query_id)
{
	uint64 hash = hash_of(query_id);
	Set *set = set_of(hash);
	int place = find_place(set, hash);

	if (unlikely(place < 0))
		place = enter(set, hash, query_id);
	return &set->statements[place];
}

Policy
statement_policy(Statement *statement)
{
	return pg_atomic_read_u32(&statement->policy);
}

void
statement_count(Statement *statement, CallCount count)
{
	pg_atomic_fetch_add_u64(&statement->counts[count], 1);
}

bool
statement_is_slower(uint64 query_id)
{
	uint64 hash = hash_of(query_id);
	Set *set = set_of(hash);
	int place = find_place(set, hash);

	return place >= 0 && (statement_policy(&set->statements[place]) & POLICY_STOCK) != 0;
}

void
statement_add_sample(uint64 query_id, Sample sample)
{
	uint64 hash = hash_of(query_id);
	Set *set = set_of(hash);
	int place;

	SpinLockAcquire(&set->lock);
	place = find_place(set, hash);
	if (place >= 0)
	{
		Statement *statement = &set->statements[place];

		comparison_add(&statement->comparison, sample, statement_served_calls(statement));
		pg_atomic_write_u32(&statement->policy,
							comparison_policy(&statement->comparison));
	}
	SpinLockRelease(&set->lock);
}

GainsRow *
gains_read(int *count)
{
	GainsRow *rows = palloc0((Size) nsets * SET_SIZE * sizeof(GainsRow));

	*count = 0;
	for (Set *set = sets; set < sets + nsets; set++)
		for (int place = 0; place < SET_SIZE; place++)
		{
			SpinLockAcquire(&set->lock);
			if (pg_atomic_read_u64(&set->hashes[place]) != 0)
				rows[(*count)++] = row_of(&set->statements[place]);
			SpinLockRelease(&set->lock);
		}
	return rows;
}

double
gains_saved_ms(void)
{
	int count;
	GainsRow *rows = gains_read(&count);
	double saved_ms = 0;

	for (int i = 0; i < count; i++)
		saved_ms += rows[i].saved_ms;
	pfree(rows);
	for (Set *set = sets; set < sets + nsets; set++)
	{
		SpinLockAcquire(&set->lock);
		saved_ms += set->saved_ms;
		SpinLockRelease(&set->lock);
	}
	return saved_ms;
}

void
gains_reset(void)
{
	for (Set *set = sets; set < sets + nsets; set++)
	{
		SpinLockAcquire(&set->lock);
		for (int place = 0; place < SET_SIZE; place++)
			pg_atomic_write_u64(&set->hashes[place], 0);
		set->saved_ms = 0;
		SpinLockRelease(&set->lock);
	}
}

static void
reserve(void)
{
	RequestAddinShmemSpace(nsets * sizeof(Set));
}

static void
start_up(void)
{
	bool found;

	sets = ShmemInitStruct("buffers gains", nsets * sizeof(Set), &found);
	if (found)
		return;
	memset(sets, 0, nsets * sizeof(Set));
	for (Set *set = sets; set < sets + nsets; set++)
		SpinLockInit(&set->lock);
}

void
statements_init(void)
{
	DefineCustomIntVariable(
		"buffers.max_statements", "Sets the most statements that buffers.gains keeps.",
		"It is rounded down to a multiple of 16.", &max_statements, DEFAULT_STATEMENTS,
		SET_SIZE, 1000000, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	nsets = (uint32) max_statements / SET_SIZE;
	base_add_shared_memory(reserve, start_up);
}
