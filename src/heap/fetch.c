/*
 * fetch.c
 *		Fetches a row from an all-visible copy, or else from the server's buffer.
 *
 * In the server's buffer, neighbours in the batch are judged together.  What an
 * MVCC snapshot sees does not change, and a version that it sees keeps its line pointer,
 * so a verdict lasts.
 */
#include "postgres.h"

#include "access/heapam.h"

#include "heap/ahead.h"

/* A verdict is the line pointer of the visible version, or one of these. */
#define VERDICT_INVISIBLE InvalidOffsetNumber
#define VERDICT_DEAD PG_UINT16_MAX

/* A table with more pages outgrows the processor's TLB. */
#define LARGE_TABLE_PAGES 2048
#define RECENT_PAGES 256

static void
note_leading_columns(RowReader *reader, TupleDesc columns)
{
	uint32 offset = 0;
	int count = 0;

	for (; count < Min(columns->natts, MAX_LEADING); count++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(columns, count);

		if (!column->attbyval)
			break;
		offset = (uint32) att_align_nominal(offset, column->attalign);
		reader->leading_offsets[count] = (uint8) offset;
		reader->leading_widths[count] = (uint8) column->attlen;
		offset += (uint32) column->attlen;
	}
	reader->nleading = count;
	reader->leading_end = offset;
}

/* The snapshot is an MVCC one, and the transaction is not serializable. */
void
rows_open(RowReader *reader, Relation table, Snapshot snapshot, TupleTableSlot *slot,
		  bool slot_may_point)
{
	BUFFERS_ASSERT(TTS_IS_BUFFERTUPLE(slot) && snapshot->snapshot_type == SNAPSHOT_MVCC);
	reader->pages = pages_open(table);
	reader->snapshot = snapshot;
	reader->slot = (BufferHeapTupleTableSlot *) slot;
	reader->slot_may_point = slot_may_point;
	reader->block = InvalidBlockNumber;
	reader->pin.frame = NULL;
	reader->is_large = table->rd_rel->relpages > LARGE_TABLE_PAGES;
	reader->depth = 1;
	note_leading_columns(reader, slot->tts_tupleDescriptor);
	reader->batch = reader->advised_tail = 0;
	rows_begin(reader, NULL, 0);
}

/*
 * Do a version's hint bits show that the snapshot sees it?  This never relies on the
 * page's all-visible bit, which can be wrong, and on a standby speaks for the primary.
 */
static pg_attribute_always_inline bool
is_plainly_visible(HeapTupleHeader tuple, Snapshot snapshot)
{
	uint16 hints = tuple->t_infomask;
	TransactionId xmin = HeapTupleHeaderGetRawXmin(tuple);

	return (hints & HEAP_XMIN_COMMITTED) &&
		   ((hints & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(hints)) &&
		   ((hints & HEAP_XMIN_INVALID) /* frozen */ || !TransactionIdIsNormal(xmin) ||
			(int32) (xmin - snapshot->xmin) < 0);
}

/*
 * The verdict on a row ID whose chain begins with a plainly visible version.  For any
 * other it is InvalidOffsetNumber, and the server must judge.  The page may be changing.
 */
static pg_attribute_always_inline OffsetNumber
judge_plainly(Page page, OffsetNumber offset, Snapshot snapshot)
{
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	bool redirected = false;
	HeapTupleHeader tuple;
	ItemIdData item;

	if (unlikely(offset < FirstOffsetNumber || offset > last))
		return InvalidOffsetNumber;
	item = *PageGetItemId(page, offset);
	if (unlikely(ItemIdIsRedirected(&item)))
	{
		redirected = true;
		offset = ItemIdGetRedirect(&item);
		if (offset < FirstOffsetNumber || offset > last)
			return InvalidOffsetNumber;
		item = *PageGetItemId(page, offset);
	}
	if (unlikely(!ItemIdIsNormal(&item)))
		return InvalidOffsetNumber;
	tuple = (HeapTupleHeader) (page + MAXALIGN_DOWN(ItemIdGetOffset(&item) % BLCKSZ));
	if (unlikely(!redirected && HeapTupleHeaderIsHeapOnly(tuple)))
		return InvalidOffsetNumber;
	return likely(is_plainly_visible(tuple, snapshot)) ? offset : InvalidOffsetNumber;
}

/*
 * Takes the leading columns out of a row that has them all and no null, and leaves the
 * slot as the server's deforming would.  A call for that costs more than the columns.
 */
static pg_attribute_always_inline void
deform_leading(const RowReader *reader, HeapTupleTableSlot *slot, HeapTupleHeader row)
{
	const char *data = (const char *) row + row->t_hoff;
	Datum *values = slot->base.tts_values;
	bool *nulls = slot->base.tts_isnull;
	int count = reader->nleading;

	if ((row->t_infomask & HEAP_HASNULL) || HeapTupleHeaderGetNatts(row) < count)
		count = 0;
	for (int i = 0; i < count; i++)
	{
		const char *place = data + reader->leading_offsets[i];

		values[i] = likely(reader->leading_widths[i] == sizeof(int32))
						? fetch_att(place, true, sizeof(int32))
						: fetch_att(place, true, reader->leading_widths[i]);
		nulls[i] = false;
	}
	slot->base.tts_nvalid = (AttrNumber) count;
	slot->off = count > 0 ? reader->leading_end : 0;
	slot->base.tts_flags &= ~(TTS_FLAG_EMPTY | TTS_FLAG_SLOW);
}

/* Points the slot at a version on the current page.  The slot has no tuple of its own. */
static pg_attribute_always_inline void
store_row(RowReader *reader, Page page, OffsetNumber offset)
{
	HeapTupleTableSlot *slot = &reader->slot->base;
	HeapTuple tuple = &slot->tupdata;
	ItemId item = PageGetItemId(page, offset);
	ItemPointerData tid;

	BUFFERS_ASSERT(!TTS_SHOULDFREE(&slot->base) && ItemIdIsNormal(item));
	ItemPointerSet(&tid, reader->block, offset);
	tuple->t_data = (HeapTupleHeader) PageGetItem(page, item);
	tuple->t_len = ItemIdGetLength(item);
	tuple->t_self = tid;
	tuple->t_tableOid = RelationGetRelid(reader->pages.relation);
	slot->tuple = tuple;
	slot->base.tts_tid = tid;
	slot->base.tts_tableOid = tuple->t_tableOid;
	deform_leading(reader, slot, tuple->t_data);
}

/* Caller holds "reader->pin" on a current copy. */
static pg_attribute_always_inline bool
fetch_from_copy(RowReader *reader, OffsetNumber offset)
{
	HeapTupleTableSlot *slot = &reader->slot->base;
	Page page = frame_page(reader->pin.frame);
	bool counted = !pool_pin_is_light(reader->pin);

	offset = judge_plainly(page, offset, reader->snapshot);
	if (unlikely(offset == InvalidOffsetNumber))
		return false;
	if (TTS_SHOULDFREE(&slot->base))
		ExecClearTuple(&slot->base);
	store_row(reader, page, offset);

	/* Nor is a counted pin kept: thousands of open scans must not fill the pool. */
	if (!reader->slot_may_point || unlikely(counted))
	{
		MemoryContext caller = MemoryContextSwitchTo(slot->base.tts_mcxt);

		slot->tuple = heap_copytuple(slot->tuple);
		MemoryContextSwitchTo(caller);
		slot->base.tts_flags |= TTS_FLAG_SHOULDFREE;
		if (counted)
			pool_unpin_if_held(&reader->pin);
	}
	return true;
}

/*
 * Gives the empty slot a pin on the server's page, pruned as in a stock fetch.  The
 * caller must glance at the page or lock it before it trusts a line pointer: pruning may
 * be under way.
 */
static pg_attribute_always_inline Buffer
pin_server_page(RowReader *reader, CopyProbe probe)
{
	int row = reader->current;
	Buffer buffer = pages_pin_buffer(&reader->pages, reader->block,
									 row < reader->prefetched && row >= reader->hinted
										 ? reader->hints[row - reader->hinted]
										 : NULL);

	BUFFERS_ASSERT(reader->slot->buffer == InvalidBuffer && reader->pin.frame == NULL);
	reader->slot->buffer = buffer;
	if (TransactionIdIsValid(server_page_header(buffer)->header.pd_prune_xid))
		heap_page_prune_opt(reader->pages.relation, buffer);
	if (probe == COPY_UNWANTED)
		pages_pass_over();
	else
		pages_offer(&reader->pages, buffer, reader->block, false, probe);
	return buffer;
}

static pg_noinline OffsetNumber
judge_by_server(RowReader *reader, Buffer buffer, ItemPointerData tid)
{
	HeapTupleData tuple;
	bool all_dead = false;

	if (heap_hot_search_buffer(&tid, reader->pages.relation, buffer, reader->snapshot,
							   &tuple, &all_dead, true))
		return ItemPointerGetOffsetNumber(&tid);
	return all_dead ? VERDICT_DEAD : VERDICT_INVISIBLE;
}

static pg_attribute_always_inline bool
is_judged(const RowReader *reader, int row)
{
	return row < reader->judged_to && row >= reader->judged_from;
}

/* Is this row among the prefetched ones that follow "first" on its page? */
static pg_attribute_always_inline bool
is_neighbour(const RowReader *reader, int first, int row)
{
	return row < reader->prefetched && block_of(reader, row) == reader->block &&
		   row - first < ROWS_MAX_DEPTH;
}

/*
 * Judges a row and its neighbours, as far as they are plainly visible, without a lock.
 * False if that gave no verdict.  Caller holds a pin, and the row has no verdict yet.
 */
static pg_attribute_always_inline bool
judge_at_a_glance(RowReader *reader, Buffer buffer, int first)
{
	Page page = BufferBlocks + (Size) (buffer - 1) * BLCKSZ;
	int row = first;
	uint64 lsn;

	if (unlikely(!glance_begin(buffer, &lsn)))
		return false;
	STOP_POINT("glance-begun");
	do
	{
		OffsetNumber verdict =
			judge_plainly(page, reader->tids[row].ip_posid, reader->snapshot);

		if (unlikely(verdict == InvalidOffsetNumber))
			break;
		reader->verdicts[row - first] = verdict;
	} while (is_neighbour(reader, first, ++row));
	STOP_POINT("glance-read");
	if (unlikely(row == first || !glance_end(buffer, lsn)))
		return false;
	reader->judged_from = first;
	reader->judged_to = row;
	return true;
}

/*
 * Judges a row and its neighbours, unless that is done.  Even then the lock waits for a
 * pruning that began before the caller's pin.
 */
static pg_noinline void
judge_under_lock(RowReader *reader, Buffer buffer, int first)
{
	Page page = BufferGetPage(buffer);
	LWLock *lock = BufferDescriptorGetContentLock(GetBufferDescriptor(buffer - 1));
	int row = first;

	STOP_POINT("rows-locking");
	LWLockAcquire(lock, LW_SHARED);
	if (!is_judged(reader, first))
	{
		do
		{
			OffsetNumber verdict =
				judge_plainly(page, reader->tids[row].ip_posid, reader->snapshot);

			reader->verdicts[row - first] =
				likely(verdict != InvalidOffsetNumber)
					? verdict
					: judge_by_server(reader, buffer, reader->tids[row]);
		} while (is_neighbour(reader, first, ++row));
		reader->judged_from = first;
		reader->judged_to = row;
	}
	LWLockRelease(lock);
}

/* The slot holds a pin on the row's page, and has had it since our last lock or glance.
 */
static pg_attribute_always_inline RowFetch
carry_out_verdict(RowReader *reader, int row)
{
	OffsetNumber verdict = reader->verdicts[row - reader->judged_from];

	BUFFERS_ASSERT(BufferGetBlockNumber(reader->slot->buffer) == block_of(reader, row));
	if (unlikely(verdict == VERDICT_INVISIBLE || verdict == VERDICT_DEAD))
		return verdict == VERDICT_DEAD ? ROW_DEAD : ROW_INVISIBLE;
	store_row(reader, BufferGetPage(reader->slot->buffer), verdict);
	return ROW_FOUND;
}

static pg_noinline RowFetch
fetch_from_server(RowReader *reader, int row, CopyProbe probe)
{
	Buffer buffer = reader->slot->buffer;

	if (buffer == InvalidBuffer)
		buffer = pin_server_page(reader, probe);
	if (unlikely(is_judged(reader, row) || !judge_at_a_glance(reader, buffer, row)))
		judge_under_lock(reader, buffer, row);
	return carry_out_verdict(reader, row);
}

/* For a row that a current copy leaves in doubt. */
static pg_noinline RowFetch
fetch_doubtful(RowReader *reader, int row)
{
	RowFetch result;

	rows_release(reader);
	result = fetch_from_server(reader, row, COPY_UNWANTED);

	/* If it was for want of a hint bit, the next copy will have that. */
	if (result == ROW_FOUND &&
		is_plainly_visible(reader->slot->base.tuple->t_data, reader->snapshot))
		copy_drop(&reader->pages, reader->block);
	return result;
}

/*
 * A prefetched row costs the same from a copy as from its original, unless backends
 * contend for the page.  So in a large table a batch neither uses nor earns the copy of a
 * page that this backend has not visited lately.
 */
static pg_attribute_always_inline bool
wants_copy(const RowReader *reader, int row)
{
	static uint32 recent[RECENT_PAGES];
	uint32 page = reader->pages.key.hash + reader->block;
	bool is_recent;

	if (!reader->is_large || row >= reader->prefetched)
		return true;
	is_recent = recent[page % RECENT_PAGES] == page;
	recent[page % RECENT_PAGES] = page;
	return is_recent;
}

/* Leaves the current page for a row's. */
static pg_attribute_always_inline void
turn_page(RowReader *reader, int row)
{
	rows_release(reader);
	reader->block = block_of(reader, row);
	if (unlikely(reader->pages.advice_left > 0) && row + 1 < reader->count)
		rows_read_ahead(reader, row);
}

static pg_attribute_always_inline void
look_ahead(RowReader *reader, int row)
{
	BUFFERS_ASSERT(row >= 0 && row < reader->count);
	reader->current = row;
	if (row >= reader->prefetched && row + 1 < reader->count)
		rows_prefetch(reader, row);
}

/* Puts in the slot the version that the snapshot sees of one of the batch's rows. */
RowFetch
rows_fetch(RowReader *reader, int row)
{
	OffsetNumber offset = reader->tids[row].ip_posid;
	bool same_page = block_of(reader, row) == reader->block;

	look_ahead(reader, row);
	if (same_page && reader->slot->buffer != InvalidBuffer)
		return is_judged(reader, row) ? carry_out_verdict(reader, row)
									  : fetch_from_server(reader, row, COPY_ABSENT);

	if (!same_page || reader->pin.frame == NULL)
	{
		CopyProbe probe;
		PoolPin pin;

		turn_page(reader, row);
		if (!wants_copy(reader, row))
			return fetch_from_server(reader, row, COPY_UNWANTED);
		probe =
			pages_pin_copy(&reader->pages, reader->block, COPY_ALL_VISIBLE, offset, &pin);
		if (probe != COPY_CURRENT)
			return fetch_from_server(reader, row, probe);
		reader->pin = pin;
	}
	return likely(fetch_from_copy(reader, offset)) ? ROW_FOUND
												   : fetch_doubtful(reader, row);
}

/* Caller holds a share lock. */
static void
judge_whole_page(RowReader *reader, Buffer buffer)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(reader->pages.relation)};

	memset(reader->visible_items, 0, sizeof(reader->visible_items));
	reader->verdicts[0] = Min(last, MaxOffsetNumber);
	for (OffsetNumber offset = FirstOffsetNumber; offset <= reader->verdicts[0]; offset++)
	{
		ItemId item = PageGetItemId(page, offset);

		if (!ItemIdIsNormal(item))
			continue;
		tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
		tuple.t_len = ItemIdGetLength(item);
		ItemPointerSet(&tuple.t_self, reader->block, offset);
		if (is_plainly_visible(tuple.t_data, reader->snapshot) ||
			HeapTupleSatisfiesVisibility(&tuple, reader->snapshot, buffer))
			reader->visible_items[offset / BITS_PER_BYTE] |= 1 << offset % BITS_PER_BYTE;
	}
}

/*
 * For a row ID that stands for a whole page: puts in the slot the first visible version
 * after "*item", which starts at 0, and advances that.  False if there is none.  The one
 * verdict on such a page is its last line pointer.
 */
bool
rows_fetch_next_on_page(RowReader *reader, int row, OffsetNumber *item)
{
	Buffer buffer = reader->slot->buffer;

	look_ahead(reader, row);
	if (buffer == InvalidBuffer || !is_judged(reader, row))
	{
		turn_page(reader, row);
		buffer = pin_server_page(reader, COPY_UNWANTED);
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		if (!is_judged(reader, row))
			judge_whole_page(reader, buffer);
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
		reader->judged_from = row;
		reader->judged_to = row + 1;
	}
	while (++*item <= reader->verdicts[0])
		if (reader->visible_items[*item / BITS_PER_BYTE] & 1 << *item % BITS_PER_BYTE)
		{
			store_row(reader, BufferGetPage(buffer), *item);
			return true;
		}
	return false;
}
