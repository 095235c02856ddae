/*
 * visibility.h
 *		Decides which row versions on a page an MVCC snapshot sees.
 *
 * Most versions show by their hint bits alone that they are visible, and that is tested
 * inline.  The server judges all others.  The caller of each function has the page
 * share-locked, or has a copy of it.
 */
#ifndef BUFFERS_HEAP_VISIBILITY_H
#define BUFFERS_HEAP_VISIBILITY_H

#include "access/heapam.h"
#include "storage/predicate.h"

#include "page/page.h"

/* A longer HOT chain is rare, and a page that is not locked could show an endless one. */
#define MAX_CHAIN_VERSIONS 8

#pragma GCC visibility push(hidden)

/* chain.c */
extern OffsetNumber later_version_by_hints(Page page, HeapTupleHeader version,
										   Snapshot snapshot);

#pragma GCC visibility pop

/* Points "tuple" at the version that a normal line pointer leads to. */
static pg_attribute_always_inline void
tuple_at_offset(HeapTuple tuple, const PinnedPage *pinned, OffsetNumber offset)
{
	ItemId item = PageGetItemId(pinned->page, offset);

	tuple->t_data = (HeapTupleHeader) PageGetItem(pinned->page, item);
	tuple->t_len = ItemIdGetLength(item);
	ItemPointerSet(&tuple->t_self, pinned->block, offset);
}

/*
 * Was the version committed before all that the snapshot saw running, and never deleted?
 */
static pg_attribute_always_inline bool
is_visible_by_hints(HeapTupleHeader version, Snapshot snapshot)
{
	uint16 hints = version->t_infomask;
	TransactionId xmin = HeapTupleHeaderGetRawXmin(version);

	return (hints & HEAP_XMIN_COMMITTED) &&
		   ((hints & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(hints)) &&
		   ((int32) (xmin - snapshot->xmin) < 0 || HeapTupleHeaderXminFrozen(version) ||
			!TransactionIdIsNormal(xmin));
}

/*
 * Returns the version of the HOT chain at "offset" that hint bits show visible.  If there
 * is none it returns InvalidOffsetNumber, and only the server can tell.
 */
static pg_attribute_always_inline OffsetNumber
version_by_hints(Page page, OffsetNumber offset, Snapshot snapshot)
{
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	bool redirected = false;
	HeapTupleHeader version;
	ItemId item;

	if (unlikely(offset < FirstOffsetNumber || offset > last))
		return InvalidOffsetNumber;
	item = PageGetItemId(page, offset);
	if (unlikely(ItemIdIsRedirected(item)))
	{
		redirected = true;
		offset = ItemIdGetRedirect(item);
		if (offset < FirstOffsetNumber || offset > last)
			return InvalidOffsetNumber;
		item = PageGetItemId(page, offset);
	}
	if (unlikely(!ItemIdIsNormal(item)))
		return InvalidOffsetNumber;
	version = (HeapTupleHeader) PageGetItem(page, item);
	if (unlikely(!redirected && HeapTupleHeaderIsHeapOnly(version)))
		return InvalidOffsetNumber;
	if (likely(is_visible_by_hints(version, snapshot)))
		return offset;
	return (version->t_infomask2 & HEAP_HOT_UPDATED)
			   ? later_version_by_hints(page, version, snapshot)
			   : InvalidOffsetNumber;
}

/*
 * Returns the visible version of the HOT chain at "offset", or InvalidOffsetNumber. Under
 * SERIALIZABLE the server also takes the predicate lock and looks for conflicts.  The
 * page must not be a copy.  "all_dead" may be NULL.
 */
static inline OffsetNumber
version_by_server(Relation table, const PinnedPage *pinned, OffsetNumber offset,
				  Snapshot snapshot, bool *all_dead)
{
	ItemPointerData tid;
	HeapTupleData tuple;

	ItemPointerSet(&tid, pinned->block, offset);
	return heap_hot_search_buffer(&tid, table, pinned->buffer, snapshot, &tuple, all_dead,
								  true)
			   ? ItemPointerGetOffsetNumber(&tid)
			   : InvalidOffsetNumber;
}

/* Loads the headers of a HOT chain into the cache.  The page need not be locked. */
static pg_attribute_always_inline void
load_chain(Page page, OffsetNumber offset)
{
	for (int i = 0; i < MAX_CHAIN_VERSIONS; i++)
	{
		Size start = (Size) (unlocked_row_bytes(page, offset, 0).first - page);
		const volatile void *place =
			page + MAXALIGN_DOWN(Min(start, BLCKSZ - sizeof(HeapTupleHeaderData)));
		const volatile HeapTupleHeaderData *version = place;

		if (likely(!(version->t_infomask2 & HEAP_HOT_UPDATED)))
			break;
		offset = version->t_ctid.ip_posid;
	}
}

/*
 * The flags of collect_versions().  It is compiled once for each constant that it gets.
 */
#define ALL_VISIBLE 0x01     /* the page says so, and the scan may believe it */
#define CHECK_CONFLICTS 0x02 /* SERIALIZABLE */
#define LOCK_ROWS 0x04       /* the same, in a scan that has not locked the whole table */

/* Lists all visible versions on a page that is not a copy, and returns their number. */
static pg_attribute_always_inline int
collect_versions(Relation table, const PinnedPage *pinned, Snapshot snapshot, int flags,
				 OffsetNumber visible[MaxHeapTuplesPerPage])
{
	Page page = pinned->page;
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(table)};
	int count = 0;

	for (OffsetNumber offset = FirstOffsetNumber;
		 offset <= last && count < MaxHeapTuplesPerPage; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		bool is_visible;

		if (!ItemIdIsNormal(item))
			continue;
		is_visible =
			(flags & ALL_VISIBLE) ||
			is_visible_by_hints((HeapTupleHeader) PageGetItem(page, item), snapshot);
		if (unlikely(!is_visible) || (flags & CHECK_CONFLICTS))
		{
			tuple_at_offset(&tuple, pinned, offset);
			is_visible = is_visible ||
						 HeapTupleSatisfiesVisibility(&tuple, snapshot, pinned->buffer);
		}
		if ((flags & LOCK_ROWS) && is_visible)
			PredicateLockTID(table, &tuple.t_self, snapshot,
							 HeapTupleHeaderGetXmin(tuple.t_data));
		if (flags & CHECK_CONFLICTS)
			HeapCheckForSerializableConflictOut(is_visible, table, &tuple, pinned->buffer,
												snapshot);
		visible[count] = offset;
		count += is_visible;
	}
	return count;
}

#endif
