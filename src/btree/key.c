/*
 * key.c
 *		Chooses a comparison for each key column, and runs those that are not inlined.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "btree/key.h"

static int
integer_type_width(Oid type)
{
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

static KeyKind
same_type_kind(Oid procedure, Oid collation)
{
	if (procedure == F_BTOIDCMP)
		return KEY_OID;
	if (procedure == F_UUID_CMP)
		return KEY_UUID;
	if (procedure != F_BTTEXTCMP || !OidIsValid(collation))
		return KEY_GENERIC;
	if (compat_collation_is_c(collation))
		return KEY_TEXT_C;
	return collation == DEFAULT_COLLATION_OID || get_collation_isdeterministic(collation)
			   ? KEY_TEXT
			   : KEY_GENERIC;
}

static void
prepare_column(KeyColumn *column, Relation index, int i, const ScanKeyData *scan_key)
{
	Oid index_type = index->rd_opcintype[i];
	Oid key_type = OidIsValid(scan_key->sk_subtype) ? scan_key->sk_subtype : index_type;
	Oid procedure;

	column->scan_key = scan_key;
	column->descending = (index->rd_indoption[i] & INDOPTION_DESC) != 0;
	column->nulls_first = (index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0;
	column->width = (uint8) guide_integer_width(index, i);
	column->argument_width = 0;
	if (key_type == index_type)
		column->argument_width = column->width;
	else if (index->rd_opfamily[i] == INTEGER_BTREE_FAM_OID)
		column->argument_width = (uint8) integer_type_width(key_type);

	if (column->width != 0 && column->argument_width != 0)
		column->kind = KEY_INTEGER;
	else if (key_type == index_type)
	{
		fmgr_info_copy(&column->compare,
					   index_getprocinfo(index, (AttrNumber) (i + 1), BTORDER_PROC),
					   CurrentMemoryContext);
		column->kind = same_type_kind(column->compare.fn_oid, scan_key->sk_collation);
	}
	else
	{
		procedure =
			get_opfamily_proc(index->rd_opfamily[i], index_type, key_type, BTORDER_PROC);
		if (!RegProcedureIsValid(procedure))
			elog(ERROR,
				 "missing support function %d(%u,%u) for attribute %d of index \"%s\"",
				 BTORDER_PROC, index_type, key_type, i + 1,
				 RelationGetRelationName(index));
		fmgr_info(procedure, &column->compare);
		column->kind = KEY_GENERIC;
	}
}

/* The scan keys are equalities on the leading columns, and outlive the key. */
void
key_prepare(SearchKey *key, Relation index, const ScanKeyData *scan_keys, int count)
{
	const KeyColumn *first;

	key->index = index;
	key->ncolumns = count;
	key->columns = palloc(sizeof(KeyColumn) * (Size) count);
	for (int i = 0; i < count; i++)
		prepare_column(&key->columns[i], index, i, &scan_keys[i]);

	first = &key->columns[0];
	key->shape = SHAPE_ANY;
	if (count == 1 && first->kind == KEY_INTEGER && !first->descending &&
		first->width != sizeof(int16))
		key->shape = first->width == sizeof(int32) ? SHAPE_INT4 : SHAPE_INT8;
}

static inline int
compare_bytes(const char *a, const char *b)
{
	int a_length = (int) VARSIZE_ANY_EXHDR(a);
	int b_length = (int) VARSIZE_ANY_EXHDR(b);
	int order = memcmp(VARDATA_ANY(a), VARDATA_ANY(b), (Size) Min(a_length, b_length));

	return order != 0 ? order : a_length - b_length;
}

/* Positive if the key is greater than the value. */
static inline int
compare_value(KeyColumn *column, Datum value)
{
	Datum argument = column->scan_key->sk_argument;
	int32 order;
	int64 integer;

	switch (column->kind)
	{
		case KEY_INTEGER:
			if (column->width == sizeof(int64))
				integer = DatumGetInt64(value);
			else
				integer = column->width == sizeof(int32) ? DatumGetInt32(value)
														 : DatumGetInt16(value);
			return (column->integer > integer) - (column->integer < integer);
		case KEY_OID:
			return (DatumGetObjectId(argument) > DatumGetObjectId(value)) -
				   (DatumGetObjectId(argument) < DatumGetObjectId(value));
		case KEY_UUID:
			return memcmp(DatumGetPointer(argument), DatumGetPointer(value), UUID_LEN);
		case KEY_TEXT_C:
			if (varlena_is_plain(DatumGetPointer(argument)) &&
				varlena_is_plain(DatumGetPointer(value)))
				return compare_bytes(DatumGetPointer(argument), DatumGetPointer(value));
			break;
		case KEY_TEXT:
		case KEY_GENERIC:
			break;
	}

	/* A cross-type function takes the index's type first. */
	order = DatumGetInt32(FunctionCall2Coll(
		&column->compare, column->scan_key->sk_collation, value, argument));
	return (order < 0) - (order > 0);
}

/* See key_compare(). */
int
key_compare_any(const SearchKey *key, IndexTuple tuple, int ncolumns)
{
	TupleDesc descriptor = RelationGetDescr(key->index);

	for (int i = 0; i < ncolumns; i++)
	{
		KeyColumn *column = &key->columns[i];
		bool is_null;
		Datum value = index_getattr(tuple, i + 1, descriptor, &is_null);
		int order;

		if (is_null)
			return column->nulls_first ? 1 : -1;
		order = compare_value(column, value);
		if (order != 0)
			return (order > 0) != column->descending ? 1 : -1;
	}
	return 0;
}

/* For key_is_collated_text(): does a leaf tuple match? */
bool
key_equals_text(const SearchKey *key, IndexTuple tuple)
{
	const char *argument = DatumGetPointer(key->columns[0].scan_key->sk_argument);
	const char *value = (const char *) (tuple + 1);

	if (IndexTupleHasNulls(tuple) || !varlena_is_plain(argument) ||
		!varlena_is_plain(value))
		return key_compare_any(key, tuple, 1) == 0;
	return VARSIZE_ANY_EXHDR(argument) == VARSIZE_ANY_EXHDR(value) &&
		   compare_bytes(argument, value) == 0;
}
