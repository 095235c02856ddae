/*
 * columns.h
 *		Finds columns in a heap tuple, without a call and without a slot.
 *
 * The columns before the first of variable width lie at the same place in every row that
 * has no NULL among them.  Any other column is found by walking on from there, and
 * no row is walked twice.
 */
#ifndef BUFFERS_HEAP_COLUMNS_H
#define BUFFERS_HEAP_COLUMNS_H

#include "access/htup_details.h"
#include "port/pg_bitutils.h"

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

/* How far the columns of one row have been found. */
typedef struct RowWalk
{
	const char *data;
	const bits8 *nulls; /* NULL if the row has none */
	int nfixed;         /* the leading columns that are at their offsets */
	int reached;        /* the last column whose start is known, from "nfixed" on */
	uint16 *starts;     /* where the value before each of those ends */
} RowWalk;

/*
 * "nfixed" is how many of the columns have an offset, and "starts" has room for one more
 * than there are columns.
 */
static pg_attribute_always_inline RowWalk
begin_walk(HeapTupleHeader row, const Column *columns, int nfixed, uint16 *starts)
{
	const bits8 *nulls = (row->t_infomask & HEAP_HASNULL) ? row->t_bits : NULL;

	if (nulls != NULL)
	{
		int limit = Min(nfixed, (int) HeapTupleHeaderGetNatts(row));

		for (nfixed = 0; nfixed < limit && nulls[nfixed / BITS_PER_BYTE] == 0xFF;)
			nfixed += BITS_PER_BYTE;
		if (nfixed < limit)
			nfixed += pg_rightmost_one_pos32(~(uint32) nulls[nfixed / BITS_PER_BYTE]);
		nfixed = Min(nfixed, limit);
	}
	starts[nfixed] =
		nfixed > 0 ? (uint16) (columns[nfixed - 1].offset + columns[nfixed - 1].length)
				   : 0;
	return (RowWalk){(const char *) row + row->t_hoff, nulls, nfixed, nfixed, starts};
}

/*
 * Returns where the row stores the column with index "wanted", or NULL if that is NULL.
 * The row must be long enough to have it.
 */
static pg_attribute_always_inline const char *
find_column(RowWalk *walk, const Column *columns, int wanted)
{
	Size offset;

	if (wanted < walk->nfixed)
		return walk->data + columns[wanted].offset;
	if (walk->nulls != NULL && att_isnull(wanted, walk->nulls))
		return NULL;

	offset = walk->starts[Min(wanted, walk->reached)];
	if (walk->nulls == NULL)
		for (Size i = (Size) walk->reached; i < (Size) wanted; i++)
		{
			offset = skip_column(&columns[i], walk->data, offset);
			walk->starts[i + 1] = (uint16) offset;
		}
	else
		for (Size i = (Size) walk->reached; i < (Size) wanted; i++)
		{
			if ((walk->nulls[i / BITS_PER_BYTE] >> i % BITS_PER_BYTE) & 1)
				offset = skip_column(&columns[i], walk->data, offset);
			walk->starts[i + 1] = (uint16) offset;
		}
	walk->reached = Max(walk->reached, wanted);
	return walk->data + align_column(&columns[wanted], walk->data, offset);
}

#endif
