/*
 * leader.c
 *		What a backend and its parallel workers tell each other, in shared memory.
 */
#include "postgres.h"

#include <time.h>

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"

#include "base/base.h"
#include "gains/leader.h"

/* By the number of a backend's PGPROC. */
static Leader *leaders;

Leader *
my_leader(void)
{
	const PGPROC *process = IsParallelWorker() ? MyProc->lockGroupLeader : MyProc;

	return &leaders[process - ProcGlobal->allProcs];
}

void
leader_add_worker_clock(void)
{
	pg_atomic_fetch_add_u64(&my_leader()->worker_clocks, clock());
}

double
leader_cpu_ms(void)
{
	uint64 workers = pg_atomic_read_u64(&my_leader()->worker_clocks);

	return ((double) clock() + (double) workers) * 1000 / CLOCKS_PER_SEC;
}

static Size
leaders_size(void)
{
	return (Size) MaxBackends * sizeof(Leader);
}

static void
reserve(void)
{
	RequestAddinShmemSpace(leaders_size());
}

static void
start_up(void)
{
	bool found;

	leaders = ShmemInitStruct("buffers gains leaders", leaders_size(), &found);
	if (found)
		return;
	memset(leaders, 0, leaders_size());
	for (int i = 0; i < MaxBackends; i++)
		pg_atomic_init_u64(&leaders[i].worker_clocks, 0);
}

void
leaders_init(void)
{
	base_add_shared_memory(reserve, start_up);
}
