/*
 * key.h
 *		The key of a lookup, and how it compares with index tuples.
 */
#ifndef BUFFERS_LOOKUP_KEY_H
#define BUFFERS_LOOKUP_KEY_H

#include "compat/scan.h"
#include "page/guide.h"

typedef enum KeyKind
{
	KEY_INTEGER, /* integers of any width, dates and times */
	KEY_OID,
	KEY_UUID,
	KEY_TEXT_C,  /* ordered as its bytes are */
	KEY_TEXT,    /* ordered by a collation, but equal only if its bytes are */
	KEY_GENERIC, /* left to the operator class */
} KeyKind;

/* Keys that get a search of their own, compiled for them. */
typedef enum KeyShape
{
	SHAPE_INT4, /* one ascending column of this width */
	SHAPE_INT8,
	SHAPE_ANY,
} KeyShape;

typedef struct KeyColumn
{
	KeyKind kind;
	uint8 width;          /* KEY_INTEGER: in the index */
	uint8 argument_width; /* KEY_INTEGER: in the query */
	bool descending;
	bool nulls_first;
	int64 integer; /* KEY_INTEGER: the argument */
	const ScanKeyData *scan_key;
	FmgrInfo compare; /* KEY_GENERIC, and text */
} KeyColumn;

typedef struct SearchKey
{
	KeyShape shape;
	int ncolumns;
	KeyColumn *columns;
	Relation index;
} SearchKey;

#pragma GCC visibility push(hidden)
extern void key_prepare(SearchKey *key, Relation index, const ScanKeyData *scan_keys,
						int count);
extern int key_compare_any(const SearchKey *key, IndexTuple tuple, int ncolumns);
extern bool key_equals_text(const SearchKey *key, IndexTuple tuple);
#pragma GCC visibility pop

/* Neither compressed nor out of line; its header may be short. */
static inline bool
varlena_is_plain(const char *value)
{
	return !VARATT_IS_COMPRESSED(value) && !VARATT_IS_EXTERNAL(value);
}

/* Takes the scan keys' current arguments.  False if one is null: it matches nothing. */
static pg_attribute_always_inline bool
key_load(SearchKey *key, KeyShape shape)
{
	for (int i = 0; i < (shape == SHAPE_ANY ? key->ncolumns : 1); i++)
	{
		KeyColumn *column = &key->columns[i];
		Datum argument = column->scan_key->sk_argument;

		if (unlikely(column->scan_key->sk_flags & SK_ISNULL))
			return false;
		if (column->argument_width == sizeof(int32))
			column->integer = DatumGetInt32(argument);
		else if (column->argument_width == sizeof(int64))
			column->integer = DatumGetInt64(argument);
		else
			column->integer = DatumGetInt16(argument);
	}
	return true;
}

/* Can a leaf be searched for the key's bytes, more cheaply than by its order? */
static pg_attribute_always_inline bool
key_is_collated_text(const SearchKey *key, KeyShape shape)
{
	return shape == SHAPE_ANY && key->ncolumns == 1 && key->columns[0].kind == KEY_TEXT;
}

/* Positive if the key sorts after the tuple, in its first "ncolumns" columns. */
static pg_attribute_always_inline int
key_compare(const SearchKey *key, KeyShape shape, IndexTuple tuple, int ncolumns)
{
	if (shape != SHAPE_ANY && likely(!IndexTupleHasNulls(tuple)))
	{
		int64 value = guide_read_integer(tuple + 1, shape == SHAPE_INT4 ? sizeof(int32)
																		: sizeof(int64));

		return (key->columns[0].integer > value) - (key->columns[0].integer < value);
	}
	return key_compare_any(key, tuple, ncolumns);
}

/*
 * Likewise for a high key or a separator.  What was truncated from one, its heap
 * TID included, is lower than anything: if it ends where it still equals the key, no
 * match lies to its left.
 */
static pg_attribute_always_inline int
key_compare_pivot(const SearchKey *key, KeyShape shape, IndexTuple pivot)
{
	int kept = (int) BTreeTupleGetNAtts(pivot, key->index);
	int order = key_compare(key, shape, pivot, Min(kept, key->ncolumns));

	if (order == 0 && kept <= key->ncolumns && BTreeTupleGetHeapTID(pivot) == NULL)
		return 1;
	return order;
}

#endif
