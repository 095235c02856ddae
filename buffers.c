/*
 * buffers.c
 *		Library entry point.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "utils/guc.h"

#include "drop/drop.h"
#include "executor/lookups.h"
#include "keep/keep.h"
#include "page/page.h"
#include "pool/pool.h"
#include "source/source.h"
#include "sql/sql.h"
#include "survey/survey.h"
#include "testing/hooks.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

/* Runs after every library's _PG_init(), so all sources and workers are known. */
static void
reserve(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	pool_reserve();
	pages_reserve();
	source_reserve();
	survey_reserve();
	keep_reserve();
}

/* Finds or lays out what was reserved.  Runs again after a crash. */
static void
start_up(void)
{
	if (previous_startup_hook != NULL)
		previous_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	pool_start_up();
	pages_start_up();
	source_start_up();
	survey_start_up();
	keep_start_up();
	LWLockRelease(AddinShmemInitLock);
}

/*
 * Without preloading this does nothing, since restores and pg_upgrade load the
 * library to look for its functions.  Each use then fails in pool_attach().
 */
void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;

	pool_init();
	pages_init();
	source_init();
	survey_init();
	sql_init();
	lookup_init();
	drop_init();
	keep_init();
	testing_init();
	parts_init();
	MarkGUCPrefixReserved("buffers");

	previous_request_hook = shmem_request_hook;
	shmem_request_hook = reserve;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = start_up;
}
