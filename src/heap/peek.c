/*
 * peek.c
 *		Guesses an integer column of rows that have not been fetched, to steer a prefetch.
 *
 * Nothing is pinned or locked, and an earlier column may be null, so a guess may be
 * anything.
 */
#include "postgres.h"

#include "heap/ahead.h"

/* Has a column the width of an integer, and one place in each row that has no nulls? */
bool
column_is_fixed(TupleDesc columns, AttrNumber number, FixedColumn *fixed)
{
	int offset = 0;

	for (int i = 0; i < number && number <= columns->natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(columns, i);

		if (column->attlen < 0)
			return false;
		offset = (int) att_align_nominal(offset, column->attalign);
		*fixed = (FixedColumn){.offset = offset, .width = column->attlen};
		if (i == number - 1)
			return column->attbyval && column->attlen > 1;
		offset += column->attlen;
	}
	return false;
}

int64
row_peek(const char *page, int item, FixedColumn column)
{
	ItemIdData pointer = *unlocked_line_pointer(page, item);
	Size start = unlocked_item_start(
		page, ItemIdIsRedirected(&pointer) ? ItemIdGetRedirect(&pointer) : item,
		sizeof(HeapTupleHeaderData));
	const volatile void *tuple = page + start;
	const volatile HeapTupleHeaderData *header = tuple;

	return unlocked_integer(
		page + ((start + header->t_hoff + column.offset) % BLCKSZ & -(Size) column.width),
		column.width);
}

/* For some rows of the batch.  Skips those whose page is not found; counts the rest. */
int
rows_peek(const RowReader *reader, int first, int count, FixedColumn column,
		  int64 *values)
{
	int found = 0;

	for (int row = first; row < first + count; row++)
	{
		BlockNumber block = block_of(reader, row);
		const char *page =
			pages_sift_hint(&reader->pages, block,
							pages_prefetch_descriptor(&reader->pages, block, false));

		if (page != NULL)
			values[found++] = row_peek(
				reader->is_large ? page : pages_likely_image(&reader->pages, block, page),
				reader->tids[row].ip_posid, column);
	}
	return found;
}
