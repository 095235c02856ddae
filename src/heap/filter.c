/*
 * filter.c
 *		Tests any condition on any row; filter.h has the quick case.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "heap/filter.h"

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

/* Can the argument change from one scan of the node to the next? */
static bool
argument_varies(const Condition *condition)
{
	return condition->parameter != NULL &&
		   castNode(Param, condition->argument)->paramkind == PARAM_EXEC;
}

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
load_argument(Filter *filter, Condition *condition)
{
	MemoryContext caller = MemoryContextSwitchTo(
		argument_varies(condition) ? filter->scan_memory
								   : filter->node->ps.state->es_query_cxt);
	bool is_null;
	Datum value;

	if (condition->parameter != NULL)
		value =
			ExecEvalExpr(condition->parameter, filter->node->ps.ps_ExprContext, &is_null);
	else
	{
		value = castNode(Const, condition->argument)->constvalue;
		is_null = castNode(Const, condition->argument)->constisnull;
	}

	condition->nvalues = !is_null;
	condition->only_value = comparable_value(condition->argument_type, value);
	condition->values =
		condition->is_array && !is_null
			? array_values(value, condition->argument_type, &condition->nvalues)
			: &condition->only_value;
	condition_set_integer(condition, DatumGetInt64(condition->only_value));
	if (is_null)
	{
		condition->width = PG_UINT64_MAX;
		condition->is_outside = true;
	}
	condition->is_loaded = true;
	condition->is_quick = is_integer_type(condition->type) && condition->offset >= 0;
	MemoryContextSwitchTo(caller);
}

void
filter_forget_parameters(Filter *filter)
{
	if (filter->scan_memory == NULL)
		return;
	for (int i = 0; i < filter->count; i++)
		if (argument_varies(&filter->conditions[i]))
			filter->conditions[i].is_loaded = filter->conditions[i].is_quick = false;
	MemoryContextReset(filter->scan_memory);
}

/* Calls the operator, in the node's memory for one row, which holds nothing else now. */
static bool
operator_passes(const Filter *filter, const Condition *condition, Datum value)
{
	MemoryContext row_memory = filter->node->ps.ps_ExprContext->ecxt_per_tuple_memory;
	MemoryContext caller = MemoryContextSwitchTo(row_memory);
	FunctionCallInfo call = condition->call;
	bool passes = false;

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < condition->nvalues && !passes; i++)
	{
		call->args[condition->column_argument] = (NullableDatum){value, false};
		call->args[!condition->column_argument] =
			(NullableDatum){condition->values[i], false};
		call->isnull = false;
		passes = DatumGetBool(FunctionCallInvoke(call)) && !call->isnull;
	}
	MemoryContextSwitchTo(caller);
	if (!row_memory->isReset)
		MemoryContextReset(row_memory);
	return passes;
}

static pg_attribute_always_inline bool
texts_are_equal(const char *left, const char *right)
{
	Size length = VARSIZE_ANY_EXHDR(left);

	return length == VARSIZE_ANY_EXHDR(right) &&
		   memcmp(VARDATA_ANY(left), VARDATA_ANY(right), length) == 0;
}

/*
 * Text that is compressed or out of line is left to the operator, which may not need it.
 */
static pg_attribute_always_inline bool
bytes_pass(const Filter *filter, const Condition *condition, Datum value)
{
	bool is_text = condition->type == INLINE_TEXT;

	/* If the node is to test the row again, the value would be detoasted twice. */
	if (is_text && unlikely(!varlena_is_plain(DatumGetPointer(value))))
		return !filter->is_whole || operator_passes(filter, condition, value);
	for (int i = 0; i < condition->nvalues; i++)
	{
		Datum other = condition->values[i];

		if (is_text && unlikely(!varlena_is_plain(DatumGetPointer(other))))
			return !filter->is_whole || operator_passes(filter, condition, value);
		if (is_text && condition->accepts == ACCEPTS_EQUAL
				? texts_are_equal(DatumGetPointer(value), DatumGetPointer(other))
				: (condition->accepts >>
				   (compare_as_bytes(condition->type, value, other) + 1)) &
					  1)
			return true;
	}
	return false;
}

bool
condition_passes(Filter *filter, Condition *condition, HeapTupleHeader row)
{
	const Column *column = &filter->columns[condition->column];
	bool is_null;
	Datum value;

	if (unlikely(!condition->is_loaded))
		load_argument(filter, condition);

	if (likely(condition->column < HeapTupleHeaderGetNatts(row)))
	{
		const char *place =
			find_column(row, filter->columns, condition->nfixed, condition->column);

		if (place == NULL)
			return condition->passes_null;
		if (unlikely(place > (const char *) row + filter->reach))
			filter->reach = (uint32) (place - (const char *) row);
		if (is_integer_type(condition->type))
			return integer_passes(condition, integer_at(condition->type, place));
		value = fetch_att(place, column->by_value, column->length);
	}
	else
	{
		/* The row is older than the column. */
		value = getmissingattr(filter->node->ss_ScanTupleSlot->tts_tupleDescriptor,
							   condition->column + 1, &is_null);
		if (is_null)
			return condition->passes_null;
	}

	if (is_integer_type(condition->type))
		return integer_passes(condition,
							  DatumGetInt64(comparable_value(condition->type, value)));
	if (condition->type != INLINE_NONE)
		return bytes_pass(filter, condition, value);
	return condition->call != NULL ? operator_passes(filter, condition, value)
								   : condition->accepts != 0;
}
