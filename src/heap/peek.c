/*
 * peek.c
 *		Guesses a key column of rows that have not been fetched, to steer a prefetch.
 *
 * Nothing is pinned or locked, and an earlier column may be NULL, so a guess may be
 * anything.
 */
#include "postgres.h"

#include "utils/uuid.h"

#include "compare/compare.h"
#include "heap/columns.h"
#include "heap/heap.h"

/* Is it an integer's width or a uuid's, with one place in each row that has no NULLs? */
bool
column_is_peekable(Relation table, AttrNumber number, PeekedColumn *peeked)
{
	Column *columns;
	Column column;

	if (number <= 0)
		return false;
	columns = palloc(sizeof(Column) * (Size) number);
	describe_columns(RelationGetDescr(table), number, columns);
	column = columns[number - 1];
	pfree(columns);
	*peeked = (PeekedColumn){.offset = column.offset, .length = column.length};
	return column.offset >= 0 && (column.by_value ? column.length >= (int) sizeof(int32)
												  : column.length == UUID_LEN);
}

/* Gives the column of those rows whose page is found, and returns their number. */
int
peek_at_column(const Pages *table, const RowId *rows, int count, PeekedColumn column,
			   int64 *values)
{
	int found = 0;

	for (const RowId *row = rows; row < rows + count; row++)
	{
		Buffer guess =
			row->guess != InvalidBuffer ? row->guess : pages_guess(table, row->block);
		const char *page;
		const volatile void *place;
		Size start;

		if (guess == InvalidBuffer)
			continue;
		page = guessed_page(guess);
		start = (Size) (unlocked_row_bytes(page, row->offset, 0).first - page);
		start += (Size) column.offset +
				 ((const volatile uint8 *)
					  page)[(start + offsetof(HeapTupleHeaderData, t_hoff)) % BLCKSZ];
		start = Min(start, BLCKSZ - sizeof(int64));
		place = page + TYPEALIGN_DOWN(Min(column.length, sizeof(int64)), start);
		if (column.length == UUID_LEN)
			values[found++] = uuid_prefix_at(page + start);
		else
			values[found++] = column.length == sizeof(int64)
								  ? *(const volatile int64 *) place
								  : *(const volatile int32 *) place;
	}
	return found;
}
