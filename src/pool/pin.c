/*
 * pin.c
 *		Counted pins, who owns each pin, and taking an unpinned frame.
 *
 * A pin is either a slot in the backend's seat (hit.h) or a count in the state
 * word.  The count serves when the slots are full, when the header is locked,
 * for I/O, and for pins that last.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "pool/internal.h"

typedef struct CountedRecord
{
	PinRecord pin;

	/* Those with a resource owner form a ring through record 0. */
	uint32 next_owned;
	uint32 previous_owned;
} CountedRecord;

/* Records of counted pins.  The first SEAT_SLOTS are unused, to keep numbers apart. */
static CountedRecord *counted_records;
static uint32 counted_capacity = SEAT_SLOTS;
static uint32 first_unused_record; /* 0 if none */

static bool
record_in_use(const PinRecord *record)
{
	return record->serial % 2 == 1;
}

static PinRecord *
record_at(uint32 number)
{
	return number < SEAT_SLOTS ? &pool_backend.slot_records[number]
							   : &counted_records[number].pin;
}

/* The newest counted pin that has a resource owner, or 0. */
static uint32
first_owned_record(void)
{
	return counted_records == NULL ? 0 : counted_records[0].next_owned;
}

static void
set_owner(uint32 number, ResourceOwner owner)
{
	CountedRecord *record = &counted_records[number];

	if (record->pin.owner != NULL)
	{
		counted_records[record->previous_owned].next_owned = record->next_owned;
		counted_records[record->next_owned].previous_owned = record->previous_owned;
	}
	record->pin.owner = owner;
	if (owner != NULL)
	{
		record->previous_owned = 0;
		record->next_owned = counted_records[0].next_owned;
		counted_records[record->next_owned].previous_owned = number;
		counted_records[0].next_owned = number;
	}
}

/* Makes sure that the next pin_from_ref() cannot fail. */
void
pin_reserve(void)
{
	uint32 capacity = 2 * counted_capacity;
	Size bytes = capacity * sizeof(CountedRecord);

	if (first_unused_record != 0)
		return;
	counted_records = counted_records == NULL
						  ? MemoryContextAllocZero(TopMemoryContext, bytes)
						  : repalloc(counted_records, bytes);
	for (uint32 i = capacity - 1; i >= counted_capacity; i--)
	{
		counted_records[i] = (CountedRecord){.pin.frame = first_unused_record};
		first_unused_record = i;
	}
	counted_capacity = capacity;
}

/* Gives the caller's ref to the current resource owner.  Needs pin_reserve(). */
PoolPin
pin_from_ref(Frame *frame)
{
	uint32 number = first_unused_record;
	PinRecord *record;

	BUFFERS_ASSERT(number != 0);
	record = record_at(number);
	first_unused_record = record->frame;
	set_owner(number, CurrentResourceOwner);
	record->frame = frame_number(frame);
	return (PoolPin){.frame = frame, .record = number, .serial = ++record->serial};
}

/* Takes a ref, whatever page the frame holds.  Does not wait for the header lock. */
bool
frame_ref_if_mapped(Frame *frame)
{
	FrameState state = frame_state(frame);

	while (state & STATE_MAPPED)
	{
		if (pg_atomic_compare_exchange_u64(&frame->state, &state, state + STATE_PIN))
			return true;
		pool_count(COUNTER_PIN_RETRIES, 1);
	}
	return false;
}

void
frame_unref(Frame *frame)
{
	FrameState state = pg_atomic_sub_fetch_u64(&frame->state, STATE_PIN);

	BUFFERS_ASSERT(state_pins(state) != STATE_PIN_MASK);
	if (state & STATE_RETIRED)
		pool_free_if_unpinned(frame);
}

/*
 * Makes a frame private if its state is still "state", which shows no counted pin
 * and no header lock, and if it is in no slot.  A frame that was mapped must then
 * go through frame_unlink().
 */
bool
frame_claim(Frame *frame, FrameState state)
{
	FrameState locked = state | STATE_LOCKED;

	BUFFERS_ASSERT(state_pins(state) == 0 && !(state & (STATE_LOCKED | STATE_IO)));
	if (!pg_atomic_compare_exchange_u64(&frame->state, &state, locked))
		return false;

	/* From here a newcomer takes a counted pin, which makes the exchange below fail. */
	STOP_POINT("claim-locked");
	if (!frame_in_slots(frame))
	{
		STOP_POINT("claim-slots-empty");
		if (pg_atomic_compare_exchange_u64(&frame->state, &locked, state_private(state)))
			return true;
	}
	pg_atomic_fetch_and_u64(&frame->state, ~STATE_LOCKED);
	return false;
}

/*
 * Frees a retired frame after its last unpin.  If the header is locked, its holder
 * may still see our old pin and give up too; the clock then finds the frame.
 */
void
pool_free_if_unpinned(Frame *frame)
{
	FrameState state = frame_state(frame);

	if ((state & (STATE_RETIRED | STATE_LOCKED | STATE_PIN_MASK)) == STATE_RETIRED &&
		frame_claim(frame, state))
		clock_free_frame(frame);
}

/* Gives a ref to the current resource owner, unless the frame has too many pins. */
static PoolPin
pin_within_limit(Frame *frame)
{
	if (state_pins(frame_state(frame)) > STATE_MAX_PINS)
	{
		frame_unref(frame);
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("frame %u of the buffers pool has too many pins",
					   frame_number(frame)));
	}
	return pin_from_ref(frame);
}

/* pool_pin_frame(), by the count in the state word. */
bool
pool_pin_counted(Frame *frame, const PoolKey *key, BlockNumber block, PoolPin *pin)
{
	bool valid;

	pin_reserve();
	if (!frame_ref_if_mapped(frame))
		return false;
	valid = (frame_state(frame) & STATE_VALID) != 0;
	pg_read_barrier();
	if (!valid || !frame_has_tag(frame, key, block))
	{
		frame_unref(frame);
		return false;
	}
	*pin = pin_within_limit(frame);
	return true;
}

void
pool_unpin_counted(PoolPin pin)
{
	PinRecord *record = record_at(pin.record);

	if (pool_backend.io_record == pin.record)
		io_end(pin.frame, false);
	record->serial++;
	record->frame = first_unused_record;
	first_unused_record = pin.record;
	set_owner(pin.record, NULL);
	frame_unref(pin.frame);
}

bool
pool_counted_pin_is_held(PoolPin pin)
{
	return pin.record < counted_capacity && record_at(pin.record)->serial == pin.serial;
}

/* Trades a pin for a counted one under the same resource owner. */
PoolPin
pin_make_counted(PoolPin pin)
{
	PoolPin counted;

	if (!pool_pin_is_light(pin))
		return pin;
	pin_reserve();
	pg_atomic_fetch_add_u64(&pin.frame->state, STATE_PIN);
	counted = pin_within_limit(pin.frame);
	set_owner(counted.record, pool_backend.slot_records[pin.record].owner);
	pool_unpin(pin);
	return counted;
}

/* Trades a pin for one that lasts until it is unpinned or the backend exits. */
PoolPin
pool_keep_pin(PoolPin pin)
{
	PoolPin kept = pin_make_counted(pin);

	set_owner(kept.record, NULL);
	return kept;
}

static void
release_pin(uint32 number, bool report)
{
	const PinRecord *record = record_at(number);
	FrameNo no = number < SEAT_SLOTS
					 ? pg_atomic_read_u32(&pool_backend.seat->slots[number])
					 : record->frame;
	Frame *frame = &pool.frames[no];

	/* A content lock must not outlive the pin.  An abort has released it already. */
	if ((frame_state(frame) & STATE_WRITABLE) && LWLockHeldByMe(&frame->content_lock))
		LWLockRelease(&frame->content_lock);
	pool_unpin((PoolPin){.frame = frame, .record = number, .serial = record->serial});
	if (report)
		elog(WARNING, "buffers pin leak: frame %u was still pinned", no);
}

/* Its cost depends on the pins that owners hold now, not on how many there once were. */
static void
release_pins_of(ResourceOwner owner, bool report)
{
	uint32 next;

	for (uint32 slot = 0; slot < SEAT_SLOTS; slot++)
		if (record_in_use(record_at(slot)) && record_at(slot)->owner == owner)
			release_pin(slot, report);
	for (uint32 number = first_owned_record(); number != 0; number = next)
	{
		next = counted_records[number].next_owned;
		if (record_at(number)->owner == owner)
			release_pin(number, report);
	}
}

static void
release_owner(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *arg)
{
	if (phase == RESOURCE_RELEASE_BEFORE_LOCKS && pool_backend.seat != NULL &&
		(pool_backend.free_slots != PG_UINT32_MAX || first_owned_record() != 0))
		release_pins_of(CurrentResourceOwner, is_commit);
}

void
pins_release_all(void)
{
	for (uint32 i = 0; i < counted_capacity; i++)
		if (record_in_use(record_at(i)))
			release_pin(i, false);
}

void
pins_init(void)
{
	RegisterResourceReleaseCallback(release_owner, NULL);
}
