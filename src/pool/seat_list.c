/*
 * seat_list.c
 *		Reads the pin slots of all backends, but for those that have been idle.
 *
 * A seat's backend puts it on the list with its first pin.  Those who read the slots take
 * it off again when it holds no pin and has counted nothing between two reviews.  So
 * a busy backend writes nothing for the list, and an idle one costs the others a bit.
 *
 * A backend publishes a pin and then reads its seat's standing.  A reviewer locks the
 * standing and then reads the slots.  One of them sees the other: the seat stays, or the
 * backend takes a counted pin.  Nobody waits.  test/model/seats.pml checks this.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "pool/internal.h"

/* So few seats cost too little to be worth a review, or a look at the clock. */
#define FEW_SEATS 4
#define REVIEW_INTERVAL (USECS_PER_SEC / 100)

/* A walk over the listed seats; zero it to begin. */
typedef struct ListWalk
{
	uint32 next_word;
	uint64 bits;    /* what is left of the word before that */
	uint32 current; /* the seat last returned */
	uint32 visited;
} ListWalk;

static pg_attribute_always_inline Seat *
next_listed_seat(ListWalk *walk)
{
	while (walk->bits == 0)
	{
		if (walk->next_word * 64 >= pg_atomic_read_u32(&pool.shared->seats_used))
			return NULL;
		walk->bits = pg_atomic_read_u64(&pool.seat_list[walk->next_word++]);
	}
	walk->current = (walk->next_word - 1) * 64 + pg_rightmost_one_pos64(walk->bits);
	walk->bits &= walk->bits - 1;
	walk->visited++;
	return &pool.seats[walk->current];
}

static uint64
bit_of(uint32 number)
{
	return UINT64CONST(1) << (number % 64);
}

/*
 * Lists our seat, in which a pin has just been published.  False if that pin cannot be
 * relied on, because a reviewer may have missed it.
 */
bool
pool_list_seat(void)
{
	Seat *seat = pool_backend.seat;
	uint32 number = (uint32) (seat - pool.seats);

	if (pg_atomic_read_u32(&seat->standing) != SEAT_UNLISTED)
		return false;

	/* The reviewer cleared the bit before it wrote what we have just read. */
	pg_memory_barrier();
	STOP_POINT("seat-listing");
	pg_atomic_fetch_or_u64(&pool.seat_list[number / 64], bit_of(number));
	pg_atomic_exchange_u32(&seat->standing, SEAT_LISTED);
	fence_after_exchange();
	return true;
}

/* Keeps a listed seat's bit from changing.  The caller then writes a new standing. */
static bool
lock_seat(Seat *seat)
{
	uint32 listed = SEAT_LISTED;

	if (!pg_atomic_compare_exchange_u32(&seat->standing, &listed, SEAT_LOCKED))
		return false;
	fence_after_exchange();
	return true;
}

static bool
seat_is_empty(Seat *seat)
{
	for (int slot = 0; slot < SEAT_SLOTS; slot++)
		if (pg_atomic_read_u32(&seat->slots[slot]) != NO_FRAME)
			return false;
	return true;
}

void
seat_unlist_if_empty(uint32 number)
{
	Seat *seat = &pool.seats[number];
	bool empty;

	if (!lock_seat(seat))
		return;
	STOP_POINT("seat-locked");
	empty = seat_is_empty(seat);
	if (empty)
	{
		STOP_POINT("seat-empty");
		pg_atomic_fetch_and_u64(&pool.seat_list[number / 64], ~bit_of(number));
		STOP_POINT("seat-unlisted");
	}
	pg_atomic_exchange_u32(&seat->standing, empty ? SEAT_UNLISTED : SEAT_LISTED);
}

/* For the checker: does the seat's backend take it to be listed, when it is not? */
bool
seat_is_lost(uint32 number)
{
	bool lost;

	if (!lock_seat(&pool.seats[number]))
		return false;
	lost = !(pg_atomic_read_u64(&pool.seat_list[number / 64]) & bit_of(number));
	pg_atomic_exchange_u32(&pool.seats[number].standing, SEAT_LISTED);
	return lost;
}

/*
 * Reads the counters unlocked.  At worst a busy seat is unlisted, and lists itself again.
 */
static void
unlist_idle_seats(void)
{
	ListWalk walk = {0};
	Seat *seat;

	while ((seat = next_listed_seat(&walk)) != NULL)
	{
		uint32 activity = (uint32) (pg_atomic_read_u64(&seat->counters[COUNTER_HITS]) +
									pg_atomic_read_u64(&seat->counters[COUNTER_MISSES]));

		if (activity != pg_atomic_read_u32(&seat->activity_seen))
			pg_atomic_write_u32(&seat->activity_seen, activity);
		else if (seat != pool_backend.seat && seat_is_empty(seat))
			seat_unlist_if_empty(walk.current);
	}
}

/* Ends a reading of the slots.  Now and then, one backend reviews the list. */
static void
end_walk(const ListWalk *walk)
{
	uint64 now;
	uint64 then;

	/* What follows may overwrite a page that a backend read before it emptied a slot. */
	pg_read_barrier();
	if (walk->visited <= FEW_SEATS)
		return;

	/* Unsigned, so that a clock that was set back makes a review due. */
	then = pg_atomic_read_u64(&pool.shared->seats_reviewed);
	now = (uint64) GetCurrentTimestamp();
	if (now - then >= REVIEW_INTERVAL &&
		pg_atomic_compare_exchange_u64(&pool.shared->seats_reviewed, &then, now))
		unlist_idle_seats();
}

/*
 * Is the frame in any backend's slot?  Caller has changed its state with an atomic
 * exchange. A pin that is published or listed too late to be seen here sees that in its
 * recheck.
 */
bool
frame_in_slots(const Frame *frame)
{
	FrameNo no = frame_number(frame);
	ListWalk walk = {0};
	Seat *seat;

	fence_after_exchange();
	while ((seat = next_listed_seat(&walk)) != NULL)
		for (int slot = 0; slot < SEAT_SLOTS; slot++)
			if (pg_atomic_read_u32(&seat->slots[slot]) == no)
				return true;
	end_walk(&walk);
	return false;
}

/* frame_in_slots() for many frames in one pass, with false positives. */
void
slots_summarize(SlotFilter *filter)
{
	ListWalk walk = {0};
	Seat *seat;

	memset(filter, 0, sizeof(*filter));
	fence_after_exchange();
	while ((seat = next_listed_seat(&walk)) != NULL)
		for (int slot = 0; slot < SEAT_SLOTS; slot++)
		{
			FrameNo no = pg_atomic_read_u32(&seat->slots[slot]);

			if (no != NO_FRAME)
				filter->words[(no / 64) % SLOT_FILTER_WORDS] |= bit_of(no);
		}
	end_walk(&walk);
}

/* What the slots hold, for the views. */
FrameNo *
slots_collect(uint32 *count)
{
	Size capacity = SEAT_SLOTS;
	FrameNo *frames = palloc(capacity * sizeof(FrameNo));
	ListWalk walk = {0};
	Seat *seat;

	*count = 0;
	while ((seat = next_listed_seat(&walk)) != NULL)
	{
		if (*count + SEAT_SLOTS > capacity)
		{
			capacity *= 2;
			frames = repalloc(frames, capacity * sizeof(FrameNo));
		}
		for (int slot = 0; slot < SEAT_SLOTS; slot++)
		{
			frames[*count] = pg_atomic_read_u32(&seat->slots[slot]);
			*count += frames[*count] != NO_FRAME;
		}
	}
	end_walk(&walk);
	return frames;
}
