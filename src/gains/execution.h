/*
 * execution.h
 *		What buffers.compare() needs of the executor's hooks.
 */
#ifndef BUFFERS_GAINS_EXECUTION_H
#define BUFFERS_GAINS_EXECUTION_H

#include "executor/execdesc.h"

#pragma GCC visibility push(hidden)

/*
 * Starts, runs and ends a query, served or on the stock code, with all that runs inside
 * it.  It is no part of any statement of buffers.gains.  Returns whether it had work for
 * us.
 */
extern bool execute_on_side(QueryDesc *query, bool served);

#pragma GCC visibility pop

#endif
