/*
 * access.c
 *		Ways to get at one page, ours and the baselines, each in a timed loop.
 */
#include "postgres.h"

#include "access/table.h"
#include "fmgr.h"
#include "utils/builtins.h"

#include "page/page.h"
#include "shared.h"
#include "timed_loop.h"

/* A prime: a step of this many blocks visits them all before it repeats one. */
#define MISS_STRIDE 1000003

typedef struct Target
{
	Pages pages;
	BlockNumber block;
	BlockNumber nblocks;
	Frame *frame; /* where the block's copy was at the start */
	BenchShared *shared;
} Target;

PG_FUNCTION_INFO_V1(bench_repeat_access);

static PoolPin
fetch_copy(const Target *target)
{
	PoolPin pin;

	if (!copy_fetch(&target->pages, target->block, &pin))
		elog(ERROR, "block %u cannot be copied", target->block);
	return pin;
}

/* Find, pin, validate, unpin. */
static pg_attribute_always_inline void
pool_read(void *arg)
{
	Target *target = arg;
	PoolPin pin;

	if (copy_probe(&target->pages, target->block, &pin) != COPY_CURRENT)
		pin = fetch_copy(target);
	pool_unpin(pin);
}

static pg_attribute_always_inline void
server_read(void *arg)
{
	Target *target = arg;
	Buffer buffer = ReadBuffer(target->pages.relation, target->block);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	UnlockReleaseBuffer(buffer);
}

/* The page does not change, so there is nothing to log. */
static pg_attribute_always_inline void
server_write(void *arg)
{
	Target *target = arg;
	Buffer buffer = ReadBuffer(target->pages.relation, target->block);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	MarkBufferDirty(buffer);
	UnlockReleaseBuffer(buffer);
}

/* In a table much larger than the pool, each call evicts a page and copies another. */
static pg_attribute_always_inline void
pool_miss(void *arg)
{
	Target *target = arg;

	target->block = (target->block + MISS_STRIDE) % target->nblocks;
	pool_unpin(fetch_copy(target));
}

static pg_attribute_always_inline void
slot_pin(void *arg)
{
	Target *target = arg;
	PoolPin pin;

	if (!pool_pin_frame(target->frame, &target->pages.key, target->block, &pin))
		elog(ERROR, "the hot page has left its frame");
	pool_unpin(pin);
}

/* What a backend does when all its slots are taken. */
static pg_attribute_always_inline void
counted_pin(void *arg)
{
	Target *target = arg;
	PoolPin pin;

	if (!pool_pin_counted(target->frame, &target->pages.key, target->block, &pin))
		elog(ERROR, "the hot page has left its frame");
	pool_unpin(pin);
}

/* Caller holds the header's lock. */
static pg_attribute_always_inline void
pin_header(volatile GuardedHeader *header)
{
	header->pins++;
	if (header->valid && header->usage < POOL_MAX_USAGE)
		header->usage++;
}

static pg_attribute_always_inline void
spinlock_pin(void *arg)
{
	Target *target = arg;
	BenchShared *shared = target->shared;

	SpinLockAcquire(&shared->spinlock);
	pin_header(&shared->under_spinlock);
	SpinLockRelease(&shared->spinlock);

	SpinLockAcquire(&shared->spinlock);
	shared->under_spinlock.pins--;
	SpinLockRelease(&shared->spinlock);
}

static pg_attribute_always_inline void
mutex_pin(void *arg)
{
	Target *target = arg;
	BenchShared *shared = target->shared;

	pthread_mutex_lock(&shared->mutex);
	pin_header(&shared->under_mutex);
	pthread_mutex_unlock(&shared->mutex);

	pthread_mutex_lock(&shared->mutex);
	shared->under_mutex.pins--;
	pthread_mutex_unlock(&shared->mutex);
}

static double
repeat_access(const char *access, Target *target, TimestampTz starts, TimestampTz ends)
{
	if (strcmp(access, "pool_read") == 0)
		return timed_loop(pool_read, target, starts, ends);
	if (strcmp(access, "server_read") == 0)
		return timed_loop(server_read, target, starts, ends);
	if (strcmp(access, "server_write") == 0)
		return timed_loop(server_write, target, starts, ends);
	if (strcmp(access, "pool_miss") == 0)
		return timed_loop(pool_miss, target, starts, ends);
	if (strcmp(access, "slot_pin") == 0)
		return timed_loop(slot_pin, target, starts, ends);
	if (strcmp(access, "counted_pin") == 0)
		return timed_loop(counted_pin, target, starts, ends);
	if (strcmp(access, "spinlock_pin") == 0)
		return timed_loop(spinlock_pin, target, starts, ends);
	if (strcmp(access, "mutex_pin") == 0)
		return timed_loop(mutex_pin, target, starts, ends);
	elog(ERROR, "there is no access \"%s\"", access);
}

/* Operations per second on a table's first page, or from there on for "pool_miss". */
Datum
bench_repeat_access(PG_FUNCTION_ARGS)
{
	Relation table = table_open(PG_GETARG_OID(1), AccessShareLock);
	Target target = {.pages = pages_open(table),
					 .nblocks = RelationGetNumberOfBlocks(table),
					 .shared = bench_shared()};
	PoolPin pin;
	double rate;

	pool_attach();
	pin = fetch_copy(&target);
	target.frame = pin.frame;
	pool_unpin(pin);

	rate = repeat_access(text_to_cstring(PG_GETARG_TEXT_PP(0)), &target,
						 PG_GETARG_TIMESTAMPTZ(2), PG_GETARG_TIMESTAMPTZ(3));
	table_close(table, NoLock);
	PG_RETURN_FLOAT8(rate);
}
