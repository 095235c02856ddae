/*
 * read_only.h
 *		Plans a user's query for buffers.compare(), and keeps it from writing.
 */
#ifndef BUFFERS_GAINS_READ_ONLY_H
#define BUFFERS_GAINS_READ_ONLY_H

#include "nodes/plannodes.h"

typedef void (*PlanUser)(PlannedStmt *plan, void *argument);

#pragma GCC visibility push(hidden)

/*
 * Plans one query as if a client had sent it, and calls "use" with its snapshot active.
 * Both happen in a read-only subtransaction, which is rolled back with their memory.
 */
extern void read_only_run(const char *sql, PlanUser use, void *argument);

/* For "use" to call after each execution.  Fails if that has written after all. */
extern void read_only_check(void);

#pragma GCC visibility pop

#endif
