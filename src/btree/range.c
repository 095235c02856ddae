/*
 * range.c
 *		Turns scan keys into the two cuts that bound their matches.
 *
 * range_init() looks at the keys' operators once.  range_first() reads their arguments,
 * which can differ from one scan to the next.
 */
#include "postgres.h"

#include "access/transam.h"
#include "utils/memutils.h"

#include "btree/range.h"
#include "compat/scan.h"

/*
 * Returns how to compare the argument of a key, or INLINE_NONE.  Only a built-in operator
 * family is known to order its types as we do.
 */
static InlineType
argument_type(Relation index, const ScanKeyData *key)
{
	int column = key->sk_attno - 1;
	Oid stored = index->rd_opcintype[column];
	Oid given = OidIsValid(key->sk_subtype) ? key->sk_subtype : stored;

	if (index->rd_opfamily[column] >= FirstGenbkiObjectId ||
		!inline_types_compare(stored, given))
		return INLINE_NONE;
	if (inline_type_of(stored) == INLINE_TEXT &&
		!(OidIsValid(index->rd_indcollation[column]) &&
		  compat_collation_is_c(index->rd_indcollation[column])))
		return INLINE_NONE;
	return inline_type_of(given);
}

static bool
is_descending(const Range *range, int column)
{
	return (range->index->rd_indoption[column] & INDOPTION_DESC) != 0;
}

/* Gives one more key its place in the range.  False if it has none. */
static bool
add_key(Range *range, const ScanKeyData *key)
{
	int column = key->sk_attno - 1;
	bool is_array = (key->sk_flags & SK_SEARCHARRAY) != 0;
	RangeKey entry = {.key = key};
	RangeKey *bound;

	if (column != range->nequal || column == RANGE_MAX_COLUMNS ||
		(key->sk_flags & (SK_ROW_HEADER | SK_SEARCHNULL)))
		return false;
	entry.type = argument_type(range->index, key);
	if (entry.type == INLINE_NONE)
		return false;
	range->column_types[column] = inline_type_of(range->index->rd_opcintype[column]);

	if (key->sk_strategy == BTEqualStrategyNumber)
	{
		if (range->excludes_nulls || (is_array && range->array_column >= 0))
			return false;
		if (is_array)
			range->array_column = column;
		range->equal[range->nequal++] = entry;
		return true;
	}

	range->excludes_nulls = true;
	if (key->sk_flags & SK_SEARCHNOTNULL)
		return true;
	bound = (key->sk_strategy > BTEqualStrategyNumber) != is_descending(range, column)
				? &range->low_bound
				: &range->high_bound;
	if (is_array || bound->key != NULL)
		return false;
	*bound = entry;
	return true;
}

/* Sets all of a cut that does not depend on the arguments. */
static void
init_cut(const Range *range, Cut *cut, const ScanKeyData *bound, bool is_low)
{
	bool inclusive = true;

	cut->is_low = is_low;
	cut->ncolumns = range->nequal;
	cut->ends_in_null = false;
	if (bound != NULL)
	{
		cut->ncolumns++;
		inclusive = bound->sk_strategy == BTLessEqualStrategyNumber ||
					bound->sk_strategy == BTGreaterEqualStrategyNumber;
	}
	else if (range->excludes_nulls &&
			 is_low == ((range->index->rd_indoption[range->nequal] &
						 INDOPTION_NULLS_FIRST) != 0))
	{
		/* This end is open, but must stop short of the nulls that lie there. */
		cut->ncolumns++;
		cut->ends_in_null = true;
		inclusive = false;
	}
	cut->after_equal = is_low != inclusive;

	cut->first_type = INLINE_NONE;
	if (cut->ncolumns > cut->ends_in_null && !is_descending(range, 0) &&
		(is_integer_type(range->column_types[0]) ||
		 range->column_types[0] == INLINE_UUID))
		cut->first_type = range->column_types[0];
}

/*
 * Returns false if the keys do not make a range.  They are in the order of the columns.
 */
bool
range_init(Range *range, Relation index, const ScanKeyData *keys, int nkeys)
{
	range->index = index;
	range->nequal = range->nelements = range->elements_used = 0;
	range->low_bound.key = range->high_bound.key = NULL;
	range->excludes_nulls = false;
	range->array_column = -1;
	range->array_memory = NULL;
	for (int i = 0; i < nkeys; i++)
		if (!add_key(range, &keys[i]))
			return false;

	init_cut(range, &range->low, range->low_bound.key, true);
	init_cut(range, &range->high, range->high_bound.key, false);
	if (range->array_column >= 0)
		range->array_memory = AllocSetContextCreate(
			CurrentMemoryContext, "buffers array keys", ALLOCSET_SMALL_SIZES);
	return true;
}

static pg_attribute_always_inline void
set_value(Cut *cut, int column, InlineType type, Datum value)
{
	cut->values[column] = value;
	if (column == 0)
		cut->first = type == INLINE_UUID ? uuid_prefix_at(DatumGetPointer(value))
										 : DatumGetInt64(value);
}

/* Puts a key's argument in a cut.  False if it is null, and so matches nothing. */
static pg_attribute_always_inline bool
load_argument(Cut *cut, int column, RangeKey from)
{
	if (from.key == NULL)
		return true;
	if (from.key->sk_flags & SK_ISNULL)
		return false;
	if (!(from.key->sk_flags & SK_SEARCHARRAY))
		set_value(cut, column, from.type,
				  comparable_value(from.type, from.key->sk_argument));
	return true;
}

/* Begins with the keys' present arguments.  False if nothing can match them. */
bool
range_first(Range *range)
{
	MemoryContext caller;
	RangeKey array;

	for (int column = 0; column < range->nequal; column++)
		if (!load_argument(&range->low, column, range->equal[column]) ||
			!load_argument(&range->high, column, range->equal[column]))
			return false;
	if (!load_argument(&range->low, range->nequal, range->low_bound) ||
		!load_argument(&range->high, range->nequal, range->high_bound))
		return false;
	if (likely(range->array_column < 0))
		return true;

	array = range->equal[range->array_column];
	MemoryContextReset(range->array_memory);
	caller = MemoryContextSwitchTo(range->array_memory);
	range->elements =
		sorted_array_values(array.key->sk_argument, array.type, &range->nelements);
	MemoryContextSwitchTo(caller);
	range->elements_used = 0;
	return range_next(range);
}

/*
 * Moves to the array's next element in the order of the index.  False if there is none.
 */
bool
range_next(Range *range)
{
	int element = range->elements_used;
	InlineType type;

	if (element == range->nelements)
		return false;
	range->elements_used++;
	if (is_descending(range, range->array_column))
		element = range->nelements - 1 - element;
	type = range->equal[range->array_column].type;
	set_value(&range->low, range->array_column, type, range->elements[element]);
	set_value(&range->high, range->array_column, type, range->elements[element]);
	return true;
}

/* Returns the array, on the element that range_next() has moved to. */
BtreeList
range_list(const Range *range)
{
	return is_descending(range, range->array_column)
			   ? (BtreeList){range->elements, range->nelements,
							 range->nelements - range->elements_used, -1}
			   : (BtreeList){range->elements, range->nelements, range->elements_used - 1,
							 1};
}
