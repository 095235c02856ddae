/*
 * beacon.c
 *		Tells standbys that some database has come to have a list, in a way that they
 *		cannot miss.
 *
 * A large transaction overflows the queue of invalidations, and the news of a first entry
 * may be among what is lost.  So the primary's keeper also logs an unchanged image of the
 * first page of pg_database, whose LSN a standby's keeper can read without a loader.
 *
 * Callers are in a transaction.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xloginsert.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/standby.h"
#include "utils/syscache.h"

#include "keep/internal.h"

/* Returns the page's LSN, after logging it if "must_log". */
static XLogRecPtr
visit_page(bool must_log)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	Buffer buffer = ReadBuffer(catalog, 0);
	XLogRecPtr lsn;

	LockBuffer(buffer, must_log ? BUFFER_LOCK_EXCLUSIVE : BUFFER_LOCK_SHARE);
	if (must_log)
	{
		START_CRIT_SECTION();
		MarkBufferDirty(buffer);
		log_newpage_buffer(buffer, true);
		END_CRIT_SECTION();
	}
	lsn = BufferGetLSNAtomic(buffer);
	UnlockReleaseBuffer(buffer);
	table_close(catalog, AccessShareLock);
	return lsn;
}

/* For a primary.  The invalidation makes standbys look at the page. */
void
beacon_raise(void)
{
	SharedInvalidationMessage message = {.cc.id = DATABASEOID};

	visit_page(true);
	LogStandbyInvalidations(1, &message, false);
}

/* Has the page changed since the last call, for this or any other reason? */
bool
beacon_has_moved(void)
{
	static XLogRecPtr seen;
	XLogRecPtr before = seen;

	seen = visit_page(false);
	return seen != before;
}
