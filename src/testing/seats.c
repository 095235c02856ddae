/*
 * seats.c
 *		Shows tests the list of seats, and lets them choose when a seat is reviewed.
 *
 * The tests create the SQL functions.
 */
#include "postgres.h"

#include "fmgr.h"

#include "pool/internal.h"

PG_FUNCTION_INFO_V1(buffers_test_seat);
PG_FUNCTION_INFO_V1(buffers_test_seat_is_listed);
PG_FUNCTION_INFO_V1(buffers_test_unlist_seat);

static uint32
seat_argument(FunctionCallInfo fcinfo)
{
	uint32 number = PG_GETARG_UINT32(0);

	pool_attach();
	if (number >= pool.nseats)
		elog(ERROR, "there is no seat %u", number);
	return number;
}

/* buffers_test_seat(): this backend's. */
Datum
buffers_test_seat(PG_FUNCTION_ARGS)
{
	pool_attach();
	PG_RETURN_INT32((int32) (pool_backend.seat - pool.seats));
}

/* buffers_test_seat_is_listed(seat int): would an evictor read it? */
Datum
buffers_test_seat_is_listed(PG_FUNCTION_ARGS)
{
	uint32 number = seat_argument(fcinfo);

	PG_RETURN_BOOL((pg_atomic_read_u64(&pool.seat_list[number / 64]) >> number % 64) & 1);
}

/* buffers_test_unlist_seat(seat int): as a review does that finds it idle. */
Datum
buffers_test_unlist_seat(PG_FUNCTION_ARGS)
{
	seat_unlist_if_empty(seat_argument(fcinfo));
	PG_RETURN_VOID();
}
