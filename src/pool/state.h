/*
 * state.h
 *		The state word of a frame.
 *
 *	bits  0-31	counted pins
 *	bits 32-34	usage count
 *	bits 35-44	flags
 *	bits 45-63	generation, raised each time the frame enters the mapping
 *
 * A frame goes round this cycle:
 *
 *	FREE -> private -> MAPPED|IO -> MAPPED|VALID -> RETIRED -> FREE
 *
 * except that an evicted frame goes from VALID straight to private.
 *
 * A private frame has none of these flags and one counted pin, its owner's.
 */
#ifndef BUFFERS_POOL_STATE_H
#define BUFFERS_POOL_STATE_H

#include "pool/frame.h"

typedef uint64 FrameState;

#define STATE_PIN UINT64CONST(1)
#define STATE_PIN_MASK UINT64CONST(0xFFFFFFFF)

/* Pins are refused from here on; the rest is room for the pool's own brief pins. */
#define STATE_MAX_PINS UINT64CONST(0x7FFFFFFF)

#define STATE_USAGE (UINT64CONST(1) << 32)
#define STATE_USAGE_MASK (7 * STATE_USAGE)

#define STATE_FLAG(n) (UINT64CONST(1) << (35 + (n)))
#define STATE_LOCKED STATE_FLAG(0)  /* header lock: someone is checking the pin slots */
#define STATE_FREE STATE_FLAG(1)    /* on the free list */
#define STATE_MAPPED STATE_FLAG(2)  /* in the mapping and the relation index */
#define STATE_VALID STATE_FLAG(3)   /* mapped, and the page is filled */
#define STATE_RETIRED STATE_FLAG(4) /* dropped; free once nobody pins it */
#define STATE_IO STATE_FLAG(5)      /* being written if VALID, else being filled */
#define STATE_IO_WAITERS STATE_FLAG(6) /* someone sleeps until STATE_IO ends */
#define STATE_DIRTY STATE_FLAG(7)      /* newer than its source's storage */
#define STATE_REDIRTIED STATE_FLAG(8)  /* changed since the last write began */
#define STATE_WRITABLE STATE_FLAG(9)   /* counted in the writable sources' share */

#define STATE_GENERATION (UINT64CONST(1) << 45)
#define STATE_GENERATION_MASK (~(STATE_GENERATION - 1))

StaticAssertDecl(STATE_PIN_MASK + 1 == STATE_USAGE, "pins must end where usage begins");
StaticAssertDecl((POOL_MAX_USAGE * STATE_USAGE) <= STATE_USAGE_MASK,
				 "usage must fit its field");
StaticAssertDecl(STATE_USAGE_MASK < STATE_LOCKED, "usage must end before the flags");
StaticAssertDecl(STATE_WRITABLE < STATE_GENERATION,
				 "flags must end before the generation");

static inline uint32
state_pins(FrameState state)
{
	return (uint32) (state & STATE_PIN_MASK);
}

static inline int
state_usage(FrameState state)
{
	return (int) ((state & STATE_USAGE_MASK) / STATE_USAGE);
}

/* Did the frame stay in the mapping, under one tag, from "before" until "after"? */
static inline bool
state_same_page(FrameState before, FrameState after)
{
	return (before & after & STATE_MAPPED) &&
		   ((before ^ after) & STATE_GENERATION_MASK) == 0;
}

static inline bool
state_is_writing(FrameState state)
{
	return (state & (STATE_IO | STATE_VALID)) == (STATE_IO | STATE_VALID);
}

/* Transition: leave the mapping, with a pin for whoever now has to unlink the frame. */
static inline FrameState
state_retired(FrameState state)
{
	state &=
		~(STATE_MAPPED | STATE_VALID | STATE_DIRTY | STATE_REDIRTIED | STATE_USAGE_MASK);
	return (state | STATE_RETIRED) + STATE_PIN;
}

/* Transition: an unpinned frame becomes one backend's own. */
static inline FrameState
state_private(FrameState state)
{
	return (state & (STATE_GENERATION_MASK | STATE_WRITABLE)) + STATE_PIN;
}

/* Transition: a private frame enters the mapping, still to be filled. */
static inline FrameState
state_loading(FrameState state)
{
	return (state | STATE_MAPPED | STATE_IO) + STATE_USAGE + STATE_GENERATION;
}

static inline FrameState
state_free(FrameState state)
{
	return (state & STATE_GENERATION_MASK) | STATE_FREE;
}

#endif
