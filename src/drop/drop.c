/*
 * drop.c
 *		The settings, the choice at start of which parts to install, and their status.
 *		Also the clearing of the pool, which all parts share.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/base.h"
#include "compat/vacuum.h"
#include "drop/internal.h"
#include "page/page.h"
#include "pool/pool.h"

/* In the form of server_version_num. */
#define MINORS_PER_MAJOR 10000
#define FIRST_VERSION (PG_MAJORVERSION_NUM * MINORS_PER_MAJOR)

static bool fast_drop = true;
static int tested_version = FIRST_VERSION + COMPAT_NEWEST_TESTED_MINOR;

/* These are settled in the postmaster, for as long as it runs. */
static bool on_at_start;
static const char *release_obstacle;    /* to every part, or NULL */
static const char *truncation_obstacle; /* to that part alone, or NULL */

/*
 * Returns why this release may not be as src/drop takes it to be, or NULL.  The server at
 * hand need not be the one that we were built against.
 */
static const char *
check_release(void)
{
	long version = strtol(GetConfigOption("server_version_num", false, false), NULL, 10);

	if (version <= tested_version)
		return NULL;
	return psprintf(
		"release %d.%ld is newer than %d.%d, the newest that is tested (see buffers.tested_version)",
		PG_MAJORVERSION_NUM, version - FIRST_VERSION, PG_MAJORVERSION_NUM,
		tested_version - FIRST_VERSION);
}

/* Logs the obstacle to this work, unless it is NULL, and returns a lasting copy. */
static const char *
note_obstacle(const char *work, const char *obstacle)
{
	if (obstacle == NULL)
		return NULL;
	ereport(LOG, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("buffers leaves %s to the server: %s", work, obstacle));
	return MemoryContextStrdup(TopMemoryContext, obstacle);
}

void
drop_init(void)
{
	DefineCustomBoolVariable(
		"buffers.fast_drop",
		"Drops and truncates relations without scanning shared_buffers.",
		"If it is off when the server starts, it stays without effect until a restart.",
		&fast_drop, true, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"buffers.tested_version",
		"Sets the newest server_version_num on which buffers.fast_drop takes effect.",
		"Raise it once the tests of buffers have passed on a newer minor release.",
		&tested_version, FIRST_VERSION + COMPAT_NEWEST_TESTED_MINOR, FIRST_VERSION,
		FIRST_VERSION + MINORS_PER_MAJOR - 1, PGC_POSTMASTER, 0, NULL, NULL, NULL);

	/* These use the server's own hooks, and keep the pool clear in any case. */
	drop_init_counts();
	drop_hook_transactions();
	drop_hook_utility();

	on_at_start = fast_drop;
	if (!on_at_start)
		return;
	release_obstacle = note_obstacle("removal, truncation and replay", check_release());
	if (release_obstacle != NULL)
		return;

	census_init();
	cleaner_init();
	drop_hook_replay();
	truncation_obstacle =
		note_obstacle("truncation", COMPAT_HAS_CRITICAL_TRUNCATE
										? drop_wrap_heap_methods()
										: "the server is older than 15.11, 16.7 or 17.3");
}

/* Returns why the settings let this process avoid no scan now, or else DROP_FAST. */
DropOutcome
drop_obstacle(void)
{
	if (!on_at_start || !fast_drop || !buffers_enabled)
		return DROP_SWITCHED_OFF;
	return release_obstacle != NULL ? DROP_UNTESTED_RELEASE : DROP_FAST;
}

const char *
drop_why_inactive(DropPart part)
{
	if (!buffers_enabled)
		return "buffers.enabled is off";
	if (!on_at_start)
		return "buffers.fast_drop was off when the server started";
	if (!fast_drop)
		return "buffers.fast_drop is off";
	if (release_obstacle != NULL)
		return release_obstacle;
	if (part == DROP_PART_REPLAY)
		return NULL;
	if (RecoveryInProgress())
		return "the server is in recovery";
	if (part == DROP_PART_TRUNCATION)
		return truncation_obstacle;
	return cleaner_is_running() ? NULL : drop_outcome_text(DROP_NO_CLEANER);
}

const char *
drop_newest_tested_release(void)
{
	return PG_MAJORVERSION "." CppAsString2(COMPAT_NEWEST_TESTED_MINOR);
}

/*
 * The three functions below clear the pool.  They need no lock and raise no
 * error.  Discarding too much or too little costs only speed, because each copy
 * is validated before it is used.
 */
void
drop_discard_tail(Storage storage, BlockNumber first_block)
{
	pool_attach();
	copy_discard(storage, first_block);
}

void
drop_discard_all(const Storage *doomed, int count)
{
	for (int i = 0; i < count; i++)
		drop_discard_tail(doomed[i], 0);
}

void
drop_discard_database(Oid database)
{
	pool_attach();
	copy_discard_database(database);
}
