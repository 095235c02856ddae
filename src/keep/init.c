/*
 * init.c
 *		The setting, the shared memory and the first keeper.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/guc.h"

#include "keep/internal.h"
#include "keep/keep.h"

/* The rest must hold every page that the server has pinned. */
#define MAX_KEEP_PERCENT 80

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
reserve_memory(void)
{
	RequestAddinShmemSpace(shares_bytes() + mailbox_bytes());
	if (next_request_hook != NULL)
		next_request_hook();
}

static void
attach_memory(void)
{
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shares_attach();
	mailbox_attach();
	LWLockRelease(AddinShmemInitLock);
	if (next_startup_hook != NULL)
		next_startup_hook();
}

void
keep_init(void)
{
	BackgroundWorker keeper = keeper_description();

	DefineCustomIntVariable(
		"buffers.max_keep_percent",
		"Sets the share of shared_buffers that kept relations may fill.", NULL,
		&keep_percent, keep_percent, 0, MAX_KEEP_PERCENT, PGC_SIGHUP, 0, NULL, NULL,
		NULL);

	next_request_hook = shmem_request_hook;
	shmem_request_hook = reserve_memory;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_memory;
	ddl_init();

	/* pg_upgrade replaces files under the server. */
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&keeper);
}
