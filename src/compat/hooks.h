/*
 * hooks.h
 *		How the executor's hooks and query IDs differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_HOOKS_H
#define BUFFERS_COMPAT_HOOKS_H

#include "executor/executor.h"

/* IsQueryIdEnabled() */
#if PG_VERSION_NUM >= 160000
#include "nodes/queryjumble.h"
#else
#include "utils/queryjumble.h"
#endif

/* The parameters of ExecutorCheckPerms_hook, and the arguments that pass them on. */
#if PG_VERSION_NUM >= 160000
#define COMPAT_PERMISSIONS_PARAMETERS List *range_table, List *permissions, bool raises
#define COMPAT_PERMISSIONS_ARGUMENTS range_table, permissions, raises
#else
#define COMPAT_PERMISSIONS_PARAMETERS List *range_table, bool raises
#define COMPAT_PERMISSIONS_ARGUMENTS range_table, raises
#endif

/* The parameters of ExecutorRun_hook, and the arguments that pass them on. */
#if PG_VERSION_NUM >= 180000
#define COMPAT_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define COMPAT_RUN_ARGUMENTS query, direction, count
#else
#define COMPAT_RUN_PARAMETERS                                                            \
	QueryDesc *query, ScanDirection direction, uint64 count, bool execute_once
#define COMPAT_RUN_ARGUMENTS query, direction, count, execute_once
#endif

static inline void
compat_run_to_end(QueryDesc *query)
{
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query, ForwardScanDirection, 0);
#else
	ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
}

#endif
