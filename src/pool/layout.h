/*
 * layout.h
 *		The parts of the pool's shared memory that a hit does not touch.
 */
#ifndef BUFFERS_POOL_LAYOUT_H
#define BUFFERS_POOL_LAYOUT_H

#include "storage/condition_variable.h"

#include "pool/pool.h"

/* A frame's place in the relation index; see relindex.c. */
typedef struct IndexLinks
{
	FrameNo next;
	pg_atomic_uint32 back;
	pg_atomic_uint32 next_group;
} IndexLinks;

#define POOL_IO_QUEUES 32

typedef struct PoolShared
{
	/* Written by loaders, each on its own cache line. */
	pg_atomic_uint64
		free_list pg_attribute_aligned(PG_CACHE_LINE_SIZE); /* change count, FrameNo */
	pg_atomic_uint64 hand pg_attribute_aligned(PG_CACHE_LINE_SIZE);
	pg_atomic_uint64 writable_hand pg_attribute_aligned(PG_CACHE_LINE_SIZE);
	pg_atomic_uint32 writable_frames;

	/* Seldom written. */
	pg_atomic_uint32
		seats_used pg_attribute_aligned(PG_CACHE_LINE_SIZE); /* high-water mark */
	pg_atomic_uint32 admission_deal;
	pg_atomic_uint64 seats_reviewed; /* when idle seats were last looked for */
	int content_tranche;
	int map_tranche;
	int index_tranche;
	pg_atomic_uint64 reset_time;
	pg_atomic_uint64 counters_at_reset[POOL_COUNTERS];

	ConditionVariable io_done[POOL_IO_QUEUES] pg_attribute_aligned(PG_CACHE_LINE_SIZE);
} PoolShared;

#endif
