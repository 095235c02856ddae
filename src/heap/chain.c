/*
 * chain.c
 *		Follows a HOT chain by hint bits alone.
 *
 * A page that is read all the time is seldom free of pins, and so seldom pruned.  Most of
 * its rows then have older versions before the visible one.  The server would judge each
 * under the share lock, for which the page's writers wait.
 */
#include "postgres.h"

#include "heap/visibility.h"
#include "testing/hooks.h"

#ifdef BUFFERS_TESTING

static int64 chains_followed;

PG_FUNCTION_INFO_V1(buffers_test_followed);

/* buffers_test_followed(): how many rows this backend has found past older versions. */
Datum
buffers_test_followed(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(chains_followed);
}

#endif

/* Did a HOT update replace the version, and commit before all that the snapshot saw? */
static bool
is_replaced_by_hints(HeapTupleHeader version, Snapshot snapshot)
{
	uint16 hints = version->t_infomask;

	return HeapTupleHeaderIsHotUpdated(version) && (hints & HEAP_XMIN_COMMITTED) &&
		   (hints & HEAP_XMAX_COMMITTED) && !(hints & HEAP_XMAX_IS_MULTI) &&
		   !HEAP_XMAX_IS_LOCKED_ONLY(hints) &&
		   (int32) (HeapTupleHeaderGetRawXmax(version) - snapshot->xmin) < 0;
}

/*
 * Returns the version after "version" in its chain that hint bits show visible, if they
 * show all before it replaced.  Otherwise it returns InvalidOffsetNumber, and only the
 * server can tell.  Each link is checked as heap_hot_search_buffer() checks it.
 */
OffsetNumber
later_version_by_hints(Page page, HeapTupleHeader version, Snapshot snapshot)
{
	if (!PART_IS_ON(PART_CHAINS))
		return InvalidOffsetNumber;
	for (int i = 1; i < MAX_CHAIN_VERSIONS && is_replaced_by_hints(version, snapshot);
		 i++)
	{
		TransactionId updater = HeapTupleHeaderGetRawXmax(version);
		OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(&version->t_ctid);

		if (offset < FirstOffsetNumber || offset > PageGetMaxOffsetNumber(page) ||
			!ItemIdIsNormal(PageGetItemId(page, offset)))
			break;
		version = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));
		if (HeapTupleHeaderGetXmin(version) != updater)
			break;
		if (is_visible_by_hints(version, snapshot))
		{
#ifdef BUFFERS_TESTING
			chains_followed++;
#endif
			return offset;
		}
	}
	return InvalidOffsetNumber;
}
