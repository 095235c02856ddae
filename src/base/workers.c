/*
 * workers.c
 *		Shares max_worker_processes with logical replication, which has the first claim.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_subscription.h"
#include "miscadmin.h"
#include "replication/logicallauncher.h"

#include "base/base.h"
#include "compat/workers.h"

bool
base_register_worker(BackgroundWorker *worker)
{
	bool preloading = process_shared_preload_libraries_in_progress;

	/* The server's launcher is among those that are registered. */
	int free_slots = max_worker_processes - compat_registered_workers();

	/* 15 accepts a worker only under this flag. */
	process_shared_preload_libraries_in_progress = true;
	RegisterBackgroundWorker(worker);
	process_shared_preload_libraries_in_progress = preloading;
	return max_logical_replication_workers == 0 ||
		   free_slots > max_logical_replication_workers;
}

static bool
catalog_has_subscription(void)
{
	Relation catalog = table_open(SubscriptionRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	bool found = systable_getnext(scan) != NULL;

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

bool
base_is_subscriber(void)
{
	MemoryContext outer = CurrentMemoryContext;
	bool found;

	if (RecoveryInProgress())
		return false;
	if (IsTransactionState())
		return catalog_has_subscription();

	StartTransactionCommand();
	found = catalog_has_subscription();
	CommitTransactionCommand();
	MemoryContextSwitchTo(outer);
	return found;
}
