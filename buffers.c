/*
 * buffers.c
 *		Library entry point.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/base.h"
#include "drop/drop.h"
#include "executor/lookups.h"
#include "gains/gains.h"
#include "keep/keep.h"
#include "page/page.h"
#include "pool/pool.h"
#include "capi/capi.h"
#include "survey/survey.h"
#include "testing/hooks.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static ExecutorStart_hook_type previous_executor_start;

static void
executor_start(QueryDesc *query, int eflags)
{
	GainsChoice choice;

	survey_flush_if_due();
	gains_choose(query, eflags, &choice);
	if (previous_executor_start != NULL)
		previous_executor_start(query, eflags);
	else
		standard_ExecutorStart(query, eflags);
	gains_follow(query, &choice, lookups_start(query, choice.serve));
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

	base_init();
	pool_init();
	pages_init();
	capi_init();
	survey_init();
	lookup_init();
	gains_init();
	drop_init();
	keep_init();
	testing_init();
	parts_init();
	MarkGUCPrefixReserved("buffers");

	previous_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = executor_start;
}
