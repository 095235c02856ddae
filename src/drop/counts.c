/*
 * counts.c
 *		Counts in shared memory how relations were removed or shortened.
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "base/base.h"
#include "drop/internal.h"

#define COUNTS_SIZE (DROP_OUTCOMES * sizeof(pg_atomic_uint64))

static pg_atomic_uint64 *counts;

static void
reserve_counts(void)
{
	RequestAddinShmemSpace(COUNTS_SIZE);
}

static void
start_up_counts(void)
{
	bool found;

	counts = ShmemInitStruct("buffers drop counts", COUNTS_SIZE, &found);
	for (int i = 0; i < DROP_OUTCOMES && !found; i++)
		pg_atomic_init_u64(&counts[i], 0);
}

void
drop_init_counts(void)
{
	base_add_shared_memory(reserve_counts, start_up_counts);
}

/* Takes no lock and raises no error, so it can run after a commit record. */
void
drop_count(DropOutcome outcome, int relations)
{
	pg_atomic_fetch_add_u64(&counts[outcome], relations);
}

uint64
drop_read_count(DropOutcome outcome)
{
	return pg_atomic_read_u64(&counts[outcome]);
}

void
drop_reset_counts(void)
{
	for (int i = 0; i < DROP_OUTCOMES; i++)
		pg_atomic_write_u64(&counts[i], 0);
}

const char *
drop_outcome_text(DropOutcome outcome)
{
	static const char *const texts[DROP_OUTCOMES] = {
		[DROP_FAST] = "no scan was needed",
		[DROP_SWITCHED_OFF] = "buffers.fast_drop or buffers.enabled is off",
		[DROP_UNTESTED_RELEASE] = "the release is newer than buffers.tested_version",
		[DROP_TOO_LARGE] = "too large for lookups to pay",
		[DROP_TOO_MANY] = "too many relations at once",
		[DROP_NO_CLEANER] = "the drop cleaner is not running (see max_worker_processes)",
		[DROP_DAMAGED_FILE] = "a file is missing, unreadable or cut short",
		[DROP_UNPROVEN_SIZE] = "no recent pass over shared_buffers covers the file",
		[DROP_LOCK_WAITER] = "VACUUM had to yield its lock to another session",
		[DROP_FILE_SYSTEM] = "the file system is not a known local one",
		[DROP_ZERO_DAMAGED_PAGES] = "zero_damaged_pages is on",
	};

	return texts[outcome];
}
