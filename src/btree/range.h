/*
 * range.h
 *		A scan's conditions, as a range of the index with further filters.
 *
 * Conditions are not weighed against each other.  A tuple lies beyond an end of the range
 * if any condition puts it there, which needs no care for bounds that are redundant,
 * contradictory or of different types.  "Low" and "high" are in the order of the index.
 */
#ifndef BUFFERS_BTREE_RANGE_H
#define BUFFERS_BTREE_RANGE_H

#include "btree/compare.h"
#include "compat/scan.h"
#include "page/page.h"

typedef enum Side
{
	SIDE_LOW = -1,
	SIDE_HIGH = 1,
} Side;

typedef enum Test
{
	TEST_VALUE, /* against "argument" */
	TEST_IS_NULL,
	TEST_NOT_NULL,
	TEST_ROW,  /* against "members" */
	TEST_SET,  /* equal to any of "elements" */
	TEST_NONE, /* another condition implies it */
} Test;

typedef enum Bound
{
	BOUND_OPEN,
	BOUND_INCLUSIVE,
	BOUND_EXCLUSIVE,
} Bound;

typedef struct Element
{
	Datum value;
	int64 position; /* what it adds to series_position() */
} Element;

typedef struct Condition
{
	const ScanKeyData *key;
	Datum argument;
	Test test;
	Bound low;
	Bound high;
	int column;        /* from 0 */
	Side nulls;        /* where the column has them */
	bool bounds;       /* it has a say in where the range ends */
	bool filters;      /* tuples within the range can fail it */
	Comparer comparer; /* the column's type with the argument's */

	/* TEST_ROW.  The first "nleading" members follow the order of the index. */
	struct Condition *members;
	int nmembers;
	int nleading;

	/* An array's distinct values, in the order of the index. */
	Element *elements;
	int nelements;

	/* If the scan steps through them, see series.c. */
	bool steps;
	int current;
	int marked;
} Condition;

/* Ranges that get a search of their own, compiled for them. */
typedef enum Shape
{
	SHAPE_INT4, /* the first column ascends, has this width, and is bounded by integers */
	SHAPE_INT8,
	SHAPE_ANY,
} Shape;

typedef struct Range
{
	Shape shape;
	bool first_column_only; /* has conditions */
	bool is_lookup;         /* one equality with one value, and nothing else */
	bool first_by_value;    /* how the first column is stored */
	int16 first_length;
	bool has_filters;
	bool has_arrays;
	bool has_rivals; /* a column has an equality and another condition */

	/* Unless SHAPE_ANY: the least and the greatest first column that can match. */
	int64 low;
	int64 high;

	Relation index;
	Condition *conditions; /* in column order */
	int nconditions;
	int nequal; /* leading columns that have an equality */

	/* The series of ranges that arrays make; see series.c. */
	bool has_series;
	bool series_is_ordered; /* its ranges follow each other in the index */
	int64 combinations;
	int64 fixed_position; /* what arrays add that are tied to a single value */
	MemoryContext array_memory;
} Range;

/*
 * Where a tuple lies from one end of the range.  What was truncated from a pivot, its
 * heap TID included, is lower than anything: a pivot that ties until then is beyond the
 * low end and within the high one.
 */
typedef enum Place
{
	PLACE_WITHIN,
	PLACE_TIED,       /* a pivot that ends where the conditions do */
	PLACE_TIED_SHORT, /* one that ends before */
	PLACE_BEYOND,
} Place;

/* For a tuple that is no pivot, or has a heap TID. */
#define ALL_COLUMNS (INDEX_MAX_KEYS + 1)

#pragma GCC visibility push(hidden)

/* conditions.c */
extern void range_open(Range *range, Relation index, const ScanKeyData *keys, int nkeys);
extern bool range_load_any(Range *range);
extern void range_settle(Range *range);

/* range.c */
extern Place range_place_any(const Range *range, Side side, IndexTuple tuple, int kept);
extern bool range_filters_pass(const Range *range, IndexTuple tuple);
extern bool condition_accepts(const Condition *condition, Comparer *comparer, Datum value,
							  int64 *position);
extern int condition_first_element(Condition *condition, Datum value, Side toward,
								   bool *equal);

/* series.c */
extern void series_rewind(Range *range, Side toward);
extern bool series_step(Range *range, Side toward);
extern bool series_skip_to(Range *range, Side toward, IndexTuple tuple, int kept);
extern int64 series_position(const Range *range);
extern void series_mark(Range *range);
extern void series_restore(Range *range);

#pragma GCC visibility pop

static pg_attribute_always_inline Bound
bound_on(const Condition *condition, Side side)
{
	return side == SIDE_LOW ? condition->low : condition->high;
}

static inline bool
is_equality(const Condition *condition)
{
	return condition->low == BOUND_INCLUSIVE && condition->high == BOUND_INCLUSIVE;
}

/* Takes the scan keys' current arguments.  False if nothing can match them. */
static pg_attribute_always_inline bool
range_load(Range *range, Shape shape)
{
	Condition *only = range->conditions;

	if (!range->is_lookup)
		return range_load_any(range);
	if (unlikely(only->key->sk_flags & SK_ISNULL))
		return false;
	only->argument = only->key->sk_argument;
	if (shape != SHAPE_ANY)
		range->low = range->high = integer_of(only->argument, only->comparer.right_width);
	return true;
}

/* The first column of a tuple that has no nulls, unless the shape is SHAPE_ANY. */
static pg_attribute_always_inline int64
first_integer(IndexTuple tuple, Shape shape)
{
	return guide_read_integer(tuple + 1,
							  shape == SHAPE_INT4 ? sizeof(int32) : sizeof(int64));
}

static pg_attribute_always_inline int
columns_kept(const Range *range, IndexTuple pivot)
{
	return BTreeTupleGetHeapTID(pivot) != NULL
			   ? ALL_COLUMNS
			   : (int) BTreeTupleGetNAtts(pivot, range->index);
}

static pg_attribute_always_inline Place
range_place(const Range *range, Shape shape, Side side, IndexTuple tuple, bool is_pivot)
{
	if (shape != SHAPE_ANY && likely(!IndexTupleHasNulls(tuple)))
	{
		int64 value = first_integer(tuple, shape);
		int64 end = side == SIDE_LOW ? range->low : range->high;

		if (value != end || (!is_pivot && range->first_column_only))
			return (side == SIDE_LOW ? value < end : value > end) ? PLACE_BEYOND
																  : PLACE_WITHIN;
		if (range->first_column_only)
			return columns_kept(range, tuple) == 1 ? PLACE_TIED : PLACE_WITHIN;
	}
	else if (shape == SHAPE_ANY && range->is_lookup && likely(!IndexTupleHasNulls(tuple)))
	{
		Datum value = fetch_att(tuple + 1, range->first_by_value, range->first_length);
		int order =
			compare(&range->conditions->comparer, value, range->conditions->argument);

		if (order != 0 || !is_pivot)
			return order == side ? PLACE_BEYOND : PLACE_WITHIN;
	}
	return range_place_any(range, side, tuple,
						   is_pivot ? columns_kept(range, tuple) : ALL_COLUMNS);
}

/* Does a tuple come before this end of the range, in the order of the index? */
static pg_attribute_always_inline bool
range_end_follows(const Range *range, Shape shape, Side side, IndexTuple tuple,
				  bool is_pivot)
{
	Place place = range_place(range, shape, side, tuple, is_pivot);

	return side == SIDE_LOW ? place != PLACE_WITHIN : place != PLACE_BEYOND;
}

#endif
