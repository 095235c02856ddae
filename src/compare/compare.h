/*
 * compare.h
 *		Compares values of the commonest types without calling their operators.
 *
 * These types have one order, which no setting, library or upgrade can change, and with
 * which all their built-in operators agree.  Only for them may a scan put its own
 * comparison in place of an operator, or rely on the order of an index.
 */
#ifndef BUFFERS_COMPARE_COMPARE_H
#define BUFFERS_COMPARE_COMPARE_H

#include "access/tupmacs.h"
#include "port/pg_bswap.h"

#include "compat/platform.h"

typedef enum InlineType
{
	INLINE_NONE, /* only the type's operators can compare it */

	/* These compare as integers. */
	INLINE_BOOL,
	INLINE_INT2,
	INLINE_INT4, /* and date */
	INLINE_INT8, /* and time, timestamp and timestamptz */
	INLINE_OID,

	/* These compare as bytes. */
	INLINE_UUID,
	INLINE_TEXT,
} InlineType;

#pragma GCC visibility push(hidden)

extern InlineType inline_type_of(Oid type);
extern bool inline_types_compare(Oid left, Oid right);
extern int compare_as_bytes(InlineType type, Datum left, Datum right);
extern Datum *sorted_array_values(Datum array, InlineType type, int *count);

#pragma GCC visibility pop

static pg_attribute_always_inline bool
is_integer_type(InlineType type)
{
	return type >= INLINE_BOOL && type <= INLINE_OID;
}

/* Reads a value of an integer type from where a tuple stores it. */
static pg_attribute_always_inline int64
integer_at(InlineType type, const void *place)
{
	if (likely(type == INLINE_INT4))
		return *(const int32 *) place;
	if (likely(type == INLINE_INT8))
		return *(const int64 *) place;
	if (type == INLINE_INT2)
		return *(const int16 *) place;
	return type == INLINE_OID ? (int64) * (const Oid *) place : *(const bool *) place;
}

/* Returns an integer that is in the order of a uuid's first eight bytes. */
static pg_attribute_always_inline int64
uuid_prefix_at(const void *place)
{
	uint64 prefix;

	memcpy(&prefix, place, sizeof(prefix));
	return (int64) (pg_ntoh64(prefix) ^ UINT64CONST(1) << 63);
}

/* Returns integer_at() or uuid_prefix_at(), whichever suits the type. */
static pg_attribute_always_inline int64
number_at(InlineType type, const void *place)
{
	return likely(type == INLINE_INT4) || type != INLINE_UUID ? integer_at(type, place)
															  : uuid_prefix_at(place);
}

/*
 * Returns a value in the form that compare_values() takes.  Integers are widened to 64
 * bits, so that those of different widths compare.
 */
static pg_attribute_always_inline Datum
comparable_value(InlineType type, Datum value)
{
	if (likely(type == INLINE_INT4))
		return Int64GetDatum(DatumGetInt32(value));
	if (type == INLINE_INT2)
		return Int64GetDatum(DatumGetInt16(value));
	if (type == INLINE_OID)
		return Int64GetDatum(DatumGetObjectId(value));
	return type == INLINE_BOOL ? Int64GetDatum(DatumGetBool(value)) : value;
}

/*
 * Returns -1, 0 or 1 for two results of comparable_value().  Text is in the C collation.
 */
static pg_attribute_always_inline int
compare_values(InlineType type, Datum left, Datum right)
{
	if (likely(is_integer_type(type)))
		return (DatumGetInt64(left) > DatumGetInt64(right)) -
			   (DatumGetInt64(left) < DatumGetInt64(right));
	return compare_as_bytes(type, left, right);
}

/* Is this varlena neither compressed nor out of line?  Its header may be short. */
static pg_attribute_always_inline bool
varlena_is_plain(const void *value)
{
	return !VARATT_IS_COMPRESSED(value) && !VARATT_IS_EXTERNAL(value);
}

#endif
