/*
 * compare.c
 *		Chooses a comparison for two types, and runs those that are not inlined.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "btree/compare.h"
#include "compat/scan.h"
#include "page/page.h"

/* The width of a type that this column orders as a signed integer, else 0. */
static uint8
integer_width(Relation index, int column, Oid type)
{
	if (!PART_IS_ON(PART_COMPARISONS))
		return 0;
	if (index->rd_opfamily[column] != INTEGER_BTREE_FAM_OID)
		return type == index->rd_opcintype[column] ? guide_integer_width(index, column)
												   : 0;
	switch (type)
	{
		case INT2OID:
			return sizeof(int16);
		case INT4OID:
			return sizeof(int32);
		case INT8OID:
			return sizeof(int64);
		default:
			return 0;
	}
}

static CompareKind
kind_of_function(Oid procedure, Oid collation)
{
	if (!PART_IS_ON(PART_COMPARISONS))
		return COMPARE_GENERIC;
	if (procedure == F_BTOIDCMP)
		return COMPARE_OID;
	if (procedure == F_UUID_CMP)
		return COMPARE_UUID;
	if (procedure != F_BTTEXTCMP || !OidIsValid(collation))
		return COMPARE_GENERIC;
	if (compat_collation_is_c(collation))
		return COMPARE_TEXT_C;
	return collation == DEFAULT_COLLATION_OID || get_collation_isdeterministic(collation)
			   ? COMPARE_TEXT
			   : COMPARE_GENERIC;
}

/* Columns count from 0.  False if the operator family cannot compare these types. */
bool
comparer_init(Comparer *comparer, Relation index, int column, Oid left, Oid right,
			  Oid collation)
{
	comparer->descending = (index->rd_indoption[column] & INDOPTION_DESC) != 0;
	comparer->collation = collation;
	comparer->left_width = integer_width(index, column, left);
	comparer->right_width =
		right == left ? comparer->left_width : integer_width(index, column, right);
	comparer->kind = COMPARE_INTEGER;
	if (comparer->left_width != 0 && comparer->right_width != 0)
		return true;

	if (left == right && left == index->rd_opcintype[column])
		fmgr_info_copy(&comparer->function,
					   index_getprocinfo(index, (AttrNumber) (column + 1), BTORDER_PROC),
					   CurrentMemoryContext);
	else
	{
		Oid procedure =
			get_opfamily_proc(index->rd_opfamily[column], left, right, BTORDER_PROC);

		if (!RegProcedureIsValid(procedure))
			return false;
		fmgr_info(procedure, &comparer->function);
	}
	comparer->kind = kind_of_function(comparer->function.fn_oid, collation);
	return true;
}

/* For types that the server could not scan without comparing, either. */
void
comparer_require(Comparer *comparer, Relation index, int column, Oid left, Oid right,
				 Oid collation)
{
	if (!comparer_init(comparer, index, column, left, right, collation))
		elog(ERROR, "missing support function %d(%u,%u) in opfamily %u", BTORDER_PROC,
			 left, right, index->rd_opfamily[column]);
}

/* Neither compressed nor out of line; its header may be short. */
static inline bool
varlena_is_plain(const char *value)
{
	return !VARATT_IS_COMPRESSED(value) && !VARATT_IS_EXTERNAL(value);
}

static inline int
compare_bytes(const char *a, const char *b)
{
	int a_length = (int) VARSIZE_ANY_EXHDR(a);
	int b_length = (int) VARSIZE_ANY_EXHDR(b);
	int order = memcmp(VARDATA_ANY(a), VARDATA_ANY(b), (Size) Min(a_length, b_length));

	return order != 0 ? order : a_length - b_length;
}

/* -1, 0 or 1, for any kind but COMPARE_INTEGER. */
int
compare_ascending(Comparer *comparer, Datum left, Datum right)
{
	int order;

	if (comparer->kind == COMPARE_TEXT_C && varlena_is_plain(DatumGetPointer(left)) &&
		varlena_is_plain(DatumGetPointer(right)))
		order = compare_bytes(DatumGetPointer(left), DatumGetPointer(right));
	else if (comparer->kind == COMPARE_UUID)
		order = memcmp(DatumGetPointer(left), DatumGetPointer(right), UUID_LEN);
	else if (comparer->kind == COMPARE_OID)
		order = (DatumGetObjectId(left) > DatumGetObjectId(right)) -
				(DatumGetObjectId(left) < DatumGetObjectId(right));
	else
		order = DatumGetInt32(
			FunctionCall2Coll(&comparer->function, comparer->collation, left, right));
	return (order > 0) - (order < 0);
}

/* For COMPARE_TEXT, and much cheaper than its order. */
bool
text_equals(Comparer *comparer, Datum left, Datum right)
{
	const char *a = DatumGetPointer(left);
	const char *b = DatumGetPointer(right);

	if (!varlena_is_plain(a) || !varlena_is_plain(b))
		return compare_ascending(comparer, left, right) == 0;
	return VARSIZE_ANY_EXHDR(a) == VARSIZE_ANY_EXHDR(b) && compare_bytes(a, b) == 0;
}
