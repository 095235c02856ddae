/*
 * guide.h
 *		Tells a reader where on a copied page to look first.
 *
 * Integer keys are usually spread evenly over a page, so a straight line from the
 * first to the last predicts a key's item.  The search still compares keys; a good
 * guess only saves it the cache misses of a binary search.
 */
#ifndef BUFFERS_PAGE_GUIDE_H
#define BUFFERS_PAGE_GUIDE_H

#include "access/itup.h"
#include "utils/relcache.h"

#include "page/copy_info.h"

#pragma GCC visibility push(hidden)
extern int guide_integer_width(Relation index, int column);
extern uint8 guide_page_flags(Page page);
extern void guide_describe_btree(Relation index, Page page, CopyInfo *info);
extern void guide_describe_spacing(Page page, CopyInfo *info);
#pragma GCC visibility pop

/* A signed integer of 2, 4 or 8 bytes, aligned as its type requires. */
static pg_attribute_always_inline int64
guide_read_integer(const void *value, int width)
{
	if (width == sizeof(int32))
		return *(const int32 *) value;
	if (width == sizeof(int64))
		return *(const int64 *) value;
	return *(const int16 *) value;
}

/* Starts to load an item's tuple, without waiting for its line pointer. */
static pg_attribute_always_inline void
guide_prefetch(const CopyInfo *info, const char *page, int offset)
{
	__builtin_prefetch(
		page + (uint32) (info->tuple_origin - offset * info->tuple_stride * 8) % BLCKSZ);
}

/*
 * How many items after the first key the line puts "key", from 0 to "last".  A key
 * between two items goes to the nearer one on a leaf, else to the one before.
 */
static pg_attribute_always_inline int
guide_guess(const CopyInfo *info, int64 key, int last, bool leaf)
{
	float4 position;

	if (key <= info->first_key)
		return 0;
	position =
		(float4) (int64) (((uint64) key - (uint64) info->first_key) & PG_INT64_MAX) *
			info->items_per_key +
		(leaf ? 0.5F : 0.0F);
	return position < (float4) last ? (int) position : last;
}

#endif
