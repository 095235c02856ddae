/*
 * shares.c
 *		The kept files of all databases, in shared memory, and each one's share of
 *		buffers.max_keep_percent.
 *
 * While all files fit, each one's share is its size.  Otherwise they are served in the
 * order of files_compare_claims(), so an overgrown table takes nothing from smaller ones.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "keep/internal.h"

typedef struct Shares
{
	LWLock lock; /* protects the rest; nothing is acquired under it */
	uint32 version;
	Demand demand;
	int count;
	KeptFile files[KEEP_MAX_WATCHED]; /* sorted */
} Shares;

int keep_percent = 25;

static Shares *shares;

Size
shares_bytes(void)
{
	return sizeof(Shares);
}

/* Caller holds AddinShmemInitLock. */
void
shares_attach(void)
{
	bool found;

	shares = ShmemInitStruct("buffers kept files", sizeof(Shares), &found);
	if (!found)
	{
		memset(shares, 0, offsetof(Shares, files));
		LWLockInitialize(&shares->lock, LWLockNewTrancheId());
	}
	LWLockRegisterTranche(shares->lock.tranche, "BuffersKeep");
}

/* Caller holds the lock. */
static KeptFile *
find_shared(Storage storage)
{
	return files_find((KeptSet){shares->files, shares->count}, storage);
}

/* The pages that may be kept. */
uint64
shares_allowance(void)
{
	return (uint64) NBuffers * (uint64) keep_percent / 100;
}

/*
 * Pass this to shares_replace(), from before the list is read.  Pass 0 instead while
 * another transaction is changing the list.
 */
uint32
shares_version(void)
{
	uint32 version;

	LWLockAcquire(&shares->lock, LW_SHARED);
	version = shares->version;
	LWLockRelease(&shares->lock);
	return version;
}

/* What all databases would keep. */
Demand
shares_demand(void)
{
	Demand demand;

	LWLockAcquire(&shares->lock, LW_SHARED);
	demand = shares->demand;
	LWLockRelease(&shares->lock);
	return demand;
}

/* Caller holds the lock exclusively. */
static void
remove_file(Storage storage)
{
	KeptFile *file = find_shared(storage);

	if (file == NULL)
		return;
	shares->demand.pages -= file->pages;
	shares->demand.files -= file->pages > 0;
	shares->count--;
	memmove(file, file + 1, (shares->files + shares->count - file) * sizeof(KeptFile));
}

/* Gives a new file its whole size.  Caller holds the lock exclusively. */
static void
insert_file(KeptFile file)
{
	KeptFile *place = shares->files + shares->count;

	for (; place > shares->files && storage_compare(place - 1, &file) > 0; place--)
		*place = place[-1];
	file.share = file.pages;
	file.added_in = shares->version;
	*place = file;
	shares->count++;
	shares->demand.pages += file.pages;
	shares->demand.files++;
}

/* Adds the files if all fit.  In any case sets what the demand would be with them. */
bool
shares_add(KeptSet set, Demand *demand)
{
	KeptFile *end = set.files + set.count;
	bool fits;

	LWLockAcquire(&shares->lock, LW_EXCLUSIVE);
	*demand = shares->demand;
	for (const KeptFile *file = set.files; file < end; file++)
	{
		const KeptFile *known = find_shared(file->storage);
		BlockNumber counted = known != NULL ? known->pages : 0;

		demand->pages = demand->pages - counted + file->pages;
		demand->files += (file->pages > 0) - (counted > 0);
	}
	fits = demand->pages <= shares_allowance() && demand->files <= KEEP_MAX_FILES;
	shares->version++;
	for (const KeptFile *file = set.files; fits && file < end; file++)
	{
		remove_file(file->storage);
		if (file->pages > 0 && shares->count < KEEP_MAX_WATCHED)
			insert_file(*file);
	}
	LWLockRelease(&shares->lock);
	return fits;
}

void
shares_remove(KeptSet set)
{
	LWLockAcquire(&shares->lock, LW_EXCLUSIVE);
	for (int i = 0; i < set.count; i++)
		remove_file(set.files[i].storage);
	shares->version++;
	LWLockRelease(&shares->lock);
}

/* Makes these files the shared ones, with their shares.  Caller holds the lock. */
static void
divide(KeptSet all)
{
	Demand room = {.pages = shares_allowance(), .files = KEEP_MAX_FILES};
	KeptFile *end = shares->files + Min(all.count, KEEP_MAX_WATCHED);

	qsort(all.files, all.count, sizeof(KeptFile), files_compare_claims);
	shares->count = (int) (end - shares->files);
	memmove(shares->files, all.files, shares->count * sizeof(KeptFile));
	for (KeptFile *file = shares->files; file < end; file++)
	{
		file->share = room.files > 0 ? (BlockNumber) Min(file->pages, room.pages) : 0;
		room.pages -= file->share;
		room.files -= file->share > 0;
	}
	qsort(shares->files, shares->count, sizeof(KeptFile), storage_compare);
	shares->demand = files_demand((KeptSet){shares->files, shares->count});
	shares->version++;
}

/* Divides the allowance again, after its setting has changed. */
void
shares_divide(void)
{
	LWLockAcquire(&shares->lock, LW_EXCLUSIVE);
	divide((KeptSet){shares->files, shares->count});
	LWLockRelease(&shares->lock);
}

/*
 * Replaces a database's files with these, and sets their shares.  Files that keep() has
 * added since "version" stay, since the caller may have missed their entries.
 */
void
shares_replace(Oid database, KeptSet own, uint32 version)
{
	KeptSet all = {palloc((KEEP_MAX_WATCHED + own.count) * sizeof(KeptFile)), own.count};

	memcpy(all.files, own.files, own.count * sizeof(KeptFile));
	LWLockAcquire(&shares->lock, LW_EXCLUSIVE);
	for (KeptFile *old = shares->files; old < shares->files + shares->count; old++)
	{
		KeptFile *new = files_find((KeptSet){all.files, own.count}, old->storage);

		if (new != NULL)
			new->retry_at = old->retry_at;
		else if (STORAGE_DATABASE(old->storage) != database ||
				 (old->added_in > version && old->added_in <= shares->version))
			all.files[all.count++] = *old;
	}
	divide(all);
	for (int i = 0; i < own.count; i++)
	{
		const KeptFile *shared = find_shared(own.files[i].storage);

		if (shared != NULL)
			own.files[i] = *shared;
	}
	LWLockRelease(&shares->lock);
	pfree(all.files);
}

/* The sum of these files' shares. */
uint64
shares_of(KeptSet set)
{
	uint64 pages = 0;
	uint64 room;

	LWLockAcquire(&shares->lock, LW_SHARED);
	room = shares_allowance() - Min(shares_allowance(), shares->demand.pages);
	for (const KeptFile *file = set.files; file < set.files + set.count; file++)
	{
		const KeptFile *shared = find_shared(file->storage);

		if (shared != NULL)
			pages += Min(shared->share, file->pages);
	}
	LWLockRelease(&shares->lock);

	/* What has been added since the last visit will get the room that is left. */
	return Min(pages + room, files_demand(set).pages);
}

/* Brings the keeper's copy of all files, which starts out zeroed, up to date. */
void
shares_copy(KeptSet *copy, uint32 *version)
{
	if (copy->files == NULL)
		copy->files = MemoryContextAlloc(TopMemoryContext, sizeof(shares->files));
	LWLockAcquire(&shares->lock, LW_SHARED);
	if (*version != shares->version)
	{
		memcpy(copy->files, shares->files, shares->count * sizeof(KeptFile));
		copy->count = shares->count;
		*version = shares->version;
	}
	LWLockRelease(&shares->lock);
}

void
shares_set_retry(Storage storage, TimestampTz retry_at)
{
	KeptFile *file;

	LWLockAcquire(&shares->lock, LW_EXCLUSIVE);
	file = find_shared(storage);
	if (file != NULL)
		file->retry_at = retry_at;
	shares->version++;
	LWLockRelease(&shares->lock);
}
