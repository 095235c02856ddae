/*
 * ledger.c
 *		Remembers which relations are owed a sync, and whose sync has failed.
 *
 * A relation can be owed a sync long after its last page has left the pool, and a
 * source can have any number of relations.  So each source has a fixed number of sets,
 * a relation's hash picks one, and a full set makes room by syncing a member.
 *
 * A set's sync lock is held across the callback.  Its holder waits for nothing else of
 * ours, so it may be taken during a page's I/O and under content locks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#include "capi/internal.h"

#define SETS_PER_SOURCE 128
#define SET_SIZE 16

/* An entry with neither flag is free. */
typedef struct LedgerEntry
{
	PoolRelation relation;
	bool unsynced; /* written since its last sync began */
	bool in_doubt; /* its last sync began and has not succeeded */
} LedgerEntry;

typedef struct Set
{
	LWLock sync_lock;   /* needed to clear a flag, to use "in_doubt", and for: */
	uint32 next_victim; /* the entry to sync when the set is next full */
	slock_t mutex;      /* needed to change an entry */
	LedgerEntry entries[SET_SIZE];
} Set;

static Set *sets;

static uint32
set_count(void)
{
	return source_count * SETS_PER_SOURCE;
}

Size
ledger_memory_size(void)
{
	return mul_size(set_count(), sizeof(Set));
}

/* Caller holds AddinShmemInitLock. */
void
ledger_start_up(void)
{
	bool found;

	sets = ShmemInitStruct("buffers sync ledger", ledger_memory_size(), &found);
	if (!found)
	{
		int tranche = LWLockNewTrancheId();

		memset(sets, 0, ledger_memory_size());
		for (uint32 i = 0; i < set_count(); i++)
		{
			LWLockInitialize(&sets[i].sync_lock, tranche);
			SpinLockInit(&sets[i].mutex);
		}
	}
	LWLockRegisterTranche(sets[0].sync_lock.tranche, "BuffersSync");
}

static Set *
set_of(const PoolKey *key)
{
	return &sets[(key->relation.source - 1) * SETS_PER_SOURCE +
				 key->hash % SETS_PER_SOURCE];
}

static bool
in_use(const LedgerEntry *entry)
{
	return entry->unsynced || entry->in_doubt;
}

/* The relation's entry, else a free one, else NULL.  Caller holds the mutex. */
static LedgerEntry *
place_of(Set *set, const PoolRelation *relation)
{
	LedgerEntry *unused = NULL;

	for (LedgerEntry *entry = set->entries; entry < set->entries + SET_SIZE; entry++)
	{
		if (!in_use(entry))
			unused = entry;
		else if (pool_same_relation(&entry->relation, relation))
			return entry;
	}
	return unused;
}

/* Some releases let go of all LWLocks as an exit begins, and some only later. */
static void
abandon_sync(int code, Datum set_number)
{
	LWLock *lock = &sets[DatumGetUInt32(set_number)].sync_lock;

	if (LWLockHeldByMe(lock))
	{
		/* The error has reset the count that releasing a lock takes one from. */
		HOLD_INTERRUPTS();
		LWLockRelease(lock);
	}
}

/*
 * Runs the sync that a relation is owed, if any.  False if an earlier one failed.
 * Caller holds the sync lock, which an error or an exit releases.
 *
 * The doubt is recorded first, so it stays however the callback is left.
 */
static bool
settle(Set *set, const PoolRelation *relation)
{
	const Datum set_number = UInt32GetDatum((uint32) (set - sets));
	PoolTag tag = {.relation = *relation};
	LedgerEntry *entry;
	bool failed;
	bool owed;

	SpinLockAcquire(&set->mutex);
	entry = place_of(set, relation);
	failed = entry != NULL && entry->in_doubt;
	owed = entry != NULL && entry->unsynced && !failed;
	if (owed)
		*entry = (LedgerEntry){.relation = *relation, .in_doubt = true};
	SpinLockRelease(&set->mutex);
	if (!owed)
		return !failed;

	PG_ENSURE_ERROR_CLEANUP(abandon_sync, set_number);
	{
		source_call(SOURCE_SYNC, &tag, NULL);
	}
	PG_END_ENSURE_ERROR_CLEANUP(abandon_sync, set_number);

	SpinLockAcquire(&set->mutex);
	entry->in_doubt = false;
	SpinLockRelease(&set->mutex);
	return true;
}

/* Syncs one member of a full set.  False if every member's sync has failed. */
static bool
make_room(Set *set)
{
	bool synced = false;

	pool_lock(&set->sync_lock, LW_EXCLUSIVE);
	for (int tries = 0; tries < SET_SIZE && !synced; tries++)
	{
		LedgerEntry victim;

		SpinLockAcquire(&set->mutex);
		victim = set->entries[set->next_victim++ % SET_SIZE];
		SpinLockRelease(&set->mutex);
		synced = !in_use(&victim) || settle(set, &victim.relation);
	}
	LWLockRelease(&set->sync_lock);
	return synced;
}

/* Records that the relation is owed a sync.  May sync another of the same source. */
void
ledger_note_write(const PoolKey *key)
{
	Set *set = set_of(key);

	do
	{
		LedgerEntry *entry;

		CHECK_FOR_INTERRUPTS();
		SpinLockAcquire(&set->mutex);
		entry = place_of(set, &key->relation);
		if (entry != NULL)
		{
			entry->relation = key->relation;
			entry->unsynced = true;
		}
		SpinLockRelease(&set->mutex);
		if (entry != NULL)
			return;
	} while (make_room(set));

	ereport(ERROR, errcode(ERRCODE_IO_ERROR),
			errmsg("too many relations of page source \"%s\" have failed to sync",
				   source_name(key->relation.source)),
			errhint("Repair the storage, and drop those relations."));
}

/* On return, every write noted before this call is durable. */
void
ledger_sync(const PoolKey *key)
{
	const PoolRelation *relation = &key->relation;
	Set *set = set_of(key);
	bool durable;

	pool_lock(&set->sync_lock, LW_EXCLUSIVE);
	durable = settle(set, relation);
	LWLockRelease(&set->sync_lock);

	if (!durable)
		ereport(
			ERROR, errcode(ERRCODE_IO_ERROR),
			errmsg("an earlier sync of relation %u/%u/%u of page source \"%s\" failed",
				   relation->tablespace, relation->database, relation->number,
				   source_name(relation->source)),
			errdetail("Pages written before that sync may be lost."),
			errhint("Drop the relation and write it again."));
}

/* Waits for a sync of the relation that is running, and removes its entry. */
void
ledger_forget(const PoolKey *key)
{
	Set *set = set_of(key);
	LedgerEntry *entry;

	pool_lock(&set->sync_lock, LW_EXCLUSIVE);
	SpinLockAcquire(&set->mutex);
	entry = place_of(set, &key->relation);
	if (entry != NULL)
		*entry = (LedgerEntry){0};
	SpinLockRelease(&set->mutex);
	LWLockRelease(&set->sync_lock);
}

/*
 * The next relation that has an entry; start with "*position" 0.  Takes no lock:
 * the caller has shut out all clients.
 */
bool
ledger_next(uint32 *position, PoolRelation *relation)
{
	while (*position < set_count() * SET_SIZE)
	{
		const LedgerEntry *entry =
			&sets[*position / SET_SIZE].entries[*position % SET_SIZE];

		(*position)++;
		if (in_use(entry))
		{
			*relation = entry->relation;
			return true;
		}
	}
	return false;
}
