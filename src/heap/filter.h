/*
 * filter.h
 *		Tests the leading conditions of a scan's filter on a row in its page.
 *
 * A row that fails them never reaches a slot or the expression interpreter.  Conditions
 * are tested in the plan's order, one row at a time, when the scan asks for a row, and
 * with no buffer locked.  So each runs on exactly the rows on which the stock scan would
 * run it.
 *
 * A row that passes can cost more than in the stock scan: the server may walk its columns
 * again, and tests all conditions again if some were left to it.  So a filter keeps a
 * balance of the work that it has saved and wasted, and the visitor sets it aside when
 * that is negative.  The unit is about what it takes to test an integer or to pass over a
 * column.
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
#define ACCEPTS_UNEQUAL (ACCEPTS_LESS | ACCEPTS_GREATER)

/* What a row that is rejected on its page saves, besides finding and testing columns. */
#define REJECTION_SAVES 4

/* The same for one that passes all of the node's conditions there. */
#define PASSING_SAVES 2

/* A column against an argument, or against any element of one.  Or a test for NULL. */
typedef struct Condition
{
	bool is_integer; /* the column is one, and the argument is loaded and plain */
	bool is_quick;   /* the same, and the column has a fixed place */

	bool is_array;
	bool passes_null;
	uint8 accepts;   /* ACCEPTS_*; in a test for NULL, any bit lets a value pass */
	InlineType type; /* the column's, if it is compared inline */
	int column;      /* counted from 0 */
	int offset;      /* see Column */

	/* An integer passes if it is in this range, or else if it is outside. */
	uint64 low;
	uint64 width;
	bool is_outside;

	/* A parameter can be a subquery, so it is evaluated when a row first needs it. */
	bool is_loaded;
	bool is_plain; /* it is not NULL or toasted, and has no element that is NULL */
	InlineType argument_type;
	Expr *argument;
	ExprState *parameter; /* NULL for a constant */
	NullableDatum value;

	/* A plain array is read where it lies, so it costs no memory and a rescan no time. */
	const char *elements;
	int nelements;

	/* The operator, for all that is not compared inline. */
	FunctionCallInfo call;
	int column_argument; /* 0 or 1 */
	int16 element_length;
	bool element_by_value;
	char element_alignment;
} Condition;

typedef struct Filter
{
	int count;
	bool is_whole; /* the node's filter has no other conditions */
	int64 balance;
	ScanState *node;
	const int *columns_read; /* how many of a passing row's the server goes on to find */
	uint32 reach;            /* how far into a row the conditions have read */

	/* For begin_walk(). */
	Column *columns;
	int nfixed;
	uint16 *starts;

	Condition conditions[FLEXIBLE_ARRAY_MEMBER];
} Filter;

#pragma GCC visibility push(hidden)

/* conditions.c */
extern Filter *filter_build(ScanState *node, const int *columns_read);

/* filter.c */
extern void condition_set_integer(Condition *condition, int64 argument);
extern bool integer_is_listed(Filter *filter, const Condition *condition, int64 value);
extern bool filter_passes_from(Filter *filter, Condition *condition, HeapTupleHeader row);
extern void filter_forget_parameters(Filter *filter);

#ifdef BUFFERS_TESTING
extern int64 rows_filtered;
#endif

#pragma GCC visibility pop

/* The argument is plain. */
static pg_attribute_always_inline bool
integer_passes(Filter *filter, const Condition *condition, int64 value)
{
	return likely(!condition->is_array) ? ((uint64) value - condition->low <=
										   condition->width) != condition->is_outside
										: integer_is_listed(filter, condition, value);
}

/* Caller holds a pin on the row's page, and no lock. */
static pg_attribute_always_inline bool
filter_passes(Filter *filter, HeapTupleHeader row)
{
	Condition *condition = filter->conditions;

	do
	{
		const char *data = (const char *) row + row->t_hoff;

		if (unlikely(!condition->is_quick ||
					 !has_leading_columns(row, condition->column + 1)))
			return filter_passes_from(filter, condition, row);
		if (!integer_passes(filter, condition,
							integer_at(condition->type, data + condition->offset)))
			return false;
	} while (++condition < filter->conditions + filter->count);
	return true;
}

#endif
