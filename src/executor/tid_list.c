/*
 * tid_list.c
 *		Collects and sorts row IDs, which costs a fraction of hashing them into a bitmap.
 *
 * With no more entries than the bitmap could have pages, none would be lossy, so the scan
 * reads the same rows in the same order.  Any more go to the bitmap after all.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "executor/tid_list.h"

#define OFFSET_BITS (pg_leftmost_one_pos32(MaxHeapTuplesPerPage) + 1)
#define DIGIT_BITS 8
#define FIRST_CAPACITY 256
#define MAX_ENTRIES (1 << 20)

/* Fewer keys are sorted faster by comparing them. */
#define RADIX_SORT_KEYS 48

/* "memory" is set, and the rest is zero or from an earlier use. */
void
tid_list_reset(TidList *list)
{
	list->count = 0;
	list->limit = (int) Min(tbm_calculate_entries((Size) work_mem * 1024), MAX_ENTRIES);
	list->spilled = false;
}

static inline ItemPointerData
tid_of(uint64 key)
{
	ItemPointerData tid;

	ItemPointerSet(&tid, (BlockNumber) (key >> OFFSET_BITS),
				   (OffsetNumber) (key & ((1U << OFFSET_BITS) - 1)));
	return tid;
}

static void
spill(TidList *list, TIDBitmap *bitmap)
{
	for (int i = 0; i < list->count; i++)
	{
		ItemPointerData tid = tid_of(list->keys[i]);

		tbm_add_tuples(bitmap, &tid, 1, false);
	}
	list->spilled = true;
}

/* The second half of the space is for sorting. */
static void
grow(TidList *list, int needed)
{
	int capacity = Max((int) pg_nextpower2_32((uint32) needed), FIRST_CAPACITY);
	Size bytes = 2 * sizeof(uint64) * (Size) capacity;

	list->keys = list->keys == NULL ? MemoryContextAlloc(list->memory, bytes)
									: repalloc(list->keys, bytes);
	list->capacity = capacity;
}

/* False if an offset is out of range, which the bitmap will report. */
static bool
append(TidList *list, const ItemPointerData *tids, int count)
{
	bool sound = true;

	if (list->count + count > list->capacity)
		grow(list, list->count + count);
	for (int i = 0; i < count; i++)
	{
		OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(&tids[i]);

		sound &= offset - 1U < MaxHeapTuplesPerPage;
		list->keys[list->count + i] =
			(uint64) ItemPointerGetBlockNumberNoCheck(&tids[i]) << OFFSET_BITS | offset;
	}
	list->count += sound ? count : 0;
	return sound;
}

/* Until the next reset, "bitmap" is always the same one, and nothing else adds to it. */
void
tid_list_add(TidList *list, TIDBitmap *bitmap, ItemPointerData *tids, int count)
{
	if (!list->spilled &&
		(list->count + count > list->limit || !append(list, tids, count)))
		spill(list, bitmap);
	if (list->spilled)
		tbm_add_tuples(bitmap, tids, count, false);
}

static void
insertion_sort(uint64 *keys, int count)
{
	for (int i = 1; i < count; i++)
	{
		uint64 key = keys[i];
		int place = i;

		for (; place > 0 && keys[place - 1] > key; place--)
			keys[place] = keys[place - 1];
		keys[place] = key;
	}
}

/* Sorts by the bits in "varying".  Returns whichever array the result is in. */
static uint64 *
radix_sort(uint64 *keys, uint64 *spare, int count, uint64 varying)
{
	for (int shift = 0; varying >> shift != 0; shift += DIGIT_BITS)
	{
		int starts[1 << DIGIT_BITS] = {0};
		uint64 *sorted = spare;
		int total = 0;

		for (int i = 0; i < count; i++)
			starts[(uint8) (keys[i] >> shift)]++;
		for (size_t digit = 0; digit < lengthof(starts); digit++)
		{
			int size = starts[digit];

			starts[digit] = total;
			total += size;
		}
		for (int i = 0; i < count; i++)
			sorted[starts[(uint8) (keys[i] >> shift)]++] = keys[i];
		spare = keys;
		keys = sorted;
	}
	return keys;
}

/* The distinct row IDs of a list that has not spilled, in order.  Sets its "count". */
const ItemPointerData *
tid_list_finish(TidList *list)
{
	uint64 *keys = list->keys;
	uint64 varying = 0;
	uint64 last = 0;
	bool in_order = true;
	void *space = keys;
	ItemPointerData *tids = space;
	int distinct = 0;

	for (int i = 1; i < list->count; i++)
	{
		varying |= keys[i] ^ keys[0];
		in_order &= keys[i - 1] <= keys[i];
	}
	if (list->count < RADIX_SORT_KEYS)
		insertion_sort(keys, list->count);
	else if (!in_order)
		keys = radix_sort(keys, keys + list->capacity, list->count, varying);

	/* A row ID is smaller than its key, so this overwrites only what it has read. */
	for (int i = 0; i < list->count; i++)
	{
		uint64 key = keys[i];

		if (key != last)
			tids[distinct++] = tid_of(key);
		last = key;
	}
	list->count = distinct;
	return tids;
}
