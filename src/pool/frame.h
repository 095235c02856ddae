/*
 * frame.h
 *		The pool's frames, the tags that name their pages, and pins.
 */
#ifndef BUFFERS_POOL_FRAME_H
#define BUFFERS_POOL_FRAME_H

#include "port/atomics.h"
#include "storage/block.h"
#include "storage/lwlock.h"

#define POOL_MAX_USAGE 5

/* Frames are numbered from 1, so that zeroed memory names none. */
typedef uint32 FrameNo;
#define NO_FRAME 0

/* Source 0 holds pages that never change in the pool.  All others are writable. */
#define POOL_SOURCE_READ_ONLY 0

/* The last three numbers mean what the source wants them to. */
typedef struct PoolRelation
{
	uint32 source;
	uint32 tablespace;
	uint32 database;
	uint32 number;
} PoolRelation;

typedef struct PoolTag
{
	PoolRelation relation;
	BlockNumber block;
} PoolTag;

/* A relation with its hash, from pool_key(); worth keeping between pages. */
typedef struct PoolKey
{
	PoolRelation relation;
	uint32 hash;
} PoolKey;

#define FRAME_BYTES 64

/* What a page's loader notes about it.  Opaque to us. */
typedef struct FramePayload
{
	uint64 words[4];
} FramePayload;

/* Callers use the tag and the union, under a pin. */
typedef struct pg_attribute_aligned(FRAME_BYTES) Frame
{
	pg_atomic_uint64 state;

	/* Written only while the frame is private; stable under any pin. */
	PoolTag tag;

	/* Next in the mapping's chain (under its lock), or on the free list. */
	pg_atomic_uint32 next;

	union
	{
		FramePayload payload; /* POOL_SOURCE_READ_ONLY */
		LWLock content_lock;  /* writable sources; needs a pin */
	};
}
Frame;

StaticAssertDecl(sizeof(Frame) == FRAME_BYTES, "a descriptor must be one cache line");

/* A pin as its holder sees it.  It may be copied, and is released once. */
typedef struct PoolPin
{
	Frame *frame;
	uint32 record; /* a slot's number, or a counted pin's */
	uint32 serial;
} PoolPin;

typedef enum PoolCounter
{
	COUNTER_HITS,
	COUNTER_MISSES,
	COUNTER_REFRESHES,
	COUNTER_EVICTIONS,
	COUNTER_DROPPED_PAGES,
	COUNTER_WRITES,
	COUNTER_PIN_RETRIES,
	COUNTER_LOCK_WAITS,
	COUNTER_ADVISED, /* pages that the kernel was told to read ahead */
	POOL_COUNTERS
} PoolCounter;

#endif
