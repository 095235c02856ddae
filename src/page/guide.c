/*
 * guide.c
 *		Summarizes a page when it is copied.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "page/guide.h"

/* A line that misses by more items than this is no better than halving. */
#define MAX_GUESS_ERROR 24

/* The width of a key column (from 0) that sorts as a signed integer, else 0. */
int
guide_integer_width(Relation index, int column)
{
	int width = TupleDescAttr(RelationGetDescr(index), column)->attlen;

	switch (index_getprocid(index, (AttrNumber) (column + 1), BTORDER_PROC))
	{
		case F_BTINT2CMP:
		case F_BTINT4CMP:
		case F_BTINT8CMP:
		case F_DATE_CMP:
		case F_TIME_CMP:
		case F_TIMESTAMP_CMP:
		case F_TIMESTAMPTZ_CMP:
			return width;
		default:
			return 0;
	}
}

/* The first column of an item, unless it may be null. */
static bool
read_key(Page page, int offset, int width, int64 *key)
{
	IndexTuple tuple = (IndexTuple) PageGetItem(page, PageGetItemId(page, offset));

	if (IndexTupleHasNulls(tuple))
		return false;
	*key = guide_read_integer(tuple + 1, width);
	return true;
}

/* Draws the line through items "first" to "last", if it fits at the quartiles. */
static void
draw_line(Page page, int first, int last, int width, CopyInfo *info)
{
	int span = last - first;
	int64 key;

	if (span < 1 || !read_key(page, first, width, &info->first_key) ||
		!read_key(page, last, width, &key) || key <= info->first_key)
		return;
	info->items_per_key =
		(float4) span / (float4) ((uint64) key - (uint64) info->first_key);
	for (int quarter = 1; quarter < 4; quarter++)
	{
		int item = span * quarter / 4;

		if (!read_key(page, first + item, width, &key) ||
			abs(guide_guess(info, key, span, true) - item) > MAX_GUESS_ERROR)
			info->items_per_key = 0;
	}
}

/* The COPY_* flags of a B-tree page; none for one that a search must not use. */
uint8
guide_page_flags(Page page)
{
	BTPageOpaque opaque = BTPageGetOpaque(page);

	if (PageGetSpecialSize(page) != MAXALIGN(sizeof(BTPageOpaqueData)) ||
		P_IGNORE(opaque) || P_ISMETA(opaque))
		return 0;
	return (P_ISLEAF(opaque) ? COPY_LIVE_LEAF : COPY_LIVE_INNER) |
		   (P_RIGHTMOST(opaque) ? COPY_RIGHTMOST : 0);
}

/* Fills in the B-tree part of "info", which starts out zeroed. */
void
guide_describe_btree(Relation index, Page page, CopyInfo *info)
{
	BTPageOpaque opaque = BTPageGetOpaque(page);
	int width = guide_integer_width(index, 0);
	uint8 flags = guide_page_flags(page);

	info->flags |= flags;

	/* The first item of an inner page has no key. */
	if (flags != 0 && width != 0 && !(index->rd_indoption[0] & INDOPTION_DESC))
		draw_line(page, P_FIRSTDATAKEY(opaque) + (P_ISLEAF(opaque) ? 0 : 1),
				  PageGetMaxOffsetNumber(page), width, info);
}

/* Notes how tuples are spaced, judging by two of them.  It only steers a prefetch. */
void
guide_describe_spacing(Page page, CopyInfo *info)
{
	int last = PageGetMaxOffsetNumber(page);
	int first = 3; /* past a B-tree page's high key and keyless item */
	int distance;

	if (last <= first || SizeOfPageHeaderData + last * sizeof(ItemIdData) > BLCKSZ)
		return;
	distance = (int) ItemIdGetOffset(PageGetItemId(page, first)) -
			   (int) ItemIdGetOffset(PageGetItemId(page, last));
	if (distance <= 0 || distance % ((last - first) * 8) != 0)
		return;
	info->tuple_stride = (uint8) (distance / ((last - first) * 8));
	info->tuple_origin = (uint16) (ItemIdGetOffset(PageGetItemId(page, first)) +
								   first * info->tuple_stride * 8);
}
