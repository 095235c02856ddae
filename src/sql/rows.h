/*
 * rows.h
 *		Puts together the rows of a set-returning function.
 *
 * Each value goes to the result column of its name.  A value for which the function's SQL
 * definition has no column is dropped, and a column that gets no value is NULL.  So the
 * definitions of an earlier release work with this library until ALTER EXTENSION UPDATE.
 * Rows go to a tuplestore, which keeps within work_mem.
 */
#ifndef BUFFERS_SQL_ROWS_H
#define BUFFERS_SQL_ROWS_H

#include "catalog/pg_type.h"
#include "funcapi.h"

/* What is kept for one column of the result. */
typedef struct RowsColumn
{
	const char *name;   /* as the caller last gave it, to compare by address */
	const char *string; /* the latest string, and its text: most rows repeat it */
	text *text;
} RowsColumn;

/* A function's result, and the row that is being put together. */
typedef struct Rows
{
	ReturnSetInfo *result;
	RowsColumn *columns;
	Datum *values;
	bool *nulls;
	int next; /* the column after the one that was last set */
} Rows;

#pragma GCC visibility push(hidden)

/* Also fails if the library was not preloaded. */
extern Rows begin_rows(FunctionCallInfo fcinfo);

/* "name" must last as long as "rows".  Fails if the column has another type. */
extern void put_value(Rows *rows, const char *name, Oid type, Datum value);

/* "string" may be NULL.  Otherwise it must last, unchanged, as long as "rows". */
extern void put_text(Rows *rows, const char *name, const char *string);

extern void end_row(Rows *rows);

#pragma GCC visibility pop

static inline void
put_count(Rows *rows, const char *name, uint64 count)
{
	put_value(rows, name, INT8OID, Int64GetDatum((int64) count));
}

static inline void
put_oid(Rows *rows, const char *name, Oid oid)
{
	put_value(rows, name, OIDOID, ObjectIdGetDatum(oid));
}

static inline void
put_bool(Rows *rows, const char *name, bool value)
{
	put_value(rows, name, BOOLOID, BoolGetDatum(value));
}

static inline void
put_float(Rows *rows, const char *name, double value)
{
	put_value(rows, name, FLOAT8OID, Float8GetDatum(value));
}

#endif
