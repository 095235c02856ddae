/*
 * shares.c
 *		The kept files of all databases, in shared memory, and each one's share of
 *		buffers.max_keep_percent.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "keep/internal.h"
#include "testing/hooks.h"

typedef struct Shares
{
	LWLock lock; /* protects the rest; nothing is acquired under it */
	uint64 version;
	int count;
	KeptFile files[KEEP_MAX_FILES]; /* sorted */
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
		LWLockInitialize(&shares->lock, LWLockNewTrancheId());
		shares->version = 0;
		shares->count = 0;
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

/* What there would be to keep if these were this database's files. */
Demand
shares_demand(KeptSet own)
{
	Demand demand = {.pages = files_pages(own), .files = own.count};

	LWLockAcquire(&shares->lock, LW_SHARED);
	for (int i = 0; i < shares->count; i++)
		if (STORAGE_DATABASE(shares->files[i].storage) != MyDatabaseId)
		{
			demand.pages += shares->files[i].pages;
			demand.files++;
		}
	LWLockRelease(&shares->lock);
	return demand;
}

/* Raises a file's share towards "wanted", as far as there is room. */
static void
grant(KeptFile *file, BlockNumber wanted, Demand *room)
{
	BlockNumber more = (BlockNumber) Min(wanted - file->share, room->pages);

	if (more == 0 || (file->share == 0 && room->files == 0))
		return;
	if (file->share == 0)
		room->files--;
	file->share += more;
	room->pages -= more;
}

/* What other databases leave.  Caller holds the lock. */
static Demand
room_for(Oid database)
{
	Demand room = {.pages = shares_allowance(), .files = KEEP_MAX_FILES};

	for (int i = 0; i < shares->count; i++)
		if (STORAGE_DATABASE(shares->files[i].storage) != database)
		{
			room.pages -= Min(room.pages, shares->files[i].share);
			room.files--;
		}
	return room;
}

/*
 * Files first get what they had, so that one that grows takes nothing from the others.
 * New files come next, since a rewritten relation's has just given up its share.
 * Caller holds the lock.
 */
static void
divide(KeptSet own, Demand room)
{
	for (KeptFile *file = own.files; file < own.files + own.count; file++)
	{
		const KeptFile *before = find_shared(file->storage);

		if (before == NULL)
			continue;
		file->retry_at = before->retry_at;
		grant(file, Min(before->share, file->pages), &room);
	}
	for (KeptFile *file = own.files; file < own.files + own.count; file++)
		if (find_shared(file->storage) == NULL)
			grant(file, file->pages, &room);
	for (KeptFile *file = own.files; file < own.files + own.count; file++)
		grant(file, file->pages, &room);
}

/* Replaces a database's files with these, which have no shares yet, and sets those. */
void
shares_assign(Oid database, KeptSet own)
{
	int count = 0;

	LWLockAcquire(&shares->lock, LW_EXCLUSIVE);
	divide(own, room_for(database));
	for (int i = 0; i < shares->count; i++)
		if (STORAGE_DATABASE(shares->files[i].storage) != database)
			shares->files[count++] = shares->files[i];
	for (int i = 0; i < own.count; i++)
		if (own.files[i].share > 0)
			shares->files[count++] = own.files[i];
	BUFFERS_ASSERT(count <= KEEP_MAX_FILES);
	qsort(shares->files, count, sizeof(KeptFile), files_compare);
	shares->count = count;
	shares->version++;
	LWLockRelease(&shares->lock);
}

/* Brings a copy of all files, with room for KEEP_MAX_FILES, up to date. */
void
shares_copy(KeptSet *copy, uint64 *version)
{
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
	LWLockRelease(&shares->lock);
}

uint64
shares_wanted(void)
{
	uint64 pages;

	LWLockAcquire(&shares->lock, LW_SHARED);
	pages = files_pages((KeptSet){shares->files, shares->count});
	LWLockRelease(&shares->lock);
	return pages;
}
