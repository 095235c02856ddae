/*
 * heap.h
 *		Fetches the row version that an index entry leads to.
 */
#ifndef BUFFERS_LOOKUP_HEAP_H
#define BUFFERS_LOOKUP_HEAP_H

#include "executor/tuptable.h"

#include "page/page.h"

typedef struct HeapFetcher
{
	Pages pages;
	Snapshot snapshot;
	BufferHeapTupleTableSlot *slot;

	/*
	 * A copy of a buffer slot shares its tuple and relies on the buffer's pin.  So the
	 * slot may point into a frame only if nothing can copy it.
	 */
	bool slot_may_point;

	PoolPin pin;  /* the copy that the slot points into; no frame if none */
	Buffer spare; /* the page of a fetch that found nothing; see heap_pause() */
} HeapFetcher;

typedef enum HeapFetch
{
	FETCH_FOUND,
	FETCH_INVISIBLE,
	FETCH_DEAD, /* to every transaction */
} HeapFetch;

#pragma GCC visibility push(hidden)
extern HeapFetch heap_fetch_row(HeapFetcher *fetcher, const ItemPointerData *tid);
extern void heap_release(HeapFetcher *fetcher);
#pragma GCC visibility pop

/*
 * Ends a series of fetches.  Afterwards only the slot holds a server buffer, so the
 * executor's own clean-up releases all that we have of the server's.
 */
static inline void
heap_pause(HeapFetcher *fetcher)
{
	if (unlikely(fetcher->spare != InvalidBuffer))
	{
		ReleaseBuffer(fetcher->spare);
		fetcher->spare = InvalidBuffer;
	}
}

#endif
