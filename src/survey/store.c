/*
 * store.c
 *		The survey's rows in shared memory.
 *
 * They are one sorted array under one lock.  Rows seldom come or go, and each backend
 * adds to them twice a second.  A row's reason points into the same memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/guc.h"

#include "survey/internal.h"

#define TRANCHE_NAME "BuffersSurvey"
#define DEFAULT_ROWS 10000
#define MAX_REASONS 64
#define REASON_BYTES 96
#define OVERFLOW_REASON "no room under buffers.max_index_stats"

typedef struct Store
{
	/* Every scan reads this, so it shares no cache line with what is often written. */
	pg_atomic_uint32 resets;

	/* Only ever added to, so a reason can be read without the lock. */
	char reasons[MAX_REASONS][REASON_BYTES];
	int nreasons;

	int turn; /* where store_read_in_turn() goes on */
	int nrows;
	bool overflowed;
	SurveyCounts overflow;
	SurveyRow rows[FLEXIBLE_ARRAY_MEMBER]; /* by database, then index */
} Store;

static int max_rows = DEFAULT_ROWS;
static Store *store;
static LWLock *lock;

/* Where an index's rows begin, or would.  Caller holds the lock. */
static int
first_row_of(Oid database, Oid index)
{
	int low = 0;
	int high = store->nrows;

	while (low < high)
	{
		int middle = low + (high - low) / 2;
		const SurveyRow *row = &store->rows[middle];

		if (row->database != database ? row->database < database : row->index < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
is_row_of(int place, Oid database, Oid index)
{
	return place < store->nrows && store->rows[place].database == database &&
		   store->rows[place].index == index;
}

/* Moves the rows from "from" on, so that they begin at "to". */
static void
move_tail(int from, int to)
{
	memmove(&store->rows[to], &store->rows[from],
			(store->nrows - from) * sizeof(SurveyRow));
	store->nrows += to - from;
}

static bool
same_reason(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strncmp(a, b, REASON_BYTES - 1) == 0;
}

/* Points "*reason" at the store's copy of it.  False if there is no room for one. */
static bool
share_reason(const char **reason)
{
	int i = 0;

	if (*reason == NULL)
		return true;
	while (i < store->nreasons && !same_reason(store->reasons[i], *reason))
		i++;
	if (i == MAX_REASONS)
		return false;
	if (i == store->nreasons)
		strlcpy(store->reasons[store->nreasons++], *reason, REASON_BYTES);
	*reason = store->reasons[i];
	return true;
}

/* False if the row is new and finds no room.  Caller holds the lock exclusively. */
static bool
add_row(SurveyRow row)
{
	int place = first_row_of(row.database, row.index);

	for (; is_row_of(place, row.database, row.index); place++)
		if (same_reason(store->rows[place].reason, row.reason))
		{
			add_counts(&store->rows[place].counts, &row.counts);
			return true;
		}
	if (store->nrows == max_rows || !share_reason(&row.reason))
		return false;
	move_tail(place, place + 1);
	store->rows[place] = row;
	return true;
}

/* How often the survey was reset.  Takes no lock: store_add() looks again. */
uint32
store_resets(void)
{
	return pg_atomic_read_u32(&store->resets);
}

/* Adds counts that were taken after that many resets.  False if any overflowed. */
bool
store_add(const SurveyRow rows[], int count, uint32 resets)
{
	bool all_fit = true;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (int i = 0; i < count && resets == store_resets(); i++)
		if (!add_row(rows[i]))
		{
			add_counts(&store->overflow, &rows[i].counts);
			store->overflowed = true;
			all_fit = false;
		}
	LWLockRelease(lock);
	return all_fit;
}

/* A copy of every row, and last the overflow, if there was any. */
SurveyRow *
store_read(int *count)
{
	SurveyRow *rows;

	LWLockAcquire(lock, LW_SHARED);
	rows = palloc((store->nrows + 1) * sizeof(SurveyRow));
	memcpy(rows, store->rows, store->nrows * sizeof(SurveyRow));
	rows[store->nrows] =
		(SurveyRow){.reason = OVERFLOW_REASON, .counts = store->overflow};
	*count = store->nrows + store->overflowed;
	LWLockRelease(lock);
	return rows;
}

/* Copies the rows after those that the last call got, in any backend, and counts them. */
int
store_read_in_turn(SurveyRow rows[], int max)
{
	int count;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	count = Min(max, store->nrows);
	for (int i = 0; i < count; i++)
	{
		store->turn = (store->turn + 1) % store->nrows;
		rows[i] = store->rows[store->turn];
	}
	LWLockRelease(lock);
	return count;
}

bool
store_has(Oid database, Oid index)
{
	bool found;

	LWLockAcquire(lock, LW_SHARED);
	found = is_row_of(first_row_of(database, index), database, index);
	LWLockRelease(lock);
	return found;
}

void
store_remove(Oid database, Oid index)
{
	int first;
	int end;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	first = first_row_of(database, index);
	for (end = first; is_row_of(end, database, index); end++)
		continue;
	move_tail(end, first);
	LWLockRelease(lock);
}

void
survey_reset(void)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	pg_atomic_fetch_add_u32(&store->resets, 1);
	store->nrows = 0;
	store->overflowed = false;
	store->overflow = (SurveyCounts){0};
	LWLockRelease(lock);
}

static Size
store_size(void)
{
	return offsetof(Store, rows) + max_rows * sizeof(SurveyRow);
}

void
survey_reserve(void)
{
	RequestAddinShmemSpace(store_size());
	RequestNamedLWLockTranche(TRANCHE_NAME, 1);
}

void
survey_start_up(void)
{
	bool found;

	lock = &GetNamedLWLockTranche(TRANCHE_NAME)->lock;
	store = ShmemInitStruct("buffers survey", store_size(), &found);
	if (!found)
		memset(store, 0, offsetof(Store, rows));
}

void
store_init(void)
{
	DefineCustomIntVariable(
		"buffers.max_index_stats", "Sets the most rows that buffers.index_stats keeps.",
		NULL, &max_rows, DEFAULT_ROWS, 10, 100000, PGC_POSTMASTER, 0, NULL, NULL, NULL);
}
