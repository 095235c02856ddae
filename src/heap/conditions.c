/*
 * conditions.c
 *		Makes a Filter of the leading conditions of a scan node's filter.
 *
 * It stops at the first that it cannot take, because row security and users' own guards
 * rely on the order.  If conditions remain, the node tests the whole filter on each row
 * that passes ours.  Ours are then only the inline ones, which can be tested twice
 * unnoticed.
 *
 * This runs in mid-scan.  By then an open cursor's function may have been replaced or
 * dropped, while the node goes on with the one that it began with.  So only operators
 * whose function is compiled into the server are taken.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgrtab.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/scan.h"
#include "heap/filter.h"

#define ACCEPTS_ALL (ACCEPTS_UNEQUAL | ACCEPTS_EQUAL)

/* The server's hash table is faster than a search, except of so few integers. */
#define MAX_HASHED_ELEMENTS 16

/* Code that JIT has optimized tests more conditions than this faster than we do. */
#define MAX_COMPILED_CONDITIONS 3

static Expr *
without_relabeling(Expr *expression)
{
	while (IsA(expression, RelabelType))
		expression = castNode(RelabelType, expression)->arg;
	return expression;
}

/* If the expression is an ordinary column, makes it the condition's. */
static bool
take_column(Condition *condition, Expr *expression)
{
	expression = without_relabeling(expression);
	if (!IsA(expression, Var) || castNode(Var, expression)->varattno <= 0)
		return false;
	condition->column = castNode(Var, expression)->varattno - 1;
	return true;
}

/* Returns the orders for which a built-in operator of an inline type is true, or 0. */
static uint8
orders_accepted_by(Oid operator_id)
{
	static const char *const names[ACCEPTS_ALL] = {
		[ACCEPTS_LESS] = "<",    [ACCEPTS_LESS | ACCEPTS_EQUAL] = "<=",
		[ACCEPTS_EQUAL] = "=",   [ACCEPTS_GREATER | ACCEPTS_EQUAL] = ">=",
		[ACCEPTS_GREATER] = ">", [ACCEPTS_UNEQUAL] = "<>"};
	const char *name = operator_id < FirstGenbkiObjectId ? get_opname(operator_id) : NULL;

	for (uint8 accepts = 1; name != NULL && accepts < ACCEPTS_ALL; accepts++)
		if (strcmp(name, names[accepts]) == 0)
			return accepts;
	return 0;
}

/* Does the collation compare text as bytes, as far as these orders tell? */
static bool
collation_compares_bytes(Oid collation, uint8 accepts)
{
	/* Nothing keeps the collation of an open cursor from being dropped. */
	if (!SearchSysCacheExists1(COLLOID, ObjectIdGetDatum(collation)))
		return false;
	return accepts == ACCEPTS_EQUAL || accepts == ACCEPTS_UNEQUAL
			   ? get_collation_isdeterministic(collation)
			   : compat_collation_is_c(collation);
}

/* Sets up the call of an operator.  False unless its function is built in and strict. */
static bool
prepare_call(Condition *condition, Expr *clause, Oid function_id, Oid collation)
{
	FmgrInfo *function;

	if (function_id > fmgr_last_builtin_oid ||
		fmgr_builtin_oid_index[function_id] == InvalidOidBuiltinMapping)
		return false;
	function = palloc(sizeof(FmgrInfo));
	fmgr_info(function_id, function);
	fmgr_info_set_expr((Node *) clause, function);
	condition->call = palloc(SizeForFunctionCallInfo(2));
	InitFunctionCallInfoData(*condition->call, function, 2, collation, NULL, NULL);
	return function->fn_strict;
}

/* Takes "column op argument" or its reverse, where the argument may be an array. */
static bool
take_operator(Condition *condition, Expr *clause, Oid operator_id, Oid function_id,
			  Oid collation, List *sides)
{
	bool reversed = !take_column(condition, linitial(sides));
	Oid column_type;
	Oid argument_type;
	uint8 accepts = 0;

	if (list_length(sides) != 2 ||
		(reversed && (condition->is_array || !take_column(condition, lsecond(sides)))))
		return false;
	condition->column_argument = reversed;
	condition->argument = without_relabeling(list_nth(sides, !reversed));
	condition->is_loaded = false;
	if ((!IsA(condition->argument, Const) && !IsA(condition->argument, Param)) ||
		!prepare_call(condition, clause, function_id, collation))
		return false;

	column_type = exprType(list_nth(sides, reversed));
	argument_type = exprType(list_nth(sides, !reversed));
	if (condition->is_array)
	{
		argument_type = get_base_element_type(argument_type);
		if (!OidIsValid(argument_type))
			return false;
		get_typlenbyvalalign(argument_type, &condition->element_length,
							 &condition->element_by_value, &condition->element_alignment);
	}
	if (inline_types_compare(column_type, argument_type))
		accepts = orders_accepted_by(operator_id);
	if (accepts == 0 || (inline_type_of(column_type) == INLINE_TEXT &&
						 !collation_compares_bytes(collation, accepts)))
		return func_volatile(function_id) == PROVOLATILE_IMMUTABLE;

	if (reversed && accepts != ACCEPTS_EQUAL && accepts != ACCEPTS_UNEQUAL)
		accepts ^= ACCEPTS_UNEQUAL;
	condition->accepts = accepts;
	condition->type = inline_type_of(column_type);
	condition->argument_type = inline_type_of(argument_type);
	return true;
}

static bool
take_list(Condition *condition, ScalarArrayOpExpr *list)
{
	const ArrayType *array;

	condition->is_array = true;
	if (!list->useOr || !take_operator(condition, &list->xpr, list->opno, list->opfuncid,
									   list->inputcollid, list->args))
		return false;
	if (!OidIsValid(list->hashfuncid))
		return true;

	/* Only a constant that is not NULL is hashed. */
	array = DatumGetArrayTypeP(lsecond_node(Const, list->args)->constvalue);
	return is_integer_type(condition->type) && !ARR_HASNULL(array) &&
		   ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) <= MAX_HASHED_ELEMENTS;
}

/* Takes a test of a boolean column, as a comparison with true. */
static bool
take_boolean(Condition *condition, Expr *column, BoolTestType test)
{
	condition->type = INLINE_BOOL;
	condition->passes_null =
		test == IS_NOT_TRUE || test == IS_NOT_FALSE || test == IS_UNKNOWN;
	if (test == IS_TRUE || test == IS_NOT_FALSE || test == IS_NOT_UNKNOWN)
		condition->accepts |= ACCEPTS_EQUAL;
	if (test == IS_FALSE || test == IS_NOT_TRUE || test == IS_NOT_UNKNOWN)
		condition->accepts |= ACCEPTS_UNEQUAL;
	condition_set_integer(condition, true);
	return take_column(condition, column);
}

static bool
take_condition(Condition *condition, Expr *clause)
{
	*condition = (Condition){.is_loaded = true, .is_plain = true};
	switch (nodeTag(clause))
	{
		case T_OpExpr:
		{
			const OpExpr *operation = castNode(OpExpr, clause);

			return take_operator(condition, clause, operation->opno, operation->opfuncid,
								 operation->inputcollid, operation->args);
		}
		case T_ScalarArrayOpExpr:
			return take_list(condition, castNode(ScalarArrayOpExpr, clause));
		case T_NullTest:
			condition->passes_null = castNode(NullTest, clause)->nulltesttype == IS_NULL;
			condition->accepts = condition->passes_null ? 0 : ACCEPTS_ALL;
			return !castNode(NullTest, clause)->argisrow &&
				   take_column(condition, castNode(NullTest, clause)->arg);
		case T_BooleanTest:
			return take_boolean(condition, castNode(BooleanTest, clause)->arg,
								castNode(BooleanTest, clause)->booltesttype);
		case T_BoolExpr:
			return is_notclause(clause) &&
				   take_boolean(condition, get_notclausearg(clause), IS_FALSE);
		default:
			return take_boolean(condition, clause, IS_TRUE);
	}
}

/* Completes the conditions, once it is known which they are. */
static void
prepare_conditions(Filter *filter)
{
	int ncolumns = 0;

	for (int i = 0; i < filter->count; i++)
		ncolumns = Max(ncolumns, filter->conditions[i].column + 1);
	filter->columns = palloc(sizeof(Column) * (Size) ncolumns);
	describe_columns(filter->node->ss_ScanTupleSlot->tts_tupleDescriptor, ncolumns,
					 filter->columns);
	filter->starts = palloc(sizeof(uint16) * (Size) (ncolumns + 1));
	while (filter->nfixed < ncolumns && filter->columns[filter->nfixed].offset >= 0)
		filter->nfixed++;

	for (int i = 0; i < filter->count; i++)
	{
		Condition *condition = &filter->conditions[i];

		condition->offset = filter->columns[condition->column].offset;
		condition->is_integer = condition->is_loaded && condition->type == INLINE_BOOL;
		condition->is_quick = condition->is_integer && condition->offset >= 0;
		filter->reach = Max(filter->reach, MAXALIGN(SizeofHeapTupleHeader) +
											   (uint32) Max(condition->offset, 0));
		if (condition->argument != NULL && IsA(condition->argument, Param))
			condition->parameter = ExecInitExprWithParams(
				condition->argument, filter->node->ps.state->es_param_list_info);
	}
}

/*
 * Returns a filter in the current memory context, or NULL if no condition can be taken.
 * See Filter for "columns_read".
 */
Filter *
filter_build(ScanState *node, const int *columns_read)
{
	List *clauses = node->ps.plan->qual;
	Filter *filter = palloc(offsetof(Filter, conditions) +
							sizeof(Condition) * (Size) list_length(clauses));
	const EState *query = node->ps.state;
	int most =
		query->es_jit != NULL && (query->es_jit_flags & (PGJIT_OPT3 | PGJIT_INLINE))
			? Min(list_length(clauses), MAX_COMPILED_CONDITIONS)
			: list_length(clauses);
	int count = 0;
	int inline_count = 0;

	*filter = (Filter){.node = node, .columns_read = columns_read};
	for (; count < most; count++)
	{
		Condition *condition = &filter->conditions[count];

		if (!take_condition(condition, list_nth(clauses, count)))
			break;
		if (inline_count == count &&
			(condition->type != INLINE_NONE || condition->call == NULL))
			inline_count++;
	}
	filter->is_whole = count == list_length(clauses);
	filter->count = filter->is_whole ? count : inline_count;
	if (filter->count == 0)
		return NULL;
	prepare_conditions(filter);
	return filter;
}
