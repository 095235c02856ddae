/*
 * range.h
 *		A scan's keys as a range of the index, and the search for its ends on a page.
 *
 * The keys are equalities on leading columns, and then bounds on one more column.  So the
 * matches are exactly the entries between two cuts through the index's order.  One of the
 * equalities may be with an array, whose elements then give one range each.
 */
#ifndef BUFFERS_BTREE_RANGE_H
#define BUFFERS_BTREE_RANGE_H

#include "access/nbtree.h"

#include "btree/btree.h"
#include "compare/compare.h"

/* Keys on more columns than this are left to the index's own scan. */
#define RANGE_MAX_COLUMNS 8

/*
 * A place between two entries of the index: before all those that begin with "values", or
 * after them all.  With no columns, that is an end of the index.
 */
typedef struct Cut
{
	int ncolumns;
	bool after_equal;
	bool is_low;       /* the range's first end, in the order of the index */
	bool ends_in_null; /* the last value is NULL */
	Datum values[RANGE_MAX_COLUMNS]; /* from comparable_value() */

	/*
	 * If the first column is an ascending integer or uuid, its type and what number_at()
	 * would give for its value; else INLINE_NONE.
	 */
	InlineType first_type;
	int64 first;
} Cut;

/* A scan key, and the type of its argument. */
typedef struct RangeKey
{
	const ScanKeyData *key; /* NULL if there is none */
	InlineType type;
} RangeKey;

typedef struct Range
{
	Cut low;
	Cut high;

	Relation index;
	InlineType column_types[RANGE_MAX_COLUMNS];
	int nequal;
	RangeKey equal[RANGE_MAX_COLUMNS];

	/* On the column after those, in the order of the index. */
	RangeKey low_bound;
	RangeKey high_bound;
	bool excludes_nulls;

	/* The equality that has an array, if any. */
	int array_column; /* negative if there is none */
	Datum *elements;
	int nelements;
	int elements_used;
	MemoryContext array_memory;
} Range;

/*
 * The values of the first column that a page is likely to span; unknown if they are
 * equal.
 */
typedef struct KeySpan
{
	int64 least;
	int64 most;
} KeySpan;

#pragma GCC visibility push(hidden)

/* range.c */
extern bool range_init(Range *range, Relation index, const ScanKeyData *keys, int nkeys);
extern bool range_first(Range *range);
extern bool range_next(Range *range);
extern BtreeList range_list(const Range *range);

/* search.c */
extern bool precedes_by_columns(const Range *range, const Cut *cut, IndexTuple tuple,
								bool is_pivot);
extern int search_near(const Range *range, const Cut *cut, Page page, int first, int end,
					   int guess);
extern int search_page(const Range *range, const Cut *cut, Page page, KeySpan *span);

#pragma GCC visibility pop

static pg_attribute_always_inline IndexTuple
tuple_at(Page page, int offset)
{
	return (IndexTuple) PageGetItem(page, PageGetItemId(page, offset));
}

/*
 * Does the tuple come before the cut?  For a pivot, a high key or a separator, that means
 * that the cut belongs to a page on its right.
 */
static pg_attribute_always_inline bool
precedes(const Range *range, const Cut *cut, IndexTuple tuple, bool is_pivot)
{
	if (likely(cut->first_type != INLINE_NONE && !IndexTupleHasNulls(tuple)))
	{
		int64 value = number_at(cut->first_type, tuple + 1);

		if (likely(value != cut->first))
			return value < cut->first;
		if (cut->ncolumns == 1 && !is_pivot && cut->first_type != INLINE_UUID)
			return cut->after_equal;
	}
	return precedes_by_columns(range, cut, tuple, is_pivot);
}

/*
 * Returns the item that would have the key if the keys were evenly spread over the span.
 */
static pg_attribute_always_inline int
interpolate(int64 key, KeySpan span, int first, int end)
{
	uint64 width = (uint64) span.most - (uint64) span.least;
	uint64 distance = (uint64) Min(Max(key, span.least), span.most) - (uint64) span.least;
	float4 share = (float4) (int64) (distance / 2) / (float4) (int64) (width / 2 | 1);

	return Min(first + (int) (share * (float4) (end - first)), end - 1);
}

/* Does the cut lie to the right of this page? */
static pg_attribute_always_inline bool
page_precedes(const Range *range, const Cut *cut, Page page)
{
	return !P_RIGHTMOST(BTPageGetOpaque(page)) &&
		   precedes(range, cut, tuple_at(page, P_HIKEY), true);
}

#endif
