/*
 * prefetch.c
 *		Prefetches for the next searches and insertions of integer or uuid keys.
 *
 * A descent is a chain of cache misses.  Here many descend in step, so that their misses
 * overlap.  They pin, lock and count no page.  What they read may be anything: it is
 * masked into its page, and only steers a prefetch.
 */
#include "postgres.h"

#include "btree/btree.h"
#include "btree/tree.h"

/* No real tree is deeper. */
#define MAX_LEVELS 8

/* Keys so close to the one before are likely to be beside it on its leaf. */
#define NEAR_KEYS UINT64CONST(32)

typedef struct Descent
{
	int64 key;
	KeySpan span; /* of the page */
	BlockNumber block;
	const char *page;
	int first; /* the page's items that have a key */
	int end;
	int item; /* where to look first */
} Descent;

/* Returns where the page seems to have an item, with room for an integer key. */
static pg_attribute_always_inline const IndexTupleData *
unlocked_entry(const Descent *descent, int item)
{
	ItemIdData pointer = unlocked_line_pointer(descent->page, (uint32) item);
	const void *entry = descent->page + MAXALIGN_DOWN(Min(ItemIdGetOffset(&pointer),
														  BLCKSZ - 2 * sizeof(int64)));

	return entry;
}

static pg_attribute_always_inline int64
unlocked_key(const Descent *descent, int item, InlineType type)
{
	const IndexTupleData *entry = unlocked_entry(descent, item);

	return number_at(type, entry + 1);
}

/*
 * Finds each descent's page.  Drops those that find none, and returns how many are left.
 */
static int
find_pages(const Pages *pages, Descent *descents, int count)
{
	Buffer guesses[BTREE_PREFETCH_KEYS];
	int kept = 0;

	for (int i = 0; i < count; i++)
		pages_prefetch_guess(pages, descents[i].block);
	for (int i = 0; i < count; i++)
		guesses[i] = pages_guess(pages, descents[i].block);
	for (int i = 0; i < count; i++)
		if (pages_guess_holds(pages, descents[i].block, guesses[i]))
		{
			descents[kept] = descents[i];
			descents[kept++].page = guessed_page(guesses[i]);
		}
	for (int i = 0; i < kept; i++)
	{
		__builtin_prefetch(descents[i].page);
		__builtin_prefetch(descents[i].page + BLCKSZ - 1);
	}
	return kept;
}

/* Notes which of the page's items have a key. */
static pg_attribute_always_inline void
find_items(Descent *descent, bool is_inner)
{
	const volatile void *special =
		descent->page + BLCKSZ - MAXALIGN(sizeof(BTPageOpaqueData));
	const volatile BTPageOpaqueData *opaque = special;

	descent->first = P_FIRSTDATAKEY(opaque) + is_inner;
	descent->end = Max(unlocked_last_item(descent->page), descent->first) + 1;
}

/* Predicts each descent's item, and prefetches it. */
static void
predict_items(Descent *descents, int count, bool is_inner)
{
	for (Descent *descent = descents; descent < descents + count; descent++)
	{
		find_items(descent, is_inner);
		descent->item =
			descent->span.most > descent->span.least
				? interpolate(descent->key, descent->span, descent->first, descent->end)
				: (descent->first + descent->end) / 2;
		__builtin_prefetch(descent->page + line_pointer_place((uint32) descent->item));
	}
	for (const Descent *descent = descents; descent < descents + count; descent++)
	{
		__builtin_prefetch(unlocked_entry(descent, descent->item - 1));
		__builtin_prefetch(unlocked_entry(descent, descent->item + 1));
	}
}

/*
 * Returns the first item that is above the key or, on a leaf, not below it.  Steps away
 * from a prediction double, and turn into halving once they have passed the key.
 */
static int
search_unlocked(const Descent *descent, InlineType type, bool is_inner)
{
	int low = descent->first;
	int high = descent->end;
	int probe = descent->item;

	for (int step = descent->span.most > descent->span.least ? 1 : BLCKSZ; low < high;
		 step = Min(2 * step, BLCKSZ))
	{
		int64 key = unlocked_key(descent, probe, type);
		bool is_before = key < descent->key || (is_inner && key == descent->key);

		low = is_before ? probe + 1 : low;
		high = is_before ? high : probe;
		probe += is_before ? step : -step;
		if (probe < low || probe >= high)
			probe = (low + high) / 2;
	}
	return low;
}

/* Returns the first heap TID of a leaf's item. */
static ItemPointerData
unlocked_heap_tid(const Descent *descent, int item)
{
	const IndexTupleData *place = unlocked_entry(descent, item);
	IndexTupleData entry = *(const volatile IndexTupleData *) place;
	Size posting = (Size) ((const char *) place - descent->page) +
				   ItemPointerGetBlockNumberNoCheck(&entry.t_tid);

	if (entry.t_info & INDEX_ALT_TID_MASK)
		memcpy(&entry.t_tid, descent->page + Min(posting, BLCKSZ - sizeof(entry.t_tid)),
			   sizeof(entry.t_tid));
	return entry.t_tid;
}

/*
 * btree_prefetch_keys(), for a tree whose first column is ascending, and of "type".
 */
int
tree_prefetch_keys(const Tree *tree, InlineType type, const int64 *keys, int nkeys,
				   ItemPointerData *tids)
{
	const BTMetaPageData *meta = tree->pages.relation->rd_amcache;
	Descent descents[BTREE_PREFETCH_KEYS];
	int count = 0;

	if (meta == NULL || meta->btm_fastlevel >= MAX_LEVELS)
		return 0;
	for (int i = 0; i < nkeys; i++)
		if (i == 0 || (uint64) keys[i] - (uint64) keys[i - 1] + NEAR_KEYS > 2 * NEAR_KEYS)
			descents[count++] = (Descent){.key = keys[i], .block = meta->btm_fastroot};
	if (count < 2)
		return 0;

	for (uint32 level = meta->btm_fastlevel; level > 0; level--)
	{
		count = find_pages(&tree->pages, descents, count);
		predict_items(descents, count, true);
		for (Descent *descent = descents; descent < descents + count; descent++)
		{
			int item = search_unlocked(descent, type, true);

			descent->span = item > descent->first && item < descent->end
								? (KeySpan){unlocked_key(descent, item - 1, type),
											unlocked_key(descent, item, type)}
								: (KeySpan){0};
			descent->block = ItemPointerGetBlockNumberNoCheck(
				&unlocked_entry(descent, item - 1)->t_tid);
		}
	}
	count = find_pages(&tree->pages, descents, count);
	predict_items(descents, count, false);
	for (int i = 0; i < count; i++)
		tids[i] =
			unlocked_heap_tid(&descents[i], search_unlocked(&descents[i], type, false));
	STOP_POINT("keys-prefetched");
	return count;
}

bool
btree_has_numeric_order(Relation index)
{
	InlineType type = inline_type_of(index->rd_opcintype[0]);

	return (type == INLINE_INT4 || type == INLINE_INT8 || type == INLINE_UUID) &&
		   !(index->rd_indoption[0] & INDOPTION_DESC);
}

bool
btree_is_deep(Relation index)
{
	const BTMetaPageData *meta = index->rd_amcache;

	return meta != NULL && meta->btm_fastlevel >= 2 && meta->btm_fastlevel < MAX_LEVELS;
}

/*
 * Halves all the pages in step, until each descent's "first" is its first item above the
 * key.  These are the items that the server's own search will look at.
 */
static void
halve_in_step(Descent *descents, int count, InlineType type, bool is_inner)
{
	int lowest[BTREE_PREFETCH_KEYS]; /* each page's first item that has a key */
	bool is_done = false;

	for (int i = 0; i < count; i++)
	{
		find_items(&descents[i], is_inner);
		lowest[i] = descents[i].first;
		descents[i].first -= is_inner;
	}
	while (!is_done)
	{
		for (Descent *descent = descents; descent < descents + count; descent++)
		{
			descent->item = (descent->first + descent->end) / 2;
			__builtin_prefetch(descent->page +
							   line_pointer_place((uint32) descent->item));
		}
		for (const Descent *descent = descents; descent < descents + count; descent++)
			__builtin_prefetch(unlocked_entry(descent, descent->item));
		is_done = true;
		for (int i = 0; i < count; i++)
		{
			Descent *descent = &descents[i];

			if (descent->first >= descent->end)
				continue;
			is_done = false;
			if (descent->item < lowest[i] ||
				unlocked_key(descent, descent->item, type) <= descent->key)
				descent->first = descent->item + 1;
			else
				descent->end = descent->item;
		}
	}
}

/* find_pages(), for pages that no scan may have entered in the directory. */
static int
look_up_pages(const Pages *pages, Descent *descents, int count)
{
	for (int i = 0; i < count; i++)
		pages_prefetch_guess(pages, descents[i].block);
	for (int i = 0; i < count; i++)
		(void) pages_find_buffer(pages, descents[i].block);
	return find_pages(pages, descents, count);
}

int
btree_prefetch_insertions(Relation index, const int64 *keys, int nkeys,
						  RecentLeaves *recent)
{
	const BTMetaPageData *meta = index->rd_amcache;
	InlineType type = inline_type_of(index->rd_opcintype[0]);
	Pages pages = pages_open_for_advice(index);
	int level = (int) meta->btm_fastlevel;
	Descent descents[BTREE_PREFETCH_KEYS];
	int count = 0;

	for (int i = 0; i < nkeys; i++)
		descents[i] = (Descent){.key = keys[i], .block = meta->btm_fastroot};
	do
	{
		nkeys = look_up_pages(&pages, descents, nkeys);
		halve_in_step(descents, nkeys, type, true);
		for (Descent *descent = descents; descent < descents + nkeys; descent++)
			descent->block = ItemPointerGetBlockNumberNoCheck(
				&unlocked_entry(descent, descent->first - 1)->t_tid);
	} while (--level > 0);

	for (int i = 0; i < nkeys; i++)
	{
		BlockNumber leaf = descents[i].block;
		BlockNumber *seen = &recent->blocks[leaf % lengthof(recent->blocks)];

		/* A key that is in the parent has many entries, and always goes to one leaf. */
		if (*seen != leaf &&
			unlocked_key(&descents[i], descents[i].first - 1, type) != descents[i].key)
			descents[count++] = descents[i];
		*seen = leaf;
	}
	count = look_up_pages(&pages, descents, count);
	halve_in_step(descents, count, type, false);

	/* The new entry goes just below the page's others. */
	for (const Descent *descent = descents; descent < descents + count; descent++)
		__builtin_prefetch(descent->page +
							   (page_header_words(descent->page)->header.pd_upper - 1U) %
								   BLCKSZ,
						   1);
	return count;
}
