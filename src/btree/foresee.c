/*
 * foresee.c
 *		Prefetches the pages that the next few integer keys will need.
 *
 * A descent is a chain of cache misses.  Here many descend in step, so that the misses
 * overlap.  They pin, lock and count nothing: what they read may be anything, is masked
 * into its page, and only steers a prefetch.
 */
#include "postgres.h"

#include "btree/visit.h"

/* A smaller index is likely to be in the processor's cache. */
#define MIN_INDEX_PAGES 64

/* Keys so close to the one before are likely to be near it on its leaf. */
#define NEAR_KEYS UINT64CONST(32)

/* No real tree is deeper. */
#define MAX_LEVELS 8

typedef struct Descent
{
	int64 key;
	BlockNumber block;
	const char *page; /* NULL once the descent is lost */
	float4 share;     /* of the page's keys that are likely to be lower, or NO_SHARE */
	int first;        /* the page's items that have a key */
	int end;
	int item; /* where to look first, and then what was found */
} Descent;

static pg_attribute_always_inline const volatile IndexTupleData *
unlocked_entry(const char *page, int item)
{
	const volatile void *entry =
		page + unlocked_item_start(page, item, 2 * sizeof(int64));

	return entry;
}

static void
find_pages(const Pages *pages, Descent *descents, int count)
{
	for (int i = 0; i < count; i++)
		pages_prefetch_place(pages, descents[i].block, true);
	for (int i = 0; i < count; i++)
		descents[i].page = pages_prefetch_descriptor(pages, descents[i].block, true);
	for (int i = 0; unlikely(pages_are_often_missed(pages)) && i < count; i++)
		descents[i].page = pages_sift_hint(pages, descents[i].block, descents[i].page);
	for (int i = 0; i < count; i++)
		__builtin_prefetch(descents[i].page);
	for (int i = 0; i < count; i++)
		if (descents[i].page != NULL)
		{
			descents[i].page =
				pages_likely_image(pages, descents[i].block, descents[i].page);
			__builtin_prefetch(descents[i].page);
			__builtin_prefetch(descents[i].page + BLCKSZ - 1);
		}
}

static pg_attribute_always_inline int64
unlocked_key(const Descent *descent, int item, Shape shape)
{
	return unlocked_integer(unlocked_entry(descent->page, item) + 1,
							shape == SHAPE_INT4 ? sizeof(int32) : sizeof(int64));
}

static void
guess_items(Descent *descents, int count, bool inner)
{
	for (Descent *descent = descents; descent < descents + count; descent++)
	{
		const volatile void *start = descent->page;
		const volatile void *end = descent->page + BLCKSZ - sizeof(BTPageOpaqueData);
		const volatile PageHeaderData *header = start;
		const volatile BTPageOpaqueData *opaque = end;
		int last = (int) ((header->pd_lower - SizeOfPageHeaderData) % BLCKSZ /
						  sizeof(ItemIdData));

		descent->first = (opaque->btpo_next == P_NONE ? P_HIKEY : P_FIRSTKEY) + inner;
		descent->end = Max(last, descent->first) + 1;
		descent->item =
			descent->first + (int) ((descent->share < 0 ? 0.5F : descent->share) *
									(float4) (descent->end - descent->first));
		descent->item = Min(descent->item, descent->end - 1);
		pages_prefetch_line_pointer(descent->page, descent->item);
	}
	for (const Descent *descent = descents; descent < descents + count; descent++)
	{
		Size start = unlocked_item_start(descent->page, descent->item, 0);

		__builtin_prefetch(descent->page + (start - 2 * sizeof(int64)) % BLCKSZ);
		__builtin_prefetch(descent->page + (start + 2 * sizeof(int64)) % BLCKSZ);
	}
}

/*
 * Finds the first item that is above the key or, on a leaf, not below it.  Steps from a
 * guess double for as long as they stay on one side.
 */
static pg_attribute_always_inline void
search_items(Descent *descent, Shape shape, bool inner)
{
	int low = descent->first;
	int high = descent->end;
	int probe = descent->item;

	for (int step = descent->share < 0 ? BLCKSZ : 1; low < high;
		 step = Min(2 * step, BLCKSZ))
	{
		bool below = unlocked_key(descent, probe, shape) < descent->key + inner;

		low = below ? probe + 1 : low;
		high = below ? high : probe;
		probe += below ? step : -step;
		if (probe < low || probe >= high)
			probe = (low + high) / 2;
	}
	descent->item = low;
	descent->share = inner && low > descent->first && low < descent->end
						 ? share_of(descent->key, unlocked_key(descent, low - 1, shape),
									unlocked_key(descent, low, shape))
						 : NO_SHARE;
}

/* Keeps the descents that have found their page. */
static int
drop_lost(Descent *descents, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (descents[i].page != NULL)
			descents[kept++] = descents[i];
	return kept;
}

/* The first heap TID of a leaf's item, or the downlink of an inner page's. */
static ItemPointerData
unlocked_tid(const char *page, int item, bool inner)
{
	const volatile IndexTupleData *entry = unlocked_entry(page, item);
	IndexTupleData header = *entry;
	const volatile void *posting;
	const volatile ItemPointerData *first;

	if (inner || !(header.t_info & INDEX_ALT_TID_MASK))
		return header.t_tid;
	posting = page + (unlocked_item_start(page, item, 0) +
					  ItemPointerGetBlockNumberNoCheck(&header.t_tid)) %
						 (BLCKSZ - sizeof(ItemPointerData)) / 2 * 2;
	first = posting;
	return *first;
}

bool
btree_can_foresee(const BtreeCursor *cursor)
{
	return cursor->range.shape != SHAPE_ANY && PART_IS_ON(PART_PREFETCH) &&
		   cursor->pages.relation->rd_rel->relpages >= MIN_INDEX_PAGES;
}

/*
 * For up to FORESEEN_KEYS values of the first column.  Guesses the first row of some of
 * them, and returns their number.
 */
int
btree_foresee(const BtreeCursor *cursor, const int64 *keys, int nkeys,
			  ItemPointerData *tids)
{
	Descent descents[FORESEEN_KEYS];
	int count = 0;

	BUFFERS_ASSERT(nkeys <= FORESEEN_KEYS && cursor->range.shape != SHAPE_ANY);
	for (int i = 0; i < nkeys; i++)
		if (i == 0 || (uint64) (keys[i] - keys[i - 1]) + NEAR_KEYS > 2 * NEAR_KEYS)
			descents[count++] =
				(Descent){.key = keys[i], .block = cursor->root, .share = NO_SHARE};
	if (count < 2 || cursor->root == P_NONE || cursor->root_level >= MAX_LEVELS)
		return 0;

	for (int level = (int) cursor->root_level; level >= 0; level--)
	{
		bool inner = level > 0;

		find_pages(&cursor->pages, descents, count);
		count = drop_lost(descents, count);
		guess_items(descents, count, inner);
		for (int i = 0; i < count; i++)
		{
			if (cursor->range.shape == SHAPE_INT4)
				search_items(&descents[i], SHAPE_INT4, inner);
			else
				search_items(&descents[i], SHAPE_INT8, inner);
			tids[i] = unlocked_tid(descents[i].page, descents[i].item - inner, inner);
			descents[i].block = ItemPointerGetBlockNumberNoCheck(&tids[i]);
		}
	}
	STOP_POINT("keys-foreseen");
	return count;
}

/*
 * Before a descent in a series: foresees the first column's next elements, if it is time.
 */
void
btree_foresee_series(BtreeCursor *cursor)
{
	const Condition *list = cursor->range.conditions;
	Side toward = cursor->course.toward;
	int64 keys[FORESEEN_KEYS];
	ItemPointerData tids[FORESEEN_KEYS];
	int count = 0;

	if (!list->steps || (cursor->foreseen - list->current) * toward > 0 ||
		!btree_can_foresee(cursor))
		return;
	for (cursor->foreseen = list->current;
		 cursor->foreseen >= 0 && cursor->foreseen < list->nelements &&
		 count < Min(cursor->wanted, FORESEEN_KEYS);
		 cursor->foreseen += toward)
		keys[count++] = integer_of(list->elements[cursor->foreseen].value,
								   list->comparer.right_width);
	btree_foresee(cursor, keys, count, tids);
}
