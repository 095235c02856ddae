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

/* Returns where a value begins that follows "offset" bytes of a row's data. */
static pg_attribute_always_inline Size
align_column(const Column *column, const char *data, Size offset)
{
	/* A varlena with a short header is not aligned, and padding is zero. */
	return column->length == -1 && likely(VARATT_NOT_PAD_BYTE(data + offset))
			   ? offset
			   : TYPEALIGN(column->alignment, offset);
}

/* Returns where such a value ends.  A table has no column of type cstring. */
static pg_attribute_always_inline Size
skip_column(const Column *column, const char *data, Size offset)
{
	if (column->length < 0 && likely(VARATT_IS_1B(data + offset)) &&
		likely(!VARATT_IS_1B_E(data + offset)))
		return offset + VARSIZE_1B(data + offset);
	offset = align_column(column, data, offset);
	return offset +
		   (column->length < 0 ? VARSIZE_ANY(data + offset) : (Size) column->length);
}

/*
 * Returns where a row stores the column with index "wanted", or NULL if that is NULL.
 * The row must be long enough to have it.  "nfixed" is how many columns before it have an
 * offset.
 */
static pg_attribute_always_inline const char *
find_column(HeapTupleHeader row, const Column *columns, int nfixed, int wanted)
{
	const char *data = (const char *) row + row->t_hoff;
	Size offset = 0;

	if (likely(!(row->t_infomask & HEAP_HASNULL)))
	{
		if (nfixed > 0)
			offset =
				(Size) columns[nfixed - 1].offset + (Size) columns[nfixed - 1].length;
		for (const Column *column = columns + nfixed; column < columns + wanted; column++)
			offset = skip_column(column, data, offset);
	}
	else if (att_isnull(wanted, row->t_bits))
		return NULL;
	else
		for (int i = 0; i < wanted; i++)
			if (!att_isnull(i, row->t_bits))
				offset = skip_column(&columns[i], data, offset);
	return data + align_column(&columns[wanted], data, offset);
}

#endif
