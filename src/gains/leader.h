/*
 * leader.h
 *		What a backend and its parallel workers tell each other, in shared memory.
 *
 * It needs no lock: the leader writes before it launches workers, and reads after it has
 * waited for them.
 */
#ifndef BUFFERS_GAINS_LEADER_H
#define BUFFERS_GAINS_LEADER_H

#include "port/atomics.h"

typedef struct Leader
{
	/* Of its latest parallel query. */
	bool runs_stock;
	bool worker_had_work;

	pg_atomic_uint64 worker_clocks;
} Leader;

#pragma GCC visibility push(hidden)

extern void leaders_init(void);

/* That of this backend, or in a parallel worker that of its leader. */
extern Leader *my_leader(void);

/* A worker calls this once, when it has run its part of the plan. */
extern void leader_add_worker_clock(void);

/* A clock of the processor time of this backend, and of its finished workers. */
extern double leader_cpu_ms(void);

#pragma GCC visibility pop

#endif
