/*
 * series.c
 *		Steps through the ranges that a scan's arrays make.
 *
 * A condition that "steps" takes one of its elements at a time as its argument, like a
 * wheel of an odometer, with the last column's turning fastest.
 */
#include "postgres.h"

#include "btree/range.h"

static void
turn_to(Condition *condition, int element)
{
	condition->test = TEST_VALUE;
	condition->current = element;
	condition->argument = condition->elements[element].value;
}

/* Starts the wheels from this condition on afresh. */
static void
rewind_from(Range *range, int first, Side toward)
{
	for (int i = first; i < range->nconditions; i++)
	{
		Condition *condition = &range->conditions[i];

		if (condition->steps)
			turn_to(condition, toward == SIDE_HIGH ? 0 : condition->nelements - 1);
	}
	range_settle(range);
}

/* Turns the wheels before this condition by one.  False if they have run out. */
static bool
step_before(Range *range, int end, Side toward)
{
	for (int i = end - 1; i >= 0; i--)
	{
		Condition *condition = &range->conditions[i];

		if (condition->steps && condition->current + toward >= 0 &&
			condition->current + toward < condition->nelements)
		{
			turn_to(condition, condition->current + toward);
			rewind_from(range, i + 1, toward);
			return true;
		}
	}
	return false;
}

/* Goes to the first range, for a scan toward this side. */
void
series_rewind(Range *range, Side toward)
{
	rewind_from(range, 0, toward);
}

/* Goes to the next range.  False if there is none. */
bool
series_step(Range *range, Side toward)
{
	return step_before(range, range->nconditions, toward);
}

/*
 * Where a leading equality that does not step lies from a value: ahead of the scan if
 * positive, behind it if negative.
 */
static int
lead_of(Condition *equality, Side toward, Datum value, bool is_null)
{
	if (equality->test == TEST_IS_NULL)
		return is_null ? 0 : equality->nulls * toward;
	return -toward * (is_null ? equality->nulls
							  : compare(&equality->comparer, value, equality->argument));
}

/* Goes to the first range whose leading columns are not behind the tuple's. */
static bool
catch_up(Range *range, Side toward, IndexTuple tuple, int kept)
{
	int column = 0;

	for (int i = 0; i < range->nconditions && column < range->nequal; i++)
	{
		Condition *condition = &range->conditions[i];
		bool is_null;
		Datum value;
		int lead;

		if (condition->column != column || !is_equality(condition))
			continue;
		if (column >= kept)
		{
			rewind_from(range, i, toward);
			return true;
		}
		column++;
		value = index_getattr(tuple, column, RelationGetDescr(range->index), &is_null);
		if (condition->steps && !is_null)
		{
			bool equal;
			int element = condition_first_element(condition, value, toward, &equal);

			if (element < 0 || element == condition->nelements)
				return step_before(range, i, toward);
			turn_to(condition, element);
			lead = !equal;
		}
		else
		{
			rewind_from(range, i, toward);
			lead = lead_of(condition, toward, value, is_null);
		}

		if (lead < 0)
			return step_before(range, i, toward);
		if (lead > 0)
		{
			rewind_from(range, i + 1, toward);
			return true;
		}
	}
	range_settle(range);
	return true;
}

/*
 * For a series in index order, whose current range ends before this tuple: goes to the
 * first later range that does not.  False if there is none.
 */
bool
series_skip_to(Range *range, Side toward, IndexTuple tuple, int kept)
{
	BUFFERS_ASSERT(range->series_is_ordered);

	/* Mostly the next range will do.  Otherwise it ends before the tuple too. */
	if (!series_step(range, toward))
		return false;
	if (range_place_any(range, toward, tuple, kept) != PLACE_BEYOND)
		return true;
	return catch_up(range, toward, tuple, kept) &&
		   (range_place_any(range, toward, tuple, kept) != PLACE_BEYOND ||
			series_step(range, toward));
}

/* How many combinations of the arrays' elements come before the current one. */
int64
series_position(const Range *range)
{
	int64 position = range->fixed_position;

	for (int i = 0; i < range->nconditions; i++)
	{
		const Condition *condition = &range->conditions[i];

		if (condition->steps)
			position += condition->elements[condition->current].position;
	}
	return position;
}

void
series_mark(Range *range)
{
	for (int i = 0; i < range->nconditions; i++)
		if (range->conditions[i].steps)
			range->conditions[i].marked = range->conditions[i].current;
}

void
series_restore(Range *range)
{
	for (int i = 0; i < range->nconditions; i++)
		if (range->conditions[i].steps)
			turn_to(&range->conditions[i], range->conditions[i].marked);
	range_settle(range);
}
