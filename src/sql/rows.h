/*
 * rows.h
 *		Puts together the rows of a set-returning function.
 *
 * Rows go to a tuplestore, which keeps within work_mem.  The order of each row's
 * values is that of the function's columns in the install script.
 */
#ifndef BUFFERS_SQL_ROWS_H
#define BUFFERS_SQL_ROWS_H

#include "funcapi.h"

#include "testing/hooks.h"

#define MAX_COLUMNS 16

/* A function's result, and the row that is being put together. */
typedef struct Rows
{
	ReturnSetInfo *result;
	int ncolumns;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];

	/* Each column's latest string, and its text: most rows repeat the one before. */
	const char *strings[MAX_COLUMNS];
	text *texts[MAX_COLUMNS];
} Rows;

#pragma GCC visibility push(hidden)

extern Rows begin_rows(FunctionCallInfo fcinfo);
extern void add_text(Rows *rows, const char *string);
extern void end_row(Rows *rows);

#pragma GCC visibility pop

static inline void
add_nullable(Rows *rows, Datum value, bool is_null)
{
	BUFFERS_ASSERT(rows->ncolumns < MAX_COLUMNS);
	rows->nulls[rows->ncolumns] = is_null;
	rows->values[rows->ncolumns++] = value;
}

static inline void
add_value(Rows *rows, Datum value)
{
	add_nullable(rows, value, false);
}

static inline void
add_count(Rows *rows, uint64 count)
{
	add_value(rows, Int64GetDatum((int64) count));
}

#endif
