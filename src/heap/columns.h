/*
 * columns.h
 *		Finds columns in a heap tuple, without a call and without a slot.
 *
 * The columns before the first of variable width lie at the same place in every row that
 * has no NULL among them.  Any other column is found by walking on from there.
 */
#ifndef BUFFERS_HEAP_COLUMNS_H
#define BUFFERS_HEAP_COLUMNS_H

#include "access/htup_details.h"

#include "compat/platform.h"

/* What the tuple descriptor says of a column, in a fraction of the space. */
typedef struct Column
{
	int16 length;
	uint8 alignment; /* in bytes */
	bool by_value;
	int32 offset; /* in a row with no NULL before it; negative if that varies */
} Column;

/* Describes the first "count" columns. */
static inline void
describe_columns(TupleDesc table, int count, Column *columns)
{
	int32 end = 0;

	for (int i = 0; i < count; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(table, i);

		columns[i] =
			(Column){.length = column->attlen,
					 .alignment = (uint8) att_align_nominal(1, column->attalign),
					 .by_value = column->attbyval,
					 .offset = end < 0 || column->attlen < 0
								   ? -1
								   : (int32) att_align_nominal(end, column->attalign)};
		end = columns[i].offset < 0 ? -1 : columns[i].offset + column->attlen;
	}
}

/* Does the row store its first "count" columns, with no NULL among them? */
static pg_attribute_always_inline bool
has_leading_columns(HeapTupleHeader row, int count)
{
	if (unlikely(HeapTupleHeaderGetNatts(row) < count))
		return false;
	return !(row->t_infomask & HEAP_HASNULL) ||
		   (count <= BITS_PER_BYTE && (~row->t_bits[0] & ((1U << count) - 1)) == 0);
}

/*
 * Returns where a row stores the column with index "wanted", or NULL if that is NULL. The
 * row must be long enough to have it.
 */
static pg_attribute_always_inline const char *
find_column(HeapTupleHeader row, const Column *columns, int wanted)
{
	const char *data = (const char *) row + row->t_hoff;
	bool has_nulls = (row->t_infomask & HEAP_HASNULL) != 0;
	Size offset = 0;

	if (has_nulls && att_isnull(wanted, row->t_bits))
		return NULL;
	for (int i = 0;; i++)
	{
		if (has_nulls && att_isnull(i, row->t_bits))
			continue;

		/* A varlena with a short header is not aligned, and padding is zero. */
		if (columns[i].length != -1 || !VARATT_NOT_PAD_BYTE(data + offset))
			offset = TYPEALIGN(columns[i].alignment, offset);
		if (i == wanted)
			return data + offset;
		offset = att_addlength_pointer(offset, columns[i].length, data + offset);
	}
}

#endif
