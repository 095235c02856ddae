/*
 * search.c
 *		Finds where a cut lies among the items of a B-tree page.
 *
 * Each step of a binary search costs a cache miss or two on a cold page.  So where the
 * first column is an integer or a uuid, the search starts at the item that interpolation
 * predicts.  That only steers it: every result comes from comparing keys.
 */
#include "postgres.h"

#include "btree/range.h"
#include "testing/hooks.h"

/* Fewer items than this are as quickly halved. */
#define MIN_INTERPOLATED_ITEMS 16

/* precedes(), for any cut and any tuple. */
bool
precedes_by_columns(const Range *range, const Cut *cut, IndexTuple tuple, bool is_pivot)
{
	Relation index = range->index;
	int natts = is_pivot ? (int) BTreeTupleGetNAtts(tuple, index) : INDEX_MAX_KEYS;

	for (int column = 0; column < cut->ncolumns; column++)
	{
		InlineType type = range->column_types[column];
		int16 options = index->rd_indoption[column];
		bool cut_is_null = cut->ends_in_null && column == cut->ncolumns - 1;
		bool is_null;
		Datum value;
		int order;

		/* What was truncated from a pivot is lower than any value. */
		if (column >= natts)
			return true;

		value = index_getattr(tuple, column + 1, RelationGetDescr(index), &is_null);
		if (unlikely(is_null || cut_is_null))
		{
			if (is_null != cut_is_null)
				return is_null == ((options & INDOPTION_NULLS_FIRST) != 0);
			continue;
		}
		order = compare_values(type, comparable_value(type, value), cut->values[column]);
		if (order != 0)
			return (order < 0) != ((options & INDOPTION_DESC) != 0);
	}

	/*
	 * If a pivot ends where the cut does, all entries that equal it lie on its right.  So
	 * a range that starts with them need not look left, nor one that ends before them
	 * right.
	 */
	return cut->after_equal || (is_pivot && cut->is_low && natts == cut->ncolumns &&
								BTreeTupleGetHeapTID(tuple) == NULL);
}

/* Returns the first item from "first" to "end" - 1 that follows the cut, else "end". */
static pg_attribute_always_inline int
binary_search(const Range *range, const Cut *cut, Page page, bool is_inner, int first,
			  int end)
{
	while (first < end)
	{
		int middle = (first + end) / 2;

		if (precedes(range, cut, tuple_at(page, middle), is_inner))
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

/* The same, by trying one of those items and moving away from it in doubling steps. */
static pg_attribute_always_inline int
exponential_search(const Range *range, const Cut *cut, Page page, bool is_inner,
				   int first, int end, int guess)
{
	for (int step = 1; guess >= first && guess < end; step *= 2)
	{
		if (precedes(range, cut, tuple_at(page, guess), is_inner))
		{
			first = guess + 1;
			guess += step;
		}
		else
		{
			end = guess;
			guess -= step;
		}
	}
	return binary_search(range, cut, page, is_inner, first, end);
}

/* exponential_search() of a leaf. */
int
search_near(const Range *range, const Cut *cut, Page page, int first, int end, int guess)
{
	if (cut->ncolumns == 0)
		return cut->after_equal ? end : first;
	return exponential_search(range, cut, page, false, first, end, guess);
}

/* Returns the first columns of two items, or an unknown span if either may be null. */
static pg_attribute_always_inline KeySpan
span_between(const Cut *cut, Page page, int left, int right)
{
	IndexTuple least = tuple_at(page, left);
	IndexTuple most = tuple_at(page, right);

	if (IndexTupleHasNulls(least) || IndexTupleHasNulls(most))
		return (KeySpan){0};
	return (KeySpan){number_at(cut->first_type, least + 1),
					 number_at(cut->first_type, most + 1)};
}

static pg_attribute_always_inline int
search_items(const Range *range, const Cut *cut, Page page, bool is_inner, KeySpan *span)
{
	/* An inner page's first item has no key: it stands for all below the second. */
	int first = P_FIRSTDATAKEY(BTPageGetOpaque(page)) + is_inner;
	int end = (int) PageGetMaxOffsetNumber(page) + 1;
	KeySpan known = *span;
	int found;

	*span = (KeySpan){0};
	if (cut->first_type == INLINE_NONE || !PART_IS_ON(PART_INTERPOLATION))
		return binary_search(range, cut, page, is_inner, first, end);

	if (end - first < MIN_INTERPOLATED_ITEMS)
		known = (KeySpan){0};
	else if (known.most <= known.least)
		known = span_between(cut, page, first, end - 1);
	found = known.most <= known.least
				? binary_search(range, cut, page, is_inner, first, end)
				: exponential_search(range, cut, page, is_inner, first, end,
									 interpolate(cut->first, known, first, end));
	if (is_inner && found > first && found < end)
		*span = span_between(cut, page, found - 1, found);
	return found;
}

/*
 * Returns the offset of a live page's first item that follows the cut, or one more than
 * its last.  "*span" is that of this page, and becomes that of the child in which the cut
 * lies, which is the child of the item before.
 */
int
search_page(const Range *range, const Cut *cut, Page page, KeySpan *span)
{
	return P_ISLEAF(BTPageGetOpaque(page)) ? search_items(range, cut, page, false, span)
										   : search_items(range, cut, page, true, span);
}
