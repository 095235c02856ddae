/*
 * heap.c
 *		Fetches a row from an all-visible copy, or else from the server's buffer.
 */
#include "postgres.h"

#include "access/heapam.h"

#include "heap/heap.h"
#include "page/guide.h"

static pg_attribute_always_inline void
release_copy(HeapFetcher *fetcher)
{
	if (fetcher->pin.frame != NULL)
	{
		pool_unpin(fetcher->pin);
		fetcher->pin.frame = NULL;
	}
}

/* Empties the slot and lets go of every page. */
void
heap_release(HeapFetcher *fetcher)
{
	ExecClearTuple(&fetcher->slot->base.base);
	release_copy(fetcher);
	heap_pause(fetcher);
}

/*
 * The row that a TID leads to on an all-visible page, or NULL if the server should
 * judge.  Such a page has one version of each row, so a HOT chain is at most a
 * redirect.  t_ctid is no guide: an aborted update leaves it pointing at a line
 * pointer that may since have been reused.
 */
static pg_attribute_always_inline ItemId
find_on_copy(Page page, OffsetNumber *offset)
{
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	ItemId item;

	if (unlikely(*offset < FirstOffsetNumber || *offset > last))
		return NULL;
	item = PageGetItemId(page, *offset);
	if (likely(ItemIdIsNormal(item)))
		return HeapTupleHeaderIsHeapOnly((HeapTupleHeader) PageGetItem(page, item))
				   ? NULL
				   : item;
	if (!ItemIdIsRedirected(item))
		return NULL;

	*offset = ItemIdGetRedirect(item);
	if (*offset < FirstOffsetNumber || *offset > last)
		return NULL;
	item = PageGetItemId(page, *offset);
	return ItemIdIsNormal(item) ? item : NULL;
}

/* On a standby, "all-visible" speaks for the primary's snapshots only. */
static pg_attribute_always_inline bool
visible_on_copy(HeapTupleHeader tuple, Snapshot snapshot)
{
	return likely(!snapshot->takenDuringRecovery) || HeapTupleHeaderXminFrozen(tuple) ||
		   TransactionIdPrecedes(HeapTupleHeaderGetRawXmin(tuple), snapshot->xmin);
}

/* Caller holds "fetcher->pin" on a current all-visible copy; the slot owns nothing. */
static pg_attribute_always_inline bool
store_from_copy(HeapFetcher *fetcher, const ItemPointerData *tid)
{
	HeapTupleTableSlot *slot = &fetcher->slot->base;
	Page page = frame_page(fetcher->pin.frame);
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(tid);
	ItemId item = find_on_copy(page, &offset);
	HeapTuple tuple = &slot->tupdata;

	if (unlikely(item == NULL))
		return false;
	tuple->t_data = (HeapTupleHeader) PageGetItem(page, item);
	if (unlikely(!visible_on_copy(tuple->t_data, fetcher->snapshot)))
		return false;
	tuple->t_len = ItemIdGetLength(item);
	tuple->t_self = (ItemPointerData){.ip_blkid = tid->ip_blkid, .ip_posid = offset};
	tuple->t_tableOid = RelationGetRelid(fetcher->pages.relation);
	slot->base.tts_tid = (ItemPointerData){.ip_blkid = tid->ip_blkid, .ip_posid = offset};
	slot->base.tts_tableOid = tuple->t_tableOid;

	/* Nor is a counted pin kept: thousands of open scans must not fill the pool. */
	if (!fetcher->slot_may_point || unlikely(fetcher->pin.record >= SEAT_SLOTS))
	{
		MemoryContext caller = MemoryContextSwitchTo(slot->base.tts_mcxt);

		tuple = heap_copytuple(tuple);
		MemoryContextSwitchTo(caller);
		slot->base.tts_flags |= TTS_FLAG_SHOULDFREE;
		release_copy(fetcher);
	}
	slot->tuple = tuple;
	slot->off = 0;
	slot->base.tts_nvalid = 0;
	slot->base.tts_flags &= ~TTS_FLAG_EMPTY;
	return true;
}

/* Pins the server's page.  A page that we come to anew is pruned, as in a stock fetch. */
static Buffer
pin_server_page(HeapFetcher *fetcher, BlockNumber block, CopyProbe probe)
{
	Buffer buffer = fetcher->spare;

	if (BufferIsValid(buffer) && BufferGetBlockNumber(buffer) == block)
		return buffer;
	heap_pause(fetcher);

	buffer = fetcher->slot->buffer;
	if (BufferIsValid(buffer) && BufferGetBlockNumber(buffer) == block)
	{
		IncrBufferRefCount(buffer);
		return buffer;
	}

	buffer = ReadBuffer(fetcher->pages.relation, block);
	heap_page_prune_opt(fetcher->pages.relation, buffer);
	if (probe != COPY_CURRENT)
	{
		pool_count(COUNTER_MISSES, 1);

		/* Unlocked, the flag may be out of date; then we copy in vain, or later. */
		if (PageIsAllVisible(BufferGetPage(buffer)))
			copy_offer(&fetcher->pages, buffer, false, probe);
	}
	return buffer;
}

static pg_noinline HeapFetch
fetch_from_server(HeapFetcher *fetcher, ItemPointerData tid, CopyProbe probe)
{
	TupleTableSlot *slot = &fetcher->slot->base.base;
	HeapTuple tuple = &fetcher->slot->base.tupdata;
	Buffer buffer = pin_server_page(fetcher, ItemPointerGetBlockNumber(&tid), probe);
	bool all_dead = false;
	bool found;

	ExecClearTuple(slot);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	found = heap_hot_search_buffer(&tid, fetcher->pages.relation, buffer,
								   fetcher->snapshot, tuple, &all_dead, true);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	fetcher->spare = found ? InvalidBuffer : buffer;
	if (!found)
		return all_dead ? FETCH_DEAD : FETCH_INVISIBLE;
	tuple->t_self = tid;
	ExecStorePinnedBufferHeapTuple(tuple, slot, buffer);
	return FETCH_FOUND;
}

/* Puts the version that the snapshot sees in the slot.  End with heap_pause(). */
HeapFetch
heap_fetch_row(HeapFetcher *fetcher, const ItemPointerData *tid)
{
	TupleTableSlot *slot = &fetcher->slot->base.base;
	BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);
	CopyProbe probe = COPY_OUTDATED;
	PoolPin pin;

	release_copy(fetcher);
	if (unlikely(!pool_pin(&fetcher->pages.key, block, &pin)))
		return fetch_from_server(fetcher, *tid, COPY_ABSENT);

	fetcher->pin = pin;
	guide_prefetch(copy_info(pin.frame), frame_page(pin.frame),
				   ItemPointerGetOffsetNumberNoCheck(tid));
	if (likely((copy_info(pin.frame)->flags & COPY_ALL_VISIBLE) &&
			   copy_is_current(&fetcher->pages, pin.frame, block)))
	{
		pool_hit(pin.frame);
		probe = COPY_CURRENT;
		if (unlikely(TTS_SHOULDFREE(slot) || BufferIsValid(fetcher->slot->buffer)))
			ExecClearTuple(slot);
		if (likely(store_from_copy(fetcher, tid)))
			return FETCH_FOUND;
	}
	release_copy(fetcher);
	return fetch_from_server(fetcher, *tid, probe);
}
