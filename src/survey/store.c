/*
 * store.c
 *		The survey's rows in shared memory.
 *
 * They are a hash table under one lock, to which each backend adds about twice a second.
 * When it is full, the row that has gone longest without a scan makes room.  Its
 * counts go to an overflow row.  So dropped relations leave in time, if nobody looks.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/hsearch.h"

#include "base/base.h"
#include "survey/internal.h"

#define TRANCHE_NAME "BuffersSurvey"
#define DEFAULT_ROWS 10000
#define MAX_REASONS 64
#define REASON_BYTES 96
#define OVERFLOW_REASON "no room under buffers.max_index_stats"

/* It has no padding, since it is hashed as bytes. */
typedef struct Key
{
	Oid database;
	Oid relation;
	const char *reason; /* NULL, or one of Store.reasons */
} Key;

typedef struct StoredRow
{
	Key key;
	bool is_table;
	dlist_node by_age;
	SurveyCounts counts;
} StoredRow;

typedef struct Store
{
	/* Every scan reads this, so it shares no cache line with what is often written. */
	pg_atomic_uint32 resets;

	/* Only ever added to, so a reason can be read without the lock. */
	char reasons[MAX_REASONS][REASON_BYTES];
	int nreasons;

	dlist_head by_age; /* every entry, the most recently counted first */
	bool overflowed;
	SurveyCounts overflow;
} Store;

pg_atomic_uint32 *store_resets;

static int max_rows = DEFAULT_ROWS;
static Store *store;
static HTAB *entries;
static LWLock *lock;

/* Points "*reason" at the store's copy of it.  False if there is no room for one. */
static bool
share_reason(const char **reason)
{
	int i = 0;

	if (*reason == NULL)
		return true;
	while (i < store->nreasons &&
		   strncmp(store->reasons[i], *reason, REASON_BYTES - 1) != 0)
		i++;
	if (i == MAX_REASONS)
		return false;
	if (i == store->nreasons)
		strlcpy(store->reasons[store->nreasons++], *reason, REASON_BYTES);
	*reason = store->reasons[i];
	return true;
}

static void
add_to_overflow(const SurveyCounts *counts)
{
	add_counts(&store->overflow, counts);
	store->overflowed = true;
}

static void
remove_entry(StoredRow *entry)
{
	dlist_delete(&entry->by_age);
	hash_search(entries, &entry->key, HASH_REMOVE, NULL);
}

/* Caller holds the lock exclusively.  The table's memory is all there from the start. */
static void
add_row(const SurveyRow *row)
{
	Key key = {row->database, row->relation, row->reason};
	StoredRow *entry;

	if (!share_reason(&key.reason))
	{
		add_to_overflow(&row->counts);
		return;
	}

	entry = hash_search(entries, &key, HASH_FIND, NULL);
	if (entry != NULL)
	{
		add_counts(&entry->counts, &row->counts);
		dlist_move_head(&store->by_age, &entry->by_age);
		return;
	}

	if (hash_get_num_entries(entries) == max_rows)
	{
		StoredRow *oldest = dlist_tail_element(StoredRow, by_age, &store->by_age);

		add_to_overflow(&oldest->counts);
		remove_entry(oldest);
	}
	entry = hash_search(entries, &key, HASH_ENTER, NULL);
	entry->is_table = row->is_table;
	entry->counts = row->counts;
	dlist_push_head(&store->by_age, &entry->by_age);
}

/* Adds counts that were taken after that many resets, unless there has been another. */
void
store_add(const SurveyRow rows[], int count, uint32 resets)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	if (resets == pg_atomic_read_u32(store_resets))
		for (int i = 0; i < count; i++)
			add_row(&rows[i]);
	LWLockRelease(lock);
}

/* Returns a palloc'd copy of every row, and last the overflow, if there was any. */
SurveyRow *
store_read(int *count)
{
	SurveyRow *rows = palloc(((Size) max_rows + 1) * sizeof(SurveyRow));
	dlist_iter iter;

	*count = 0;
	LWLockAcquire(lock, LW_SHARED);
	dlist_foreach (iter, &store->by_age)
	{
		const StoredRow *entry = dlist_container(StoredRow, by_age, iter.cur);

		rows[(*count)++] = (SurveyRow){.database = entry->key.database,
									   .relation = entry->key.relation,
									   .is_table = entry->is_table,
									   .reason = entry->key.reason,
									   .counts = entry->counts};
	}
	if (store->overflowed)
		rows[(*count)++] =
			(SurveyRow){.reason = OVERFLOW_REASON, .counts = store->overflow};
	LWLockRelease(lock);
	return rows;
}

/* Removes a row that store_read() returned, if it is still there. */
void
store_remove(const SurveyRow *row)
{
	Key key = {row->database, row->relation, row->reason};
	StoredRow *entry;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	entry = hash_search(entries, &key, HASH_FIND, NULL);
	if (entry != NULL)
		remove_entry(entry);
	LWLockRelease(lock);
}

void
survey_reset(void)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	pg_atomic_fetch_add_u32(store_resets, 1);
	while (!dlist_is_empty(&store->by_age))
		remove_entry(dlist_head_element(StoredRow, by_age, &store->by_age));
	store->overflow = (SurveyCounts){0};
	store->overflowed = false;
	totals_reset();
	LWLockRelease(lock);
}

static void
reserve(void)
{
	RequestAddinShmemSpace(sizeof(Store) +
						   hash_estimate_size(max_rows, sizeof(StoredRow)));
	RequestNamedLWLockTranche(TRANCHE_NAME, 1);
}

static void
start_up(void)
{
	HASHCTL sizes = {.keysize = sizeof(Key), .entrysize = sizeof(StoredRow)};
	bool found;

	lock = &GetNamedLWLockTranche(TRANCHE_NAME)->lock;
	store = ShmemInitStruct("buffers survey", sizeof(Store), &found);
	if (!found)
	{
		memset(store, 0, sizeof(Store));
		pg_atomic_init_u32(&store->resets, 0);
		dlist_init(&store->by_age);
	}
	store_resets = &store->resets;
	entries = ShmemInitHash("buffers survey rows", max_rows, max_rows, &sizes,
							HASH_ELEM | HASH_BLOBS | HASH_FIXED_SIZE);
}

void
survey_init(void)
{
	DefineCustomIntVariable(
		"buffers.max_index_stats",
		"Sets the most rows that are kept for buffers.scans and buffers.index_stats.",
		NULL, &max_rows, DEFAULT_ROWS, 10, 100000, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	base_add_shared_memory(reserve, start_up);
	totals_init();
}
