/*
 * filter.h
 *		Tests the leading conditions of a scan's filter on a row in its page.
 *
 * A row that fails them never reaches a slot or the expression interpreter.  Conditions
 * are tested in the plan's order, one row at a time, when the scan asks for a row, and
 * with no buffer locked.  So each runs on exactly the rows on which the stock scan would
 * run it.
 */
#ifndef BUFFERS_HEAP_FILTER_H
#define BUFFERS_HEAP_FILTER_H

#include "nodes/execnodes.h"

#include "compare/compare.h"
#include "heap/columns.h"

/* The results of compare_values(), as bits. */
#define ACCEPTS_LESS 0x01
#define ACCEPTS_EQUAL 0x02
#define ACCEPTS_GREATER 0x04

/* A column against an argument, or against any element of one.  Or a test for NULL. */
typedef struct Condition
{
	/* The column is an integer at a fixed place, and "values" is up to date. */
	bool is_quick;

	bool passes_null;
	uint8 accepts;   /* ACCEPTS_*; in a test for NULL, any bit lets a value pass */
	InlineType type; /* the column's, if it is compared inline */
	int column;      /* counted from 0 */
	int offset;      /* see Column */
	int nfixed;      /* see find_column() */

	/* The argument's values other than NULL, from comparable_value(). */
	int nvalues;
	const Datum *values;
	Datum only_value;

	/*
	 * An integer passes if it is in this range, or else if it is outside.  Not for
	 * arrays.
	 */
	uint64 low;
	uint64 width;
	bool is_outside;

	/* A parameter can be a subquery, so it is evaluated when a row first needs it. */
	bool is_loaded;
	bool is_array;
	InlineType argument_type;
	Expr *argument;
	ExprState *parameter; /* NULL for a constant */

	/* The operator, unless the comparison is always inline. */
	FunctionCallInfo call;
	int column_argument; /* 0 or 1 */
} Condition;

typedef struct Filter
{
	int count;
	bool is_whole; /* the node's filter has no other conditions */
	ScanState *node;
	Column *columns;
	uint32 reach;              /* how far into a row the conditions have read */
	MemoryContext scan_memory; /* for the values of parameters; NULL if there are none */
	Condition conditions[FLEXIBLE_ARRAY_MEMBER];
} Filter;

#pragma GCC visibility push(hidden)

/* conditions.c */
extern Filter *filter_build(ScanState *node);

/* filter.c */
extern void condition_set_integer(Condition *condition, int64 argument);
extern bool condition_passes(Filter *filter, Condition *condition, HeapTupleHeader row);
extern void filter_forget_parameters(Filter *filter);

#ifdef BUFFERS_TESTING
extern int64 rows_filtered;
#endif

#pragma GCC visibility pop

static pg_attribute_always_inline bool
integer_passes(const Condition *condition, int64 value)
{
	if (likely(!condition->is_array))
		return ((uint64) value - condition->low <= condition->width) !=
			   condition->is_outside;
	for (int i = 0; i < condition->nvalues; i++)
	{
		int64 other = DatumGetInt64(condition->values[i]);

		if (condition->accepts == ACCEPTS_EQUAL
				? value == other
				: (condition->accepts >> ((value >= other) + (value > other))) & 1)
			return true;
	}
	return false;
}

/* Caller holds a pin on the row's page, and no lock. */
static pg_attribute_always_inline bool
filter_passes(Filter *filter, HeapTupleHeader row)
{
	Condition *condition = filter->conditions;

	do
	{
		const char *data = (const char *) row + row->t_hoff;

		if (likely(condition->is_quick && has_leading_columns(row, condition->column + 1))
				? !integer_passes(condition,
								  integer_at(condition->type, data + condition->offset))
				: !condition_passes(filter, condition, row))
			return false;
	} while (++condition < filter->conditions + filter->count);
	return true;
}

#endif
