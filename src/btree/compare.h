/*
 * compare.h
 *		Compares two values as a column of an index orders them.
 */
#ifndef BUFFERS_BTREE_COMPARE_H
#define BUFFERS_BTREE_COMPARE_H

#include "fmgr.h"
#include "utils/relcache.h"

#include "compat/platform.h"

typedef enum CompareKind
{
	COMPARE_INTEGER, /* integers of any width, dates and times */
	COMPARE_OID,
	COMPARE_UUID,
	COMPARE_TEXT_C,  /* ordered as its bytes are */
	COMPARE_TEXT,    /* ordered by a collation, but equal only if its bytes are */
	COMPARE_GENERIC, /* left to the operator class */
} CompareKind;

typedef struct Comparer
{
	CompareKind kind;
	uint8 left_width; /* COMPARE_INTEGER */
	uint8 right_width;
	bool descending;
	Oid collation;
	FmgrInfo function; /* unless COMPARE_INTEGER */
} Comparer;

#pragma GCC visibility push(hidden)
extern bool comparer_init(Comparer *comparer, Relation index, int column, Oid left,
						  Oid right, Oid collation);
extern void comparer_require(Comparer *comparer, Relation index, int column, Oid left,
							 Oid right, Oid collation);
extern int compare_ascending(Comparer *comparer, Datum left, Datum right);
extern bool text_equals(Comparer *comparer, Datum left, Datum right);
#pragma GCC visibility pop

static pg_attribute_always_inline int64
integer_of(Datum value, int width)
{
	if (width == sizeof(int32))
		return DatumGetInt32(value);
	return width == sizeof(int64) ? DatumGetInt64(value) : DatumGetInt16(value);
}

/* -1, 0 or 1, as "left" comes before, with or after "right" in the index. */
static pg_attribute_always_inline int
compare(Comparer *comparer, Datum left, Datum right)
{
	int order;

	if (comparer->kind == COMPARE_INTEGER)
	{
		int64 a = integer_of(left, comparer->left_width);
		int64 b = integer_of(right, comparer->right_width);

		order = (a > b) - (a < b);
	}
	else
		order = compare_ascending(comparer, left, right);
	return comparer->descending ? -order : order;
}

#endif
