/*
 * pending.c
 *		The counts that this backend has yet to add to the shared rows.
 *
 * Counting allocates nothing and writes no shared memory.  The counts move on when a scan
 * or a transaction ends half a second or more after they last did, and at exit.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "survey/internal.h"

#define FLUSH_INTERVAL (USECS_PER_SEC / 2)
#define MAX_PENDING 1024
#define BUCKETS (2 * MAX_PENDING)

/* Filled from the start, so that a backend touches only the memory that it needs. */
static SurveyRow pending[MAX_PENDING];
static int npending;

/* By the index's hash, with linear probing: a place in "pending" plus one, or 0. */
static uint16 buckets[BUCKETS];

static uint32 resets; /* store_resets() when those counts were taken */
static TimestampTz last_flush;

bool pending_found_no_room;

static uint32
home_bucket(Oid index)
{
	return murmurhash32(index) % BUCKETS;
}

static void
forget_pending(void)
{
	memset(buckets, 0, sizeof(buckets));
	npending = 0;
}

bool
pending_has(Oid index)
{
	for (uint32 i = home_bucket(index); buckets[i] != 0; i = (i + 1) % BUCKETS)
		if (pending[buckets[i] - 1].index == index)
			return true;
	return false;
}

void
pending_flush(void)
{
	if (npending == 0)
		return;
	if (!store_add(pending, npending, resets))
		pending_found_no_room = true;
	forget_pending();
	last_flush = GetCurrentTimestamp();
}

/* Unsigned, so that a clock that was set back makes a flush due. */
void
pending_flush_if_due(void)
{
	if (npending == MAX_PENDING ||
		(npending > 0 && (uint64) (GetCurrentTimestamp() - last_flush) >= FLUSH_INTERVAL))
		pending_flush();
}

static void
flush_at_exit(int code, Datum arg)
{
	pending_flush();
}

/* Reasons are compared by address.  Equal strings at two addresses meet in the store. */
static SurveyRow *
pending_row(Oid index, const char *reason)
{
	static bool will_flush_at_exit;
	uint32 i;

	for (i = home_bucket(index); buckets[i] != 0; i = (i + 1) % BUCKETS)
	{
		SurveyRow *row = &pending[buckets[i] - 1];

		if (row->index == index && row->reason == reason)
			return row;
	}

	if (!will_flush_at_exit)
		on_shmem_exit(flush_at_exit, 0);
	will_flush_at_exit = true;
	pending[npending++] =
		(SurveyRow){.database = MyDatabaseId, .index = index, .reason = reason};
	buckets[i] = (uint16) npending;
	return &pending[npending - 1];
}

void
survey_add(Oid index, const char *refusal, const SurveyCounts *counts)
{
	if (unlikely(resets != store_resets()))
	{
		resets = store_resets();
		forget_pending();
	}
	add_counts(&pending_row(index, refusal)->counts, counts);
	pending_flush_if_due();
}
