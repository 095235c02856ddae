/*
 * row_list.c
 *		Collects and sorts heap TIDs, which is much cheaper than building a bitmap.
 *
 * With no more TIDs than a bitmap could have pages, none of those would be lossy, so the
 * scan reads the same rows in the same order.  A list that would be longer, or that turns
 * out to take more memory than the bitmap, becomes a bitmap after all.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "executor/row_list.h"
#include "testing/hooks.h"

#define OFFSET_BITS (pg_leftmost_one_pos32(MaxHeapTuplesPerPage) + 1)
#define DIGIT_BITS 8

/* Sorting this many takes 512kB for a moment, whatever work_mem is. */
#define MAX_KEYS 32768

/* Fewer keys are sorted faster by comparing them. */
#define RADIX_SORT_KEYS 48

/* The least that a bitmap of more than one page takes, and then for each page. */
#define BITMAP_BYTES 12288
#define BITMAP_PAGE_BYTES 64

static pg_attribute_always_inline BlockNumber
block_of(uint64 key)
{
	return (BlockNumber) (key >> OFFSET_BITS);
}

static pg_attribute_always_inline OffsetNumber
offset_of(uint64 key)
{
	return (OffsetNumber) (key & ((1U << OFFSET_BITS) - 1));
}

static bool
is_smaller_than_bitmap(int keys, BlockNumber pages)
{
	return sizeof(uint64) * (Size) keys <=
		   BITMAP_BYTES + BITMAP_PAGE_BYTES * (Size) pages;
}

void
row_list_clear(RowList *list)
{
	if (list->keys != NULL)
		pfree(list->keys);
	*list = (RowList){0};
}

static void
become_bitmap(RowList *list)
{
	TIDBitmap *bitmap = tbm_create((Size) work_mem * 1024, NULL);
	ItemPointerData tids[MaxHeapTuplesPerPage];

	for (int done = 0, count = 0; done < list->count; done += count)
	{
		count = Min(list->count - done, (int) lengthof(tids));
		for (int i = 0; i < count; i++)
			ItemPointerSet(&tids[i], block_of(list->keys[done + i]),
						   offset_of(list->keys[done + i]));
		tbm_add_tuples(bitmap, tids, count, false);
	}
	row_list_clear(list);
	list->bitmap = bitmap;
}

/*
 * False if the list would be too long, or an offset is bad, which the bitmap will report.
 */
static bool
append(RowList *list, const ItemPointerData *tids, int count)
{
	int total = list->count + count;
	bool is_sound = true;
	BlockNumber last = InvalidBlockNumber;
	BlockNumber runs = 0;
	uint64 *keys;

	if (total > list->capacity)
	{
		int limit = (int) Min(tbm_calculate_entries((Size) work_mem * 1024), MAX_KEYS);
		Size bytes;

		/* While it is sorted, a list takes twice its size. */
		if (total > limit || !PART_IS_ON(PART_ROW_LIST) ||
			!is_smaller_than_bitmap(2 * total, Min(list->runs + count, list->nblocks)))
			return false;
		list->capacity = Min((int) pg_nextpower2_32((uint32) total), limit);
		bytes = sizeof(uint64) * (Size) list->capacity;

		/* Only a piece beyond this size is given back when it is freed. */
		if (bytes > ALLOCSET_SEPARATE_THRESHOLD / 8)
			bytes = Max(bytes, ALLOCSET_SEPARATE_THRESHOLD + 1);
		list->keys = list->keys == NULL ? palloc(bytes) : repalloc(list->keys, bytes);
	}
	keys = list->keys + list->count;
	for (int i = 0; i < count; i++)
	{
		BlockNumber block = ItemPointerGetBlockNumberNoCheck(&tids[i]);

		is_sound &= tids[i].ip_posid - 1U < MaxHeapTuplesPerPage;
		keys[i] = (uint64) block << OFFSET_BITS | tids[i].ip_posid;
		runs += block != last;
		last = block;
	}
	list->runs += runs;
	if (is_sound)
		list->count = total;
	return is_sound;
}

void
row_list_add(RowList *list, const ItemPointerData *tids, int count)
{
	if (list->bitmap == NULL && !append(list, tids, count))
		become_bitmap(list);
	if (list->bitmap != NULL)
		tbm_add_tuples(list->bitmap, unconstify(ItemPointerData *, tids), count, false);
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

static void
radix_sort(RowList *list)
{
	uint64 *keys = list->keys;
	int count = list->count;
	uint64 varying = 0;
	bool in_order = true;
	uint64 *sorted;

	for (int i = 1; i < count; i++)
	{
		varying |= keys[i] ^ keys[0];
		in_order &= keys[i - 1] <= keys[i];
	}
	if (in_order)
		return;

	sorted = palloc(sizeof(uint64) * (Size) list->capacity);
	for (int shift = 0; varying >> shift != 0; shift += DIGIT_BITS)
	{
		int starts[1 << DIGIT_BITS] = {0};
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
		list->keys = sorted;
		sorted = keys;
		keys = list->keys;
	}
	pfree(sorted);
}

/* Returns the number of pages among the TIDs that have not been read. */
int
row_list_unread_pages(const RowList *list)
{
	int pages = list->next < list->count;

	for (int i = list->next + 1; i < list->count; i++)
		pages += block_of(list->keys[i]) != block_of(list->keys[i - 1]);
	return pages;
}

/* Call this after the last TID has been added. */
void
row_list_finish(RowList *list)
{
	if (list->count < RADIX_SORT_KEYS)
		insertion_sort(list->keys, list->count);
	else
		radix_sort(list);
	if (!is_smaller_than_bitmap(list->capacity, 0) &&
		!is_smaller_than_bitmap(list->capacity,
								(BlockNumber) row_list_unread_pages(list)))
		become_bitmap(list);
}

/* Gives the next distinct TIDs as a TakeFunction does, as far as the table goes. */
int
row_list_read(RowList *list, RowId *rows, int wanted)
{
	const RowList from = *list; /* which the compiler can keep in registers */
	RowId *row = rows;
	uint64 last = 0;
	int next = from.next;

	for (; next < from.count; next++)
	{
		uint64 key = from.keys[next];

		if (block_of(key) >= from.nblocks ||
			(row >= rows + wanted && block_of(key) != block_of(last)))
			break;
		if (key != last)
			*row++ = (RowId){.block = block_of(key), .offset = offset_of(key)};
		last = key;
	}
	list->next = next;
	return (int) (row - rows);
}
