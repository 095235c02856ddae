/*
 * visit.h
 *		Reads one page of a B-tree, and searches it.
 *
 * A validated copy is what a reader with a share lock would have seen at that moment,
 * and the tree's protocol lets a reader stall for any time between pages as long as its
 * snapshot lives.  So each page comes from a copy or, failing that, from the server.
 */
#ifndef BUFFERS_BTREE_VISIT_H
#define BUFFERS_BTREE_VISIT_H

#include "btree/btree.h"

/* Integers: an inner page with so few separators is not worth a search. */
#define COUNTED_ITEMS 8

/* Descents for which one validation of the root will do. */
#define ROOT_TRUST 15

/* For a page on which we cannot tell where to look first. */
#define NO_SHARE (-1.0F)

/* A page that we may read: a pinned copy, or a share-locked server buffer. */
typedef struct Visit
{
	Page page;
	BlockNumber block;
	Buffer buffer; /* unless it is a copy */
	PoolPin pin;   /* has no frame for a server buffer */
	uint8 flags;   /* COPY_* */
	bool kept;     /* the pin is the cursor's, and outlasts the visit */
} Visit;

#pragma GCC visibility push(hidden)

/* walk.c */
extern Buffer btree_lock_page(BtreeCursor *cursor, BlockNumber block, CopyProbe probe);
extern bool btree_visit_root_afresh(BtreeCursor *cursor, Visit *visit);
extern BlockNumber btree_right_of(const BtreeCursor *cursor, const Visit *visit);
extern bool btree_visit_sibling(BtreeCursor *cursor, Visit *visit);

/* leaf.c */
extern void btree_fill(BtreeCursor *cursor);

/* foresee.c */
extern void btree_foresee_series(BtreeCursor *cursor);

#pragma GCC visibility pop

static pg_attribute_always_inline bool
is_copy(const Visit *visit)
{
	return visit->pin.frame != NULL;
}

static pg_attribute_always_inline IndexTuple
item_at(Page page, int offset)
{
	return (IndexTuple) PageGetItem(page, PageGetItemId(page, offset));
}

/* These set each field: a copy of the whole would wait for the stores that built it. */
static pg_attribute_always_inline void
visit_buffer(Visit *visit, Buffer buffer, BlockNumber block)
{
	visit->page = BufferGetPage(buffer);
	visit->block = block;
	visit->buffer = buffer;
	visit->pin.frame = NULL;
	visit->flags = guide_page_flags(visit->page);
}

/* The visit has its pin already. */
static pg_attribute_always_inline void
visit_copy(Visit *visit, BlockNumber block, bool kept)
{
	visit->page = frame_page(visit->pin.frame);
	visit->block = block;
	visit->flags = copy_info(visit->pin.frame)->flags;
	visit->kept = kept;
}

static pg_attribute_always_inline void
visit_kept_root(const BtreeCursor *cursor, Visit *visit)
{
	visit->pin = cursor->root_pin;
	visit_copy(visit, cursor->root, true);
}

/* A page that is deleted or damaged comes from the server, whose checks tell which. */
static pg_attribute_always_inline void
visit_page(BtreeCursor *cursor, Visit *visit, BlockNumber block)
{
	CopyProbe probe =
		pages_pin_copy(&cursor->pages, block, COPY_LIVE_LEAF | COPY_LIVE_INNER,
					   InvalidOffsetNumber, &visit->pin);

	if (likely(probe == COPY_CURRENT))
		visit_copy(visit, block, false);
	else
		visit_buffer(visit, btree_lock_page(cursor, block, probe), block);
}

static pg_attribute_always_inline void
leave_page(const Visit *visit)
{
	if (!is_copy(visit))
		UnlockReleaseBuffer(visit->buffer);
	else if (!visit->kept)
		pool_unpin(visit->pin);
}

/*
 * False if the index is empty.  To use an inner page again is to have stalled after
 * reading it, so it is validated anew only lest splits make the way long.
 */
static pg_attribute_always_inline bool
visit_root(BtreeCursor *cursor, Visit *visit)
{
	Frame *root = cursor->root_pin.frame;

	if (likely(cursor->root_trust > 0))
	{
		cursor->root_trust--;
		pool_count(COUNTER_HITS, 1);
		pages_count_copy_hit(&cursor->pages);
		visit_kept_root(cursor, visit);
		return true;
	}
	if (root != NULL && pages_visit_copy(&cursor->pages, root, cursor->root))
	{
		cursor->root_trust = cursor->root_level > 0 ? ROOT_TRUST : 0;
		visit_kept_root(cursor, visit);
		return true;
	}
	return btree_visit_root_afresh(cursor, visit);
}

static pg_attribute_always_inline int
first_data_item(const Visit *visit)
{
	return visit->flags & COPY_RIGHTMOST ? P_HIKEY : P_FIRSTKEY;
}

/*
 * The first item from "low" to "high" - 1 that does not come before this end of the
 * range, else "high".  It may stop when "slack" items are left, and return the first of
 * those.
 */
static pg_attribute_always_inline int
search_by_halves(const Range *range, Shape shape, Side side, Page page, bool inner,
				 int low, int high, int slack)
{
	while (high - low > slack)
	{
		int middle = (low + high) / 2;

		if (range_end_follows(range, shape, side, item_at(page, middle), inner))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The same, by trying one of those items and moving away from it in doubling steps. */
static pg_attribute_always_inline int
search_from(const Range *range, Shape shape, Side side, Page page, bool inner, int low,
			int high, int guess)
{
	int step = 1;

	if (low >= high)
		return low;
	if (range_end_follows(range, shape, side, item_at(page, guess), inner))
	{
		for (low = guess + 1;
			 low + step <= high &&
			 range_end_follows(range, shape, side, item_at(page, low + step - 1), inner);
			 step *= 2)
			low += step;
		high = Min(high, low + step - 1);
	}
	else
	{
		for (high = guess;
			 high - step >= low &&
			 !range_end_follows(range, shape, side, item_at(page, high - step), inner);
			 step *= 2)
			high -= step;
		low = Max(low, high - step + 1);
	}
	return search_by_halves(range, shape, side, page, inner, low, high, 0);
}

/* The same for all of a page's keys, from where its guide or "share" says to look. */
static pg_attribute_always_inline int
search_page(const Range *range, Shape shape, Side side, const Visit *visit, bool inner,
			int low, int high, float4 share)
{
	Page page = visit->page;
	int guess;

	if (shape == SHAPE_ANY)
		return search_by_halves(range, shape, side, page, inner, low, high, 0);

	/* Counting has no branch to mispredict. */
	if (high - low <= (inner ? COUNTED_ITEMS : 0))
	{
		int before = 0;

		for (int offset = low; offset < high; offset++)
			before += range_end_follows(range, shape, side, item_at(page, offset), inner);
		return low + before;
	}

	if (is_copy(visit) && copy_info(visit->pin.frame)->items_per_key > 0)
	{
		const CopyInfo *info = copy_info(visit->pin.frame);

		guess = low + guide_guess(info, side == SIDE_LOW ? range->low : range->high,
								  high - 1 - low, !inner);
		guide_prefetch(info, page, guess);
	}
	else if (share >= 0)
		guess = Min(low + (int) (share * (float4) (high - low)), high - 1);
	else
		return search_by_halves(range, shape, side, page, inner, low, high, 0);
	return search_from(range, shape, side, page, inner, low, high, guess);
}

/* How far a key lies between two others, from 0 to 1, or NO_SHARE. */
static pg_attribute_always_inline float4
share_of(int64 key, int64 least, int64 most)
{
	if (most - least <= 0 || key - least < 0 || key - least > most - least)
		return NO_SHARE;
	return (float4) (key - least) / (float4) (most - least);
}

/* The same for one end of the range, between two items of an inner page. */
static pg_attribute_always_inline float4
share_between(const Range *range, Shape shape, Side side, IndexTuple left,
			  IndexTuple right)
{
	if (IndexTupleHasNulls(left) || IndexTupleHasNulls(right))
		return NO_SHARE;
	return share_of(side == SIDE_LOW ? range->low : range->high,
					first_integer(left, shape), first_integer(right, shape));
}

/*
 * Where to go from a live inner page for one end of the range: to a child, or right if
 * the page has split.  "*share" is a guess at how many of the page's keys come before
 * that end, or NO_SHARE; it becomes one for the child, if we are to "guess".
 */
static pg_attribute_always_inline BlockNumber
read_inner(const Range *range, Shape shape, Side side, const Visit *visit, float4 *share,
		   bool guess)
{
	Page page = visit->page;
	int end = PageGetMaxOffsetNumber(page) + 1;

	/* The first item has no key: it stands for everything below the second. */
	int first = first_data_item(visit) + 1;
	int offset = search_page(range, shape, side, visit, true, first, end, *share);

	*share = NO_SHARE;
	if (unlikely(offset >= end))
	{
		if (!(visit->flags & COPY_RIGHTMOST) &&
			range_end_follows(range, shape, side, item_at(page, P_HIKEY), true))
			return BTPageGetOpaque(page)->btpo_next;
	}
	else if (shape != SHAPE_ANY && guess && offset > first)
		*share = share_between(range, shape, side, item_at(page, offset - 1),
							   item_at(page, offset));
	return BTreeTupleGetDownLink(item_at(page, offset - 1));
}

#endif
