/*
 * statements.h
 *		The statements of buffers.gains, in shared memory.
 */
#ifndef BUFFERS_GAINS_STATEMENTS_H
#define BUFFERS_GAINS_STATEMENTS_H

#include "gains/comparison.h"

typedef struct Statement Statement;

/* Each call is counted as one of the first three when it starts. */
typedef enum CallCount
{
	CALLS_STOCK,
	CALLS_SERVED,    /* with work for us in the statement's own plan */
	CALLS_IDLE,      /* to be served, but without */
	CALLS_LATE_WORK, /* idle ones in which a function or trigger then had work */
	CALL_COUNTS
} CallCount;

#pragma GCC visibility push(hidden)

extern void statements_init(void);

/*
 * Returns a statement of this database, for which it makes room if need be.  Nothing is
 * held, so another statement can take its place at any time.  The worst outcome is that
 * one execution follows that one's policy, and counts as its call.
 */
extern Statement *statement_find(uint64 query_id);

extern Policy statement_policy(Statement *statement);
extern void statement_count(Statement *statement, CallCount count);

/* The calls in which something of ours has run.  Only those can have saved time. */
extern uint64 statement_served_calls(Statement *statement);

/* Is the statement known, and shown to be slower when served? */
extern bool statement_is_slower(uint64 query_id);

/* Adds a timed execution, unless the statement has given way since it started. */
extern void statement_add_sample(uint64 query_id, Sample sample);

#pragma GCC visibility pop

#endif
