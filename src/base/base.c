/*
 * base.c
 *		Defines buffers.enabled, and gives each part its shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "utils/guc.h"

#include "base/base.h"

#define MAX_PARTS 16

typedef struct SharedMemoryUser
{
	SharedMemoryCallback reserve;
	SharedMemoryCallback start_up;
} SharedMemoryUser;

bool buffers_enabled = true;

static SharedMemoryUser users[MAX_PARTS];
static int nusers;
static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

void
base_add_shared_memory(SharedMemoryCallback reserve, SharedMemoryCallback start_up)
{
	if (nusers == MAX_PARTS)
		elog(FATAL, "too many parts of buffers have shared memory");
	users[nusers++] = (SharedMemoryUser){reserve, start_up};
}

static void
reserve_all(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	for (int i = 0; i < nusers; i++)
		if (users[i].reserve != NULL)
			users[i].reserve();
}

static void
start_up_all(void)
{
	if (previous_startup_hook != NULL)
		previous_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (int i = 0; i < nusers; i++)
		users[i].start_up();
	LWLockRelease(AddinShmemInitLock);
}

void
base_init(void)
{
	DefineCustomBoolVariable("buffers.enabled", "Lets buffers act at all.",
							 "While it is off, every part stops, whatever sessions set.",
							 &buffers_enabled, true, PGC_SIGHUP, 0, NULL, NULL, NULL);

	previous_request_hook = shmem_request_hook;
	shmem_request_hook = reserve_all;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = start_up_all;
}
