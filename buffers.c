/*
 * buffers.c
 *		Library entry point.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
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
}
