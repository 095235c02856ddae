/*
 * shared.c
 *		Sets up the benchmark's shared memory, and lets its clients start together.
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "shared.h"

/* Time for each client to leave the barrier before any of them begins to work. */
#define MICROSECONDS_TO_WAKE 250

PG_FUNCTION_INFO_V1(bench_expect_clients);
PG_FUNCTION_INFO_V1(bench_rendezvous);

static void
init_shared(BenchShared *shared)
{
	pthread_mutexattr_t attributes;

	*shared = (BenchShared){.under_spinlock.valid = true, .under_mutex.valid = true};
	SpinLockInit(&shared->spinlock);
	if (pthread_mutexattr_init(&attributes) != 0 ||
		pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) != 0 ||
		pthread_mutex_init(&shared->mutex, &attributes) != 0)
		elog(ERROR, "could not create a process-shared mutex");
	pthread_mutexattr_destroy(&attributes);
}

/* It fits the spare room in the server's segment.  Caller holds no lock. */
BenchShared *
bench_shared(void)
{
	static BenchShared *shared;
	bool found;

	if (shared != NULL)
		return shared;
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct("buffers benchmark", sizeof(BenchShared), &found);
	if (!found)
		init_shared(shared);
	LWLockRelease(AddinShmemInitLock);
	return shared;
}

/* Sets how many clients meet in bench_rendezvous().  None may be there now. */
Datum
bench_expect_clients(PG_FUNCTION_ARGS)
{
	BenchShared *shared = bench_shared();

	shared->clients = PG_GETARG_INT32(0);
	BarrierInit(&shared->barrier, shared->clients);
	PG_RETURN_VOID();
}

/* Waits for all clients, and gives each the same moment in the near future. */
Datum
bench_rendezvous(PG_FUNCTION_ARGS)
{
	BenchShared *shared = bench_shared();

	if (BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION))
		shared->starts =
			GetCurrentTimestamp() + (int64) shared->clients * MICROSECONDS_TO_WAKE;
	BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	PG_RETURN_TIMESTAMPTZ(shared->starts);
}
