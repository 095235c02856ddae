/*
 * conditions.c
 *		Turns scan keys into conditions, and loads their arguments at each start.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "btree/range.h"

/* They are only counted, and the server would take weeks over so many. */
#define MAX_COMBINATIONS (INT64CONST(1) << 40)

static Oid
argument_type(Relation index, const ScanKeyData *key)
{
	return OidIsValid(key->sk_subtype) ? key->sk_subtype
									   : index->rd_opcintype[key->sk_attno - 1];
}

static bool
is_array(const Condition *condition)
{
	return (condition->key->sk_flags & SK_SEARCHARRAY) != 0;
}

static void
set_bounds(Condition *condition, StrategyNumber strategy, bool descending)
{
	Bound below = strategy == BTGreaterStrategyNumber ? BOUND_EXCLUSIVE
				  : strategy >= BTEqualStrategyNumber ? BOUND_INCLUSIVE
													  : BOUND_OPEN;
	Bound above = strategy == BTLessStrategyNumber    ? BOUND_EXCLUSIVE
				  : strategy <= BTEqualStrategyNumber ? BOUND_INCLUSIVE
													  : BOUND_OPEN;

	condition->low = descending ? above : below;
	condition->high = descending ? below : above;
}

static void open_condition(Condition *condition, Relation index, const ScanKeyData *key);

static void
open_row(Condition *row, Relation index)
{
	const ScanKeyData *keys =
		(const ScanKeyData *) DatumGetPointer(row->key->sk_argument);

	row->nmembers = 1;
	while (!(keys[row->nmembers - 1].sk_flags & SK_ROW_END))
		row->nmembers++;
	row->members = palloc(sizeof(Condition) * (Size) row->nmembers);
	row->nleading = 0;
	for (int i = 0; i < row->nmembers; i++)
	{
		Condition *member = &row->members[i];

		open_condition(member, index, &keys[i]);
		if (row->nleading == i && member->column == row->column + i &&
			member->low == row->low)
			row->nleading++;
	}
}

static void
open_condition(Condition *condition, Relation index, const ScanKeyData *key)
{
	int column = key->sk_attno - 1;
	int16 options = index->rd_indoption[column];

	condition->key = key;
	condition->column = column;
	condition->nulls = options & INDOPTION_NULLS_FIRST ? SIDE_LOW : SIDE_HIGH;
	condition->steps = false;
	if (key->sk_flags & (SK_SEARCHNULL | SK_SEARCHNOTNULL))
	{
		condition->test = key->sk_flags & SK_SEARCHNULL ? TEST_IS_NULL : TEST_NOT_NULL;
		condition->low = condition->high =
			condition->test == TEST_IS_NULL ? BOUND_INCLUSIVE : BOUND_OPEN;
		return;
	}

	set_bounds(condition, key->sk_strategy, (options & INDOPTION_DESC) != 0);
	condition->test = key->sk_flags & SK_ROW_HEADER ? TEST_ROW : TEST_VALUE;
	if (condition->test == TEST_ROW)
		open_row(condition, index);
	else
		comparer_require(&condition->comparer, index, column, index->rd_opcintype[column],
						 argument_type(index, key), key->sk_collation);
}

/* The first equality on a condition's column, or NULL. */
static Condition *
equality_beside(const Range *range, const Condition *condition)
{
	for (int i = 0; i < range->nconditions; i++)
		if (range->conditions[i].column == condition->column &&
			is_equality(&range->conditions[i]))
			return &range->conditions[i];
	return NULL;
}

static Shape
choose_shape(const Range *range)
{
	int width = 0;

	if (range->index->rd_indoption[0] != 0)
		return SHAPE_ANY;
	for (int i = 0; i < range->nconditions && range->conditions[i].column == 0; i++)
	{
		const Condition *condition = &range->conditions[i];

		if (condition->test == TEST_NOT_NULL)
			continue;
		if (condition->test != TEST_VALUE || condition->comparer.kind != COMPARE_INTEGER)
			return SHAPE_ANY;
		width = condition->comparer.left_width;
	}
	return width == sizeof(int32)   ? SHAPE_INT4
		   : width == sizeof(int64) ? SHAPE_INT8
									: SHAPE_ANY;
}

/* The scan keys are in column order, and outlive the range. */
void
range_open(Range *range, Relation index, const ScanKeyData *keys, int nkeys)
{
	*range =
		(Range){.index = index,
				.conditions = palloc(sizeof(Condition) * (Size) nkeys),
				.nconditions = nkeys,
				.first_column_only = nkeys == 0 || keys[nkeys - 1].sk_attno == 1,
				.first_by_value = TupleDescAttr(RelationGetDescr(index), 0)->attbyval,
				.first_length = TupleDescAttr(RelationGetDescr(index), 0)->attlen,
				.series_is_ordered = true,
				.combinations = 1};
	for (int i = 0; i < nkeys; i++)
	{
		Condition *condition = &range->conditions[i];

		BUFFERS_ASSERT(i == 0 || keys[i - 1].sk_attno <= keys[i].sk_attno);
		open_condition(condition, index, &keys[i]);
		range->has_arrays |= is_array(condition);
		range->nequal += condition->column == range->nequal && is_equality(condition);
	}

	for (int i = 0; i < nkeys; i++)
	{
		Condition *condition = &range->conditions[i];
		const Condition *equality = equality_beside(range, condition);
		bool is_rival = equality != NULL && equality != condition;
		bool leading = condition->column < range->nequal;

		range->has_rivals |= is_rival;
		condition->steps = condition == equality && is_array(condition) &&
						   (leading || COMPAT_SEARCH_PER_COMBINATION);
		range->has_series |= condition->steps;
		range->series_is_ordered &= leading || !condition->steps;

		/* A series can skip ahead only if its equalities alone order its ranges. */
		condition->bounds = !(is_rival && range->has_arrays);
		condition->filters =
			!condition->bounds || condition->column > range->nequal ||
			condition->test == TEST_ROW ||
			(is_array(condition) && is_equality(condition) && !condition->steps);
		range->has_filters |= condition->filters;
	}
	range->is_lookup = nkeys == 1 && range->nequal == 1 && !range->has_arrays &&
					   range->conditions[0].test == TEST_VALUE;
	range->shape = choose_shape(range);
}

#define ST_SORT sort_elements
#define ST_ELEMENT_TYPE Element
#define ST_COMPARE_ARG_TYPE Comparer
#define ST_COMPARE(a, b, comparer) compare(comparer, (a)->value, (b)->value)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Lists an array's distinct values in the order of the index.  Nulls match nothing. */
static void
load_elements(Condition *condition, Relation index, int64 weight)
{
	ArrayType *array = DatumGetArrayTypeP(condition->key->sk_argument);
	Oid type = argument_type(index, condition->key);
	Element *elements;
	Comparer comparer;
	Datum *values;
	bool *nulls;
	int count;
	int kept = 0;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &values,
					  &nulls, &count);
	elements = palloc_extended(sizeof(Element) * (Size) count, MCXT_ALLOC_HUGE);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			elements[kept++].value = values[i];

	if (kept > 1)
	{
		comparer_require(&comparer, index, condition->column, type, type,
						 condition->key->sk_collation);
		sort_elements(elements, (size_t) kept, &comparer);
	}
	count = 0;
	for (int i = 0; i < kept; i++)
		if (i == 0 ||
			compare(&comparer, elements[count - 1].value, elements[i].value) != 0)
		{
			elements[count] =
				(Element){.value = elements[i].value, .position = count * weight};
			count++;
		}
	condition->elements = elements;
	condition->nelements = count;
}

/* False if an array is null or has no value. */
static bool
load_arrays(Range *range)
{
	int64 combinations = 1;

	range->combinations = range->fixed_position = 0;
	for (int i = range->nconditions - 1; i >= 0; i--)
	{
		Condition *condition = &range->conditions[i];

		if (!is_array(condition))
			continue;
		if (condition->key->sk_flags & SK_ISNULL)
			return false;
		load_elements(condition, range->index, combinations);
		if (condition->nelements == 0)
			return false;

		/* Of an inequality's elements, the one that lets most through stands for all. */
		condition->argument =
			condition
				->elements[condition->low == BOUND_OPEN ? condition->nelements - 1 : 0]
				.value;
		if (is_equality(condition))
		{
			condition->test = TEST_SET;
			combinations = Min(combinations, MAX_COMBINATIONS / condition->nelements) *
						   condition->nelements;
		}
	}
	range->combinations = combinations;
	return true;
}

/*
 * Keeps of an equality's values those that a rival on its column accepts; the rival then
 * has nothing left to say.  False if no value is left.
 */
static bool
settle_rival(Range *range, Condition *equality, Condition *rival)
{
	Relation index = range->index;
	Comparer comparer;
	int kept = 0;

	if (rival->test == TEST_ROW && COMPAT_SEARCHES_FOR_ANY_ROW)
		return true;
	if (equality->test == TEST_IS_NULL || rival->test == TEST_IS_NULL)
		return equality->test == rival->test;
	if (rival->test == TEST_ROW || rival->test == TEST_NOT_NULL ||
		!comparer_init(&comparer, index, rival->column,
					   argument_type(index, equality->key),
					   argument_type(index, rival->key), rival->key->sk_collation))
		return true;

	if (equality->test == TEST_VALUE)
		kept = condition_accepts(rival, &comparer, equality->argument,
								 &range->fixed_position);
	else
	{
		for (int i = 0; i < equality->nelements; i++)
			if (condition_accepts(rival, &comparer, equality->elements[i].value,
								  &equality->elements[i].position))
				equality->elements[kept++] = equality->elements[i];
		equality->nelements = kept;
	}
	rival->test = TEST_NONE;
	return kept > 0;
}

static bool
load_arguments(Range *range)
{
	bool possible = true;

	for (int i = 0; i < range->nconditions; i++)
	{
		Condition *condition = &range->conditions[i];
		const ScanKeyData *key = condition->key;

		if (condition->test == TEST_ROW)
			possible &= !(condition->members[0].key->sk_flags & SK_ISNULL) ||
						COMPAT_SEARCHES_FOR_ANY_ROW;
		else if (!(key->sk_flags & (SK_SEARCHNULL | SK_SEARCHNOTNULL)))
		{
			condition->test = TEST_VALUE;
			condition->argument = key->sk_argument;
			possible &= !(key->sk_flags & SK_ISNULL);
		}
	}
	if ((range->has_arrays && !load_arrays(range)) || !possible)
		return false;

	for (int i = 0; range->has_rivals && i < range->nconditions; i++)
	{
		Condition *condition = &range->conditions[i];
		Condition *equality = equality_beside(range, condition);

		if (equality != NULL && equality != condition &&
			!settle_rival(range, equality, condition))
			return false;
	}
	return true;
}

/* See range_load().  A series must then be rewound. */
bool
range_load_any(Range *range)
{
	MemoryContext caller = CurrentMemoryContext;
	bool possible;

	if (range->has_arrays || range->has_rivals)
	{
		if (range->array_memory != NULL)
			MemoryContextReset(range->array_memory);
		else
			range->array_memory =
				AllocSetContextCreate(GetMemoryChunkContext(range->conditions),
									  "buffers scan keys", ALLOCSET_DEFAULT_SIZES);
		MemoryContextSwitchTo(range->array_memory);
	}
	possible = load_arguments(range);
	MemoryContextSwitchTo(caller);
	if (possible && !range->has_series)
		range_settle(range);
	return possible;
}

/* Brings "low" and "high" up to date with the arguments. */
void
range_settle(Range *range)
{
	bool empty = false;

	if (range->shape == SHAPE_ANY)
		return;
	range->low = PG_INT64_MIN;
	range->high = PG_INT64_MAX;
	for (int i = 0; i < range->nconditions && range->conditions[i].column == 0; i++)
	{
		const Condition *condition = &range->conditions[i];
		int64 value;

		if (condition->test != TEST_VALUE)
			continue;
		value = integer_of(condition->argument, condition->comparer.right_width);
		empty |= (condition->low == BOUND_EXCLUSIVE && value == PG_INT64_MAX) ||
				 (condition->high == BOUND_EXCLUSIVE && value == PG_INT64_MIN);
		if (condition->low != BOUND_OPEN)
			range->low = Max(range->low, value + (condition->low == BOUND_EXCLUSIVE));
		if (condition->high != BOUND_OPEN)
			range->high = Min(range->high, value - (condition->high == BOUND_EXCLUSIVE));
	}
	if (empty)
	{
		range->low = PG_INT64_MAX;
		range->high = PG_INT64_MIN;
	}
}
