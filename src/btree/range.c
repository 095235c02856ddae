/*
 * range.c
 *		Places index tuples against a scan's conditions.
 */
#include "postgres.h"

#include "btree/range.h"

/* A row comparison ran into the truncated part of a pivot. */
#define ROW_TRUNCATED 2

static pg_attribute_always_inline Datum
column_value(const Range *range, IndexTuple tuple, int column, bool *is_null)
{
	return index_getattr(tuple, column + 1, RelationGetDescr(range->index), is_null);
}

/*
 * against_end() for the side that a row comparison bounds.  A null among the first
 * members that differ fails the comparison, so wherever the index has such tuples, they
 * may be cut off.  A tuple that is not cut off is on the bound if its first member is.
 */
static int
row_against_end(const Range *range, const Condition *row, Side side, IndexTuple tuple,
				int kept)
{
	for (int i = 0; i < row->nleading; i++)
	{
		Condition *member = &row->members[i];
		bool is_null;
		Datum value;
		int order;

		if (member->column >= kept)
			return ROW_TRUNCATED;
		if (member->key->sk_flags & SK_ISNULL)
			return 1;
		value = column_value(range, tuple, member->column, &is_null);
		order = is_null ? member->nulls
						: compare(&member->comparer, value, member->key->sk_argument);
		if (order != 0)
			return order == side ? 1 : i == 0 ? -1 : 0;
	}
	if (row->nleading < row->nmembers)
		return row->members[row->nleading].key->sk_flags & SK_ISNULL ? 1 : 0;
	return bound_on(row, side) == BOUND_EXCLUSIVE;
}

/* 1 if the condition puts the tuple beyond this end, 0 if exactly on it, else -1. */
static pg_attribute_always_inline int
against_end(const Range *range, Condition *condition, Side side, IndexTuple tuple,
			int kept, Datum value, bool is_null)
{
	Bound bound = bound_on(condition, side);
	int order;

	if (unlikely(condition->test == TEST_IS_NULL))
		return is_null ? 0 : -condition->nulls * side;
	if (unlikely(is_null))
		return condition->nulls * side;
	if (bound == BOUND_OPEN)
		return -1;
	if (unlikely(condition->test != TEST_VALUE))
		return condition->test == TEST_ROW
				   ? row_against_end(range, condition, side, tuple, kept)
				   : -1;
	order = compare(&condition->comparer, value, condition->argument) * side;
	return order != 0 ? order : bound == BOUND_EXCLUSIVE;
}

/*
 * See range_place().  A column decides, unless the tuple is exactly on one of its bounds:
 * such tuples are the last at that end, and the next column orders them.
 */
Place
range_place_any(const Range *range, Side side, IndexTuple tuple, int kept)
{
	Condition *condition = range->conditions;
	const Condition *end = condition + range->nconditions;

	for (int column = 0;; column++)
	{
		bool has_conditions = condition < end && condition->column == column;
		Place undecided = PLACE_WITHIN;
		bool tied = false;
		bool is_null;
		Datum value;

		if (column >= kept)
			return has_conditions ? PLACE_TIED_SHORT : PLACE_TIED;
		if (!has_conditions)
			return PLACE_WITHIN;

		value = column_value(range, tuple, column, &is_null);
		for (; condition < end && condition->column == column; condition++)
		{
			int verdict = condition->bounds ? against_end(range, condition, side, tuple,
														  kept, value, is_null)
											: -1;

			if (verdict == 1)
				return PLACE_BEYOND;
			if (verdict == ROW_TRUNCATED)
				undecided = PLACE_TIED_SHORT;
			tied |= verdict == 0;
		}
		if (!tied || undecided != PLACE_WITHIN)
			return undecided;
	}
}

static bool
order_passes(const Condition *condition, int order)
{
	if (order == 0)
		return condition->low != BOUND_EXCLUSIVE && condition->high != BOUND_EXCLUSIVE;
	return bound_on(condition, order) == BOUND_OPEN;
}

/*
 * Going through an array toward one end: the first element that is not behind "value",
 * which "comparer" takes on its left.  -1 or the number of elements if all are.
 */
static int
search_elements(const Condition *condition, Comparer *comparer, Datum value, Side toward,
				bool *equal)
{
	int low = 0;
	int high = condition->nelements;

	while (low < high)
	{
		int middle = low + (high - low) / 2;
		int order = compare(comparer, value, condition->elements[middle].value);

		if (order == 0)
		{
			*equal = true;
			return middle;
		}
		if (order > 0)
			low = middle + 1;
		else
			high = middle;
	}
	*equal = false;
	return toward == SIDE_HIGH ? low : low - 1;
}

/* search_elements() for a value of the column. */
int
condition_first_element(Condition *condition, Datum value, Side toward, bool *equal)
{
	return search_elements(condition, &condition->comparer, value, toward, equal);
}

/*
 * Does a value that is not null pass a condition other than a row comparison?  "comparer"
 * takes it on the left, and the condition's type on the right.  If an element
 * matches, its position is added to "*position".
 */
bool
condition_accepts(const Condition *condition, Comparer *comparer, Datum value,
				  int64 *position)
{
	bool equal;
	int element;

	if (condition->test == TEST_VALUE)
		return order_passes(condition, compare(comparer, value, condition->argument));
	if (condition->test != TEST_SET)
		return condition->test != TEST_IS_NULL;
	element = search_elements(condition, comparer, value, SIDE_HIGH, &equal);
	if (equal)
		*position += condition->elements[element].position;
	return equal;
}

/* Each member has the row's operator, as its own column's order sees it. */
static bool
row_passes(const Range *range, const Condition *row, IndexTuple tuple)
{
	for (int i = 0;; i++)
	{
		Condition *member = &row->members[i];
		bool is_null;
		Datum value = column_value(range, tuple, member->column, &is_null);
		int order;

		if (is_null || (member->key->sk_flags & SK_ISNULL))
			return false;
		order = compare(&member->comparer, value, member->key->sk_argument);
		if (order != 0 || i == row->nmembers - 1)
			return order_passes(member, order);
	}
}

/* Does a leaf tuple within the range match? */
bool
range_filters_pass(const Range *range, IndexTuple tuple)
{
	int64 unused = 0;

	for (int i = 0; i < range->nconditions; i++)
	{
		Condition *condition = &range->conditions[i];
		bool is_null;
		Datum value;

		if (!condition->filters || condition->test == TEST_NONE)
			continue;
		if (condition->test == TEST_ROW)
		{
			if (!row_passes(range, condition, tuple))
				return false;
			continue;
		}
		value = column_value(range, tuple, condition->column, &is_null);
		if (is_null ? condition->test != TEST_IS_NULL
					: !condition_accepts(condition, &condition->comparer, value, &unused))
			return false;
	}
	return true;
}
