/*
 * session_pins.c
 *		The pins that a session holds through buffers.pin().
 *
 * This only finds them again by frame.  The pool releases what is left at exit.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "sql/session_pins.h"

/* A stack of one frame's pins.  An error can leave it empty. */
typedef struct FramePins
{
	FrameNo frame; /* the hash key */
	Size count;
	Size capacity;
	PoolPin *pins;
} FramePins;

static HTAB *pins_by_frame;

static FramePins *
stack_with_room(FrameNo frame)
{
	FramePins *stack;
	bool found;

	if (pins_by_frame == NULL)
	{
		HASHCTL layout = {.keysize = sizeof(FrameNo), .entrysize = sizeof(FramePins)};

		pins_by_frame =
			hash_create("buffers session pins", 64, &layout, HASH_ELEM | HASH_BLOBS);
	}
	stack = hash_search(pins_by_frame, &frame, HASH_ENTER, &found);
	if (!found)
		*stack = (FramePins){.frame = frame};
	if (stack->count == stack->capacity)
	{
		Size capacity = Max(1, 2 * stack->capacity);
		Size bytes = capacity * sizeof(PoolPin);

		stack->pins = stack->pins == NULL ? MemoryContextAlloc(TopMemoryContext, bytes)
										  : repalloc(stack->pins, bytes);
		stack->capacity = capacity;
	}
	return stack;
}

/* Takes over the caller's pin.  After an error its resource owner still has it. */
void
session_keep_pin(PoolPin pin)
{
	FramePins *stack = stack_with_room(frame_number(pin.frame));

	stack->pins[stack->count] = pool_keep_pin(pin);
	stack->count++;
}

/* Releases one of the session's pins on a frame.  False if it has none. */
bool
session_unpin(FrameNo frame)
{
	FramePins *stack = pins_by_frame == NULL
						   ? NULL
						   : hash_search(pins_by_frame, &frame, HASH_FIND, NULL);

	if (stack == NULL || stack->count == 0)
		return false;
	pool_unpin(stack->pins[--stack->count]);
	if (stack->count == 0)
	{
		pfree(stack->pins);
		hash_search(pins_by_frame, &frame, HASH_REMOVE, NULL);
	}
	return true;
}
