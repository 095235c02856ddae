/*
 * compare.c
 *		Knows the types that are compared inline, and sorts arrays of them.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "compare/compare.h"

StaticAssertDecl(sizeof(Datum) == sizeof(int64), "a Datum must hold 64 bits");

/* For INLINE_TEXT, the caller must also see to the collation. */
InlineType
inline_type_of(Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return INLINE_BOOL;
		case INT2OID:
			return INLINE_INT2;
		case INT4OID:
		case DATEOID:
			return INLINE_INT4;
		case INT8OID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return INLINE_INT8;
		case OIDOID:
			return INLINE_OID;
		case UUIDOID:
			return INLINE_UUID;
		case TEXTOID:
			return INLINE_TEXT;
		default:
			return INLINE_NONE;
	}
}

static bool
is_sql_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/*
 * Can values of these two types be compared inline?  Different types of date and time
 * cannot: their comparison depends on the time zone, and need not even be monotonic.
 */
bool
inline_types_compare(Oid left, Oid right)
{
	return left == right ? inline_type_of(left) != INLINE_NONE
						 : is_sql_integer(left) && is_sql_integer(right);
}

/* compare_values() for the types that are no integers. */
int
compare_as_bytes(InlineType type, Datum left, Datum right)
{
	const char *a = DatumGetPointer(left);
	const char *b = DatumGetPointer(right);
	int order;

	if (type == INLINE_UUID)
		order = memcmp(a, b, UUID_LEN);
	else if (likely(varlena_is_plain(a) && varlena_is_plain(b)))
	{
		int a_length = (int) VARSIZE_ANY_EXHDR(a);
		int b_length = (int) VARSIZE_ANY_EXHDR(b);

		order = memcmp(VARDATA_ANY(a), VARDATA_ANY(b), (Size) Min(a_length, b_length));
		if (order == 0)
			order = a_length - b_length;
	}
	else
		order = DatumGetInt32(
			DirectFunctionCall2Coll(bttextcmp, C_COLLATION_OID, left, right));
	return (order > 0) - (order < 0);
}

#define ST_SORT sort_values
#define ST_ELEMENT_TYPE Datum
#define ST_COMPARE_ARG_TYPE InlineType
#define ST_COMPARE(a, b, type) compare_values(*(type), *(a), *(b))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * Returns an array's elements as comparable_value() gives them, without nulls.  The
 * result, and a detoasted array that it may point into, are in the current memory
 * context.
 */
static Datum *
array_values(Datum array, InlineType type, int *count)
{
	ArrayType *detoasted = DatumGetArrayTypeP(array);
	Datum *values;
	bool *nulls;
	int total;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(ARR_ELEMTYPE(detoasted), &length, &by_value, &alignment);
	deconstruct_array(detoasted, ARR_ELEMTYPE(detoasted), length, by_value, alignment,
					  &values, &nulls, &total);
	*count = 0;
	for (int i = 0; i < total; i++)
		if (!nulls[i])
			values[(*count)++] = comparable_value(type, values[i]);
	return values;
}

/* The same in ascending order, and each value once.  The type is not INLINE_NONE. */
Datum *
sorted_array_values(Datum array, InlineType type, int *count)
{
	int total;
	Datum *values = array_values(array, type, &total);

	sort_values(values, (size_t) total, &type);
	*count = 0;
	for (int i = 0; i < total; i++)
		if (i == 0 || compare_values(type, values[*count - 1], values[i]) != 0)
			values[(*count)++] = values[i];
	return values;
}
