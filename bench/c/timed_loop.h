/*
 * timed_loop.h
 *		Repeats one short operation for a fixed stretch of time.
 */
#ifndef BENCH_TIMED_LOOP_H
#define BENCH_TIMED_LOOP_H

#include "miscadmin.h"
#include "utils/timestamp.h"

#define OPERATIONS_PER_BATCH 1024

typedef void (*Operation)(void *arg);

/*
 * Operations per second from "starts" to "ends".  Time before the call and a batch
 * that ends late earn nothing, so the rates of concurrent clients can be added.
 * Inlined, so that a constant "operation" is inlined too.
 */
static pg_attribute_always_inline double
timed_loop(Operation operation, void *arg, TimestampTz starts, TimestampTz ends)
{
	uint64 operations = 0;

	for (;; operations += OPERATIONS_PER_BATCH)
	{
		for (int i = 0; i < OPERATIONS_PER_BATCH; i++)
			operation(arg);
		CHECK_FOR_INTERRUPTS();
		if (GetCurrentTimestamp() > ends)
			return (double) operations * USECS_PER_SEC / (double) (ends - starts);
	}
}

#endif
