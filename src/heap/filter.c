/*
 * filter.c
 *		Tests any condition on any row; filter.h has the quick case.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/arrayaccess.h"
#include "utils/uuid.h"

#include "heap/filter.h"

/*
 * One unit of a filter's balance is the search of so many integers, or what the server
 * gains on us in calling an operator for so many elements.
 */
#define ELEMENTS_PER_UNIT 4

typedef enum Outcome
{
	FAILS,
	PASSES,
	NEEDS_OPERATOR,
} Outcome;

#ifdef BUFFERS_TESTING

int64 rows_filtered;

PG_FUNCTION_INFO_V1(buffers_test_filtered);

/* buffers_test_filtered(): how many rows this backend has rejected on their pages. */
Datum
buffers_test_filtered(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(rows_filtered);
}

#endif

/*
 * Sets the range of the integers that compare with "argument" as the condition accepts.
 */
void
condition_set_integer(Condition *condition, int64 argument)
{
	uint8 orders = condition->accepts;
	int64 low = argument;
	int64 high = argument;

	/* What does not include the argument is the outside of something that does. */
	condition->is_outside = !(orders & ACCEPTS_EQUAL);
	if (condition->is_outside)
		orders = ~orders;
	if (orders & ACCEPTS_LESS)
		low = PG_INT64_MIN;
	if (orders & ACCEPTS_GREATER)
		high = PG_INT64_MAX;
	condition->low = (uint64) low;
	condition->width = (uint64) high - (uint64) low;
}

static pg_noinline void
load_argument(const Filter *filter, Condition *condition)
{
	const PlanState *node = &filter->node->ps;
	NullableDatum *value = &condition->value;

	if (condition->parameter != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);

		value->value =
			ExecEvalExpr(condition->parameter, node->ps_ExprContext, &value->isnull);
		MemoryContextSwitchTo(caller);
	}
	else
		*value = (NullableDatum){castNode(Const, condition->argument)->constvalue,
								 castNode(Const, condition->argument)->constisnull};

	if (value->isnull)
		condition->is_plain = false;
	else if (condition->is_array)
	{
		void *pointer = DatumGetPointer(value->value);
		ArrayType *array = pointer;

		condition->is_plain = !VARATT_IS_EXTENDED(array) && !ARR_HASNULL(array);
		if (condition->is_plain)
		{
			condition->elements = ARR_DATA_PTR(array);
			condition->nelements = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
		}
	}
	else
	{
		condition->is_plain = condition->type != INLINE_TEXT ||
							  varlena_is_plain(DatumGetPointer(value->value));
		condition_set_integer(condition, DatumGetInt64(comparable_value(
											 condition->argument_type, value->value)));
	}
	condition->is_loaded = true;
	condition->is_integer = condition->is_plain && is_integer_type(condition->type);
	condition->is_quick = condition->is_integer && condition->offset >= 0;
}

/* Call this when the node's parameters may have changed. */
void
filter_forget_parameters(Filter *filter)
{
	for (int i = 0; i < filter->count; i++)
	{
		Condition *condition = &filter->conditions[i];

		if (condition->parameter != NULL &&
			castNode(Param, condition->argument)->paramkind == PARAM_EXEC)
			condition->is_loaded = condition->is_integer = condition->is_quick = false;
	}
}

static pg_attribute_always_inline bool
call_operator(const Condition *condition, Datum value, Datum argument)
{
	FunctionCallInfo call = condition->call;

	call->args[condition->column_argument] = (NullableDatum){value, false};
	call->args[!condition->column_argument] = (NullableDatum){argument, false};
	call->isnull = false;
	return DatumGetBool(FunctionCallInvoke(call)) && !call->isnull;
}

static pg_noinline bool
call_for_elements(Filter *filter, const Condition *condition, Datum value)
{
	AnyArrayType *array = DatumGetAnyArrayP(condition->value.value);
	int count = ArrayGetNItems(AARR_NDIM(array), AARR_DIMS(array));
	array_iter elements;

	filter->balance -= count / ELEMENTS_PER_UNIT;
	array_iter_setup(&elements, array);
	for (int i = 0; i < count; i++)
	{
		bool is_null;
		Datum element =
			array_iter_next(&elements, &is_null, i, condition->element_length,
							condition->element_by_value, condition->element_alignment);

		CHECK_FOR_INTERRUPTS();
		if (!is_null && call_operator(condition, value, element))
			return true;
	}
	return false;
}

/* Calls the operator, in the node's memory for one row, which holds nothing else now. */
static pg_attribute_always_inline bool
operator_passes(Filter *filter, const Condition *condition, Datum value)
{
	MemoryContext row_memory = filter->node->ps.ps_ExprContext->ecxt_per_tuple_memory;
	MemoryContext caller = MemoryContextSwitchTo(row_memory);
	bool passes;

	/* The server's interpreter makes the call in fewer steps. */
	filter->balance--;
	CHECK_FOR_INTERRUPTS();
	passes = condition->is_array
				 ? call_for_elements(filter, condition, value)
				 : call_operator(condition, value, condition->value.value);
	MemoryContextSwitchTo(caller);
	if (!row_memory->isReset)
		MemoryContextReset(row_memory);
	return passes;
}

/* Books the search of a list, which the node repeats if it is to test the row again. */
static pg_attribute_always_inline bool
note_search(Filter *filter, bool found, int work)
{
	filter->balance += found && !filter->is_whole ? -work : work;
	return found;
}

/* Returns the place of the first element that lets the value pass, or their number. */
static pg_attribute_always_inline int
search_integers(const Condition *condition, InlineType type, int length, uint8 accepts,
				int64 value)
{
	int i = 0;

	for (; i < condition->nelements; i++)
	{
		int64 other = integer_at(type, condition->elements + (ptrdiff_t) i * length);

		if (accepts == ACCEPTS_EQUAL
				? value == other
				: (accepts >> ((value >= other) + (value > other))) & 1)
			break;
	}
	return i;
}

bool
integer_is_listed(Filter *filter, const Condition *condition, int64 value)
{
	InlineType type = condition->argument_type;
	int place;

	CHECK_FOR_INTERRUPTS();
	if (condition->accepts == ACCEPTS_EQUAL && type == INLINE_INT4)
		place =
			search_integers(condition, INLINE_INT4, sizeof(int32), ACCEPTS_EQUAL, value);
	else if (condition->accepts == ACCEPTS_EQUAL && type == INLINE_INT8)
		place =
			search_integers(condition, INLINE_INT8, sizeof(int64), ACCEPTS_EQUAL, value);
	else
		place = search_integers(condition, type, condition->element_length,
								condition->accepts, value);
	return note_search(filter, place < condition->nelements, place / ELEMENTS_PER_UNIT);
}

/* Compares two UUIDs, or two texts that are plain. */
static pg_attribute_always_inline bool
bytes_pass(const Condition *condition, const char *value, const char *other)
{
	if (condition->type == INLINE_TEXT &&
		(condition->accepts == ACCEPTS_EQUAL || condition->accepts == ACCEPTS_UNEQUAL))
	{
		Size length = VARSIZE_ANY_EXHDR(value);

		return (length == VARSIZE_ANY_EXHDR(other) &&
				memcmp(VARDATA_ANY(value), VARDATA_ANY(other), length) == 0) ==
			   (condition->accepts == ACCEPTS_EQUAL);
	}
	return (condition->accepts >>
			(compare_as_bytes(condition->type, PointerGetDatum(value),
							  PointerGetDatum(other)) +
			 1)) &
		   1;
}

static pg_noinline Outcome
search_bytes(Filter *filter, const Condition *condition, const char *value)
{
	const char *element = condition->elements;
	bool is_text = condition->type == INLINE_TEXT;
	int i = 0;

	for (; i < condition->nelements; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_text && unlikely(VARATT_IS_EXTENDED(element)))
			return NEEDS_OPERATOR;
		if (bytes_pass(condition, value, element))
			break;
		element += is_text ? INTALIGN(VARSIZE(element)) : UUID_LEN;
	}
	return note_search(filter, i < condition->nelements, i) ? PASSES : FAILS;
}

/* Tests a value that is not NULL.  An operator may not need all of a toasted one. */
static pg_attribute_always_inline Outcome
test_inline(Filter *filter, const Condition *condition, Datum value)
{
	const char *bytes = DatumGetPointer(value);

	if (unlikely(!condition->is_plain))
		return condition->value.isnull ? FAILS : NEEDS_OPERATOR;
	if (is_integer_type(condition->type))
		return integer_passes(filter, condition,
							  DatumGetInt64(comparable_value(condition->type, value)))
				   ? PASSES
				   : FAILS;
	if (condition->type == INLINE_NONE && condition->call == NULL)
		return condition->accepts != 0 ? PASSES : FAILS;
	if (condition->type == INLINE_NONE ||
		(condition->type == INLINE_TEXT && unlikely(!varlena_is_plain(bytes))))
		return NEEDS_OPERATOR;
	if (condition->is_array)
		return search_bytes(filter, condition, bytes);
	return bytes_pass(condition, bytes, DatumGetPointer(condition->value.value)) ? PASSES
																				 : FAILS;
}

/* Returns a column that was added after the row was written. */
static pg_noinline NullableDatum
missing_value(const Filter *filter, int column)
{
	NullableDatum missing;

	missing.value = getmissingattr(filter->node->ss_ScanTupleSlot->tts_tupleDescriptor,
								   column + 1, &missing.isnull);
	return missing;
}

static pg_attribute_always_inline NullableDatum
column_value(const Filter *filter, HeapTupleHeader row, RowWalk *walk, int wanted)
{
	const Column *column = &filter->columns[wanted];
	const char *place;

	if (unlikely(wanted >= HeapTupleHeaderGetNatts(row)))
		return missing_value(filter, wanted);
	if ((place = find_column(walk, filter->columns, wanted)) == NULL)
		return (NullableDatum){.isnull = true};
	return (NullableDatum){fetch_att(place, column->by_value, column->length), false};
}

/* Returns NEEDS_OPERATOR only if the node is to test the row again. */
static pg_attribute_always_inline Outcome
test_condition(Filter *filter, Condition *condition, HeapTupleHeader row, RowWalk *walk)
{
	NullableDatum value;
	Outcome outcome;

	if (condition->is_integer && likely(condition->column < HeapTupleHeaderGetNatts(row)))
	{
		const char *place = find_column(walk, filter->columns, condition->column);

		return (place != NULL ? integer_passes(filter, condition,
											   integer_at(condition->type, place))
							  : condition->passes_null)
				   ? PASSES
				   : FAILS;
	}

	if (unlikely(!condition->is_loaded))
		load_argument(filter, condition);
	value = column_value(filter, row, walk, condition->column);
	if (value.isnull)
		return condition->passes_null ? PASSES : FAILS;
	outcome = test_inline(filter, condition, value.value);
	if (outcome != NEEDS_OPERATOR || !filter->is_whole)
		return outcome;
	return operator_passes(filter, condition, value.value) ? PASSES : FAILS;
}

/*
 * filter_passes(), for a row that has passed the conditions before this one.  If the node
 * is to test it again, it passes at the first value that both would have to detoast.
 */
bool
filter_passes_from(Filter *filter, Condition *condition, HeapTupleHeader row)
{
	RowWalk walk = begin_walk(row, filter->columns, filter->nfixed, filter->starts);
	const Condition *end = filter->conditions + filter->count;
	Outcome outcome;
	int walked;

	do
		outcome = test_condition(filter, condition, row, &walk);
	while (outcome == PASSES && ++condition < end);
	filter->reach = Max(filter->reach, (uint32) row->t_hoff + walk.starts[walk.reached]);

	/* Our walk spares the server's, but is wasted as far as the server repeats it. */
	walked = walk.reached - walk.nfixed;
	if (outcome == FAILS)
		filter->balance += walked;
	else if (filter->is_whole)
		filter->balance += PASSING_SAVES + walked -
						   2 * Min(walked, Max(*filter->columns_read - walk.nfixed, 0));
	else
		filter->balance -= walked + filter->count + REJECTION_SAVES;
	return outcome != FAILS;
}
