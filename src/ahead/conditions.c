/*
 * conditions.c
 *		Tells whether a row that is to come can pass a list of conditions.
 *
 * The executor may not be asked before the row's turn.  But a built-in comparison of a
 * column with a value that is at hand cannot fail, and nobody can tell that it has been
 * made.  Any other condition is taken to pass.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "ahead/internal.h"

#define MAX_ELEMENTS 64

/* In this order, AND takes the least and OR the greatest.  NULL counts as false. */
typedef enum Truth
{
	FAILS,
	MAY_HOLD,
	HOLDS,
} Truth;

typedef struct Test
{
	Feed *row;
	const EState *estate; /* may be NULL */
} Test;

typedef struct Operator
{
	Oid id;
	bool is_harmless;
	bool needs_collation;
	int16 lengths[2];
	FmgrInfo function;
} Operator;

/*
 * Do the comparisons of this type read only as far as a value goes, whatever it holds,
 * and never overflow?  Those of circles do, although they are marked leakproof.
 */
static bool
type_is_harmless(Oid type)
{
	return (get_typlen(type) > 0 && TypeCategory(type) != TYPCATEGORY_GEOMETRIC) ||
		   type == TEXTOID || type == BPCHAROID || type == BYTEAOID || type == NUMERICOID;
}

/* Can this comparison be called with any two plain values, and raise no error? */
bool
function_is_harmless(Oid function)
{
	Oid *types;
	int count;
	bool is_harmless;

	if (!OidIsValid(function) || function >= FirstGenbkiObjectId)
		return false;
	get_func_signature(function, &types, &count);

	/* Those of numeric lack the mark only because a huge value could exhaust memory. */
	is_harmless =
		count == 2 && type_is_harmless(types[0]) && type_is_harmless(types[1]) &&
		(get_func_leakproof(function) || function == F_ENUM_EQ || function == F_ENUM_NE ||
		 (types[0] == NUMERICOID && types[1] == NUMERICOID));
	pfree(types);
	return is_harmless;
}

/*
 * Is a value of a type with this length neither compressed nor out of line, and no larger
 * than a page?  That bounds the memory of a window of keys.
 */
bool
value_is_plain(NullableDatum value, int16 length)
{
	return value.isnull || length != -1 ||
		   !(VARATT_IS_COMPRESSED(DatumGetPointer(value.value)) ||
			 VARATT_IS_EXTERNAL(DatumGetPointer(value.value)) ||
			 VARSIZE_ANY(DatumGetPointer(value.value)) > BLCKSZ);
}

static bool
is_comparison(Oid operator_id)
{
	RegProcedure estimator = get_oprrest(operator_id);

	return estimator == F_EQSEL || estimator == F_NEQSEL || estimator == F_SCALARLTSEL ||
		   estimator == F_SCALARLESEL || estimator == F_SCALARGTSEL ||
		   estimator == F_SCALARGESEL;
}

/* The result holds until the next call.  What it says of a built-in operator lasts. */
static Operator *
find_operator(Oid id)
{
	static Operator known[32];
	Operator *found = &known[id % lengthof(known)];
	Oid types[2];

	if (found->id == id)
		return found;
	*found = (Operator){0};
	if (id < FirstGenbkiObjectId && is_comparison(id) &&
		function_is_harmless(get_opcode(id)))
	{
		op_input_types(id, &types[0], &types[1]);
		fmgr_info_cxt(get_opcode(id), &found->function, TopMemoryContext);
		found->lengths[0] = get_typlen(types[0]);
		found->lengths[1] = get_typlen(types[1]);
		found->needs_collation = type_is_collatable(types[0]);
		found->is_harmless = true;
	}
	found->id = id;
	return found;
}

static bool
value_of_parameter(const Param *parameter, const EState *estate, NullableDatum *value)
{
	ParamListInfo given = estate->es_param_list_info;
	ParamExternData workspace;
	const ParamExternData *found;

	/* One that still has its plan has yet to be computed. */
	if (parameter->paramkind == PARAM_EXEC)
	{
		const ParamExecData *computed = &estate->es_param_exec_vals[parameter->paramid];

		*value = (NullableDatum){computed->value, computed->isnull};
		return computed->execPlan == NULL && get_typbyval(parameter->paramtype);
	}
	if (parameter->paramkind != PARAM_EXTERN || given == NULL ||
		parameter->paramid > given->numParams)
		return false;
	found = given->paramFetch != NULL
				? given->paramFetch(given, parameter->paramid, true, &workspace)
				: &given->params[parameter->paramid - 1];
	*value = (NullableDatum){found->value, found->isnull};
	return found->ptype == parameter->paramtype;
}

/* Gives an expression's value, if that takes no computing.  "row" may be NULL. */
bool
value_at_hand(const Expr *expression, Feed *row, const EState *estate,
			  NullableDatum *value)
{
	while (IsA(expression, RelabelType))
		expression = ((const RelabelType *) expression)->arg;
	if (IsA(expression, Var))
		return row != NULL &&
			   row->column(row, ((const Var *) expression)->varattno, value);
	if (IsA(expression, Param))
		return estate != NULL &&
			   value_of_parameter((const Param *) expression, estate, value);
	if (!IsA(expression, Const))
		return false;
	*value = (NullableDatum){((const Const *) expression)->constvalue,
							 ((const Const *) expression)->constisnull};
	return true;
}

static Truth
truth_of(bool holds)
{
	return holds ? HOLDS : FAILS;
}

static Truth
compare(Oid operator_id, Oid collation, NullableDatum left, NullableDatum right)
{
	Operator *found = find_operator(operator_id);

	if (!found->is_harmless || (found->needs_collation && !OidIsValid(collation)) ||
		!value_is_plain(left, found->lengths[0]) ||
		!value_is_plain(right, found->lengths[1]))
		return MAY_HOLD;
	return truth_of(!left.isnull && !right.isnull &&
					DatumGetBool(FunctionCall2Coll(&found->function, collation,
												   left.value, right.value)));
}

static Truth
combine(bool is_or, Truth a, Truth b)
{
	return is_or ? Max(a, b) : Min(a, b);
}

static Truth
test_list(const Test *test, const ScalarArrayOpExpr *list)
{
	const Expr *right = lsecond(list->args);
	Truth truth = truth_of(!list->useOr);
	NullableDatum left;
	NullableDatum value;
	ArrayIterator elements;
	ArrayType *array;
	ListCell *cell;

	if (!value_at_hand(linitial(list->args), test->row, test->estate, &left))
		return MAY_HOLD;
	if (IsA(right, ArrayExpr) && !((const ArrayExpr *) right)->multidims)
	{
		foreach (cell, ((const ArrayExpr *) right)->elements)
			truth = combine(list->useOr, truth,
							value_at_hand(lfirst(cell), test->row, test->estate, &value)
								? compare(list->opno, list->inputcollid, left, value)
								: MAY_HOLD);
		return truth;
	}

	/* An array from a page's image could be anything inside. */
	if (!value_at_hand(right, NULL, test->estate, &value) || value.isnull ||
		VARATT_IS_EXTENDED(DatumGetPointer(value.value)))
		return MAY_HOLD;
	array = DatumGetArrayTypeP(value.value);
	if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) > MAX_ELEMENTS)
		return MAY_HOLD;
	elements = array_create_iterator(array, 0, NULL);
	while (array_iterate(elements, &value.value, &value.isnull))
		truth = combine(list->useOr, truth,
						compare(list->opno, list->inputcollid, left, value));
	array_free_iterator(elements);
	return truth;
}

/*
 * satisfies_hash_partition(), which itself would lock the parent and could call a user's
 * hash function.  This takes the columns to have their types' default ones.
 */
static Truth
test_hash_bound(const Test *test, const List *arguments)
{
	uint64 hash = 0;
	ListCell *cell;

	for_each_from(cell, arguments, 3)
	{
		Oid type = getBaseType(exprType(lfirst(cell)));
		TypeCacheEntry *entry =
			lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC_FINFO);
		NullableDatum value;

		if (!OidIsValid(entry->hash_extended_proc) || type >= FirstGenbkiObjectId ||
			entry->hash_extended_proc >= FirstGenbkiObjectId || type == NUMERICOID ||
			!(type == VARCHAROID || type_is_harmless(type)) ||
			!value_at_hand(lfirst(cell), test->row, NULL, &value) ||
			!value_is_plain(value, entry->typlen))
			return MAY_HOLD;
		if (!value.isnull)
			hash = hash_combine64(
				hash, DatumGetUInt64(FunctionCall2Coll(
						  &entry->hash_extended_proc_finfo, exprCollation(lfirst(cell)),
						  value.value, UInt64GetDatum(HASH_PARTITION_SEED))));
	}
	return truth_of(hash % DatumGetUInt32(lsecond_node(Const, arguments)->constvalue) ==
					DatumGetUInt32(lthird_node(Const, arguments)->constvalue));
}

static Truth
test_condition(const Test *test, Expr *condition)
{
	NullableDatum left;
	NullableDatum right;
	ListCell *cell;

	if (stack_is_too_deep())
		return MAY_HOLD;
	if (IsA(condition, OpExpr))
	{
		const OpExpr *call = castNode(OpExpr, condition);

		return list_length(call->args) == 2 &&
					   value_at_hand(linitial(call->args), test->row, test->estate,
									 &left) &&
					   value_at_hand(lsecond(call->args), test->row, test->estate, &right)
				   ? compare(call->opno, call->inputcollid, left, right)
				   : MAY_HOLD;
	}
	if (is_notclause(condition))
		return HOLDS - test_condition(test, get_notclausearg(condition));
	if (IsA(condition, BoolExpr))
	{
		Truth truth = truth_of(is_andclause(condition));

		foreach (cell, castNode(BoolExpr, condition)->args)
			truth = combine(is_orclause(condition), truth,
							test_condition(test, lfirst(cell)));
		return truth;
	}
	if (IsA(condition, NullTest))
	{
		const NullTest *null = castNode(NullTest, condition);

		return !null->argisrow && value_at_hand(null->arg, test->row, test->estate, &left)
				   ? truth_of(left.isnull == (null->nulltesttype == IS_NULL))
				   : MAY_HOLD;
	}
	if (IsA(condition, ScalarArrayOpExpr))
		return test_list(test, castNode(ScalarArrayOpExpr, condition));

	/* With no EState, these are a partition's bounds, with the server's arguments. */
	if (test->estate == NULL && IsA(condition, FuncExpr) &&
		castNode(FuncExpr, condition)->funcid == F_SATISFIES_HASH_PARTITION)
		return test_hash_bound(test, castNode(FuncExpr, condition)->args);
	return value_at_hand(condition, test->row, test->estate, &left)
			   ? truth_of(!left.isnull && DatumGetBool(left.value))
			   : MAY_HOLD;
}

/*
 * False if the feed's row fails one of the conditions, whose variables are its columns.
 * If one of a plan's cannot be tested, the feed has doubts from then on.
 */
bool
conditions_may_hold(const List *conditions, Feed *row, const EState *estate)
{
	Test test = {row, estate};
	ListCell *cell;

	foreach (cell, conditions)
	{
		Truth truth = test_condition(&test, lfirst(cell));

		if (truth == FAILS)
			return false;
		row->has_doubts |= truth == MAY_HOLD && estate != NULL;
	}
	return true;
}
