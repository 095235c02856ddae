/*
 * shared.h
 *		The benchmark's own shared memory.
 */
#ifndef BENCH_SHARED_H
#define BENCH_SHARED_H

#include <pthread.h>

#include "datatype/timestamp.h"
#include "storage/barrier.h"
#include "storage/spin.h"

/* What a buffer header holds when a lock guards it. */
typedef struct GuardedHeader
{
	uint32 pins;
	uint16 usage;
	bool valid;
} GuardedHeader;

typedef struct BenchShared
{
	Barrier barrier;
	int clients;
	TimestampTz starts;
	bool index_is_off; /* see index_switch.c */

	slock_t spinlock pg_attribute_aligned(PG_CACHE_LINE_SIZE);
	GuardedHeader under_spinlock;

	pthread_mutex_t mutex pg_attribute_aligned(PG_CACHE_LINE_SIZE);
	GuardedHeader under_mutex;
} BenchShared;

#pragma GCC visibility push(hidden)
extern BenchShared *bench_shared(void);
#pragma GCC visibility pop

#endif
