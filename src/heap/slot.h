/*
 * slot.h
 *		Points a scan's slot at a row on a pinned page.
 *
 * This is ExecStoreBufferHeapTuple(), inline, and without a second pin where none is
 * needed. It also watches how much of each row the query deforms.  That tells how much of
 * later rows to prefetch, and which of their leading columns to take out at once.
 */
#ifndef BUFFERS_HEAP_SLOT_H
#define BUFFERS_HEAP_SLOT_H

#include "executor/tuptable.h"

#include "heap/columns.h"
#include "heap/visibility.h"
#include "testing/hooks.h"

/* As many as has_leading_columns() can vouch for in a row with NULLs. */
#define MAX_LEADING_COLUMNS BITS_PER_BYTE

typedef struct RowSlot
{
	BufferHeapTupleTableSlot *slot;
	bool needs_pin;
	int columns_read; /* the most that the query has deformed */
	uint32 reach;     /* how far into a row those went */

	/* Those of them that are passed by value and lie at a fixed place. */
	int nleading;
	uint32 leading_end;
	Column leading[MAX_LEADING_COLUMNS];
} RowSlot;

static pg_noinline void
note_columns_read(RowSlot *rows)
{
	const HeapTupleTableSlot *slot = &rows->slot->base;
	int count = Min(slot->base.tts_nvalid, MAX_LEADING_COLUMNS);

	rows->columns_read = slot->base.tts_nvalid;
	rows->reach = MAXALIGN(SizeofHeapTupleHeader) + slot->off;
	if (!PART_IS_ON(PART_DEFORM))
		return;
	describe_columns(slot->base.tts_tupleDescriptor, count, rows->leading);
	for (rows->nleading = 0; rows->nleading < count; rows->nleading++)
	{
		const Column *column = &rows->leading[rows->nleading];

		if (!column->by_value)
			break;
		rows->leading_end = (uint32) (column->offset + column->length);
	}
}

/* Empties the slot, except for its pin. */
static pg_attribute_always_inline void
slot_forget_row(RowSlot *rows)
{
	TupleTableSlot *slot = &rows->slot->base.base;

	if (unlikely(slot->tts_nvalid > rows->columns_read))
		note_columns_read(rows);
	if (unlikely(TTS_SHOULDFREE(slot)))
		ExecClearTuple(slot);
	slot->tts_flags |= TTS_FLAG_EMPTY;
	slot->tts_nvalid = 0;
}

static pg_attribute_always_inline void
slot_release(RowSlot *rows)
{
	slot_forget_row(rows);
	if (rows->slot->buffer != InvalidBuffer)
		ExecClearTuple(&rows->slot->base.base);
}

/* Stores a visible version.  The slot has no pin on any other page. */
static pg_attribute_always_inline void
slot_store(RowSlot *rows, const PinnedPage *pinned, OffsetNumber offset, Oid table)
{
	HeapTupleTableSlot *slot = &rows->slot->base;
	HeapTuple tuple = &slot->tupdata;
	int count;

	slot_forget_row(rows);
	if (rows->needs_pin && rows->slot->buffer == InvalidBuffer)
	{
		IncrBufferRefCount(pinned->buffer);
		rows->slot->buffer = pinned->buffer;
	}
	tuple_at_offset(tuple, pinned, offset);
	tuple->t_tableOid = slot->base.tts_tableOid = table;
	ItemPointerSet(&slot->base.tts_tid, pinned->block, offset);
	slot->tuple = tuple;
	slot->off = 0;
	slot->base.tts_flags &= ~(TTS_FLAG_EMPTY | TTS_FLAG_SLOW);

	/* The call that deforms these columns would cost more than they do. */
	count = rows->nleading;
	if (count > 0 && has_leading_columns(tuple->t_data, count))
	{
		const char *data = (const char *) tuple->t_data + tuple->t_data->t_hoff;
		Datum *values = slot->base.tts_values;
		bool *nulls = slot->base.tts_isnull;

		for (int i = 0; i < count; i++)
		{
			const Column *column = &rows->leading[i];

			values[i] = likely(column->length == sizeof(int32))
							? fetch_att(data + column->offset, true, sizeof(int32))
							: fetch_att(data + column->offset, true, column->length);
			nulls[i] = false;
		}
		slot->base.tts_nvalid = (AttrNumber) count;
		slot->off = rows->leading_end;
	}
}

#endif
