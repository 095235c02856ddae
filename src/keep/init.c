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

/*
 * Called once every library is loaded, so that the keeper takes no slot that another
 * worker needs, such as the shutdown writer.  15 accepts a worker only under this flag.
 */
static void
register_keeper(void)
{
	BackgroundWorker keeper = keeper_description(true);
	bool preloading = process_shared_preload_libraries_in_progress;

	process_shared_preload_libraries_in_progress = true;
	RegisterBackgroundWorker(&keeper);
	process_shared_preload_libraries_in_progress = preloading;
}

static void
reserve_resources(void)
{
	RequestAddinShmemSpace(shares_bytes() + mailbox_bytes());
	if (next_request_hook != NULL)
		next_request_hook();

	/* pg_upgrade replaces files under the server. */
	if (!IsBinaryUpgrade)
		register_keeper();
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
	DefineCustomIntVariable(
		"buffers.max_keep_percent",
		"Sets the share of shared_buffers that kept relations may fill.", NULL,
		&keep_percent, keep_percent, 0, MAX_KEEP_PERCENT, PGC_SIGHUP, 0, NULL, NULL,
		NULL);

	next_request_hook = shmem_request_hook;
	shmem_request_hook = reserve_resources;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_memory;
	commands_init();
	ddl_init();
}
