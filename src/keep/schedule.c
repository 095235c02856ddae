/*
 * schedule.c
 *		The keeper's record of the databases, and of when each needs a loader.
 *
 * A database is visited when it is first seen, and then only after a change.  Changes to
 * catalogs are learned from the server's queue of cache invalidations.  That carries the
 * messages of all databases, on a standby too, at the moment that a change commits.
 *
 * The server's callbacks hear only of their own database, so the keeper reads the queue
 * itself.  A transaction would consume messages unseen, so the keeper starts one only
 * when a shared catalog has changed, and assumes the worst if any message came meanwhile.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/pg_database.h"
#include "catalog/pg_seclabel.h"
#include "storage/sinval.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "keep/internal.h"

/*
 * An invalidation of this catalog means that its database's list has changed.  It has the
 * same OID everywhere, is seldom invalidated otherwise, and is cheap to reopen.
 */
#define SIGNAL_CATALOG SecLabelRelationId

/* The time from one visit to the next, by its cause. */
#define AFTER_REQUEST_MS 100
#define AFTER_CHANGE_MS 1000
#define AFTER_FAILURE_MS 5000

/* Unless the list changes, the pause doubles with each failure, to 43 minutes. */
#define MAX_DOUBLINGS 9

/* While a database's catalogs keep changing, AFTER_CHANGE_MS doubles, to 16 seconds. */
#define MAX_CATALOG_DOUBLINGS 4

#define NEVER DT_NOEND

/* In place of the OID of a relation that has changed. */
#define ANY_RELATION InvalidOid
#define NO_RELATION OID_MAX

typedef struct Database
{
	Oid oid; /* the hash key */
	NameData name;
	bool exists;
	Outcome outcome;        /* of the last visit */
	Oid highest_relid;      /* likewise: see Visit */
	bool is_advertised;     /* the beacon has been raised for its list */
	TimestampTz visited_at; /* when the last visit ended, or 0 */
	TimestampTz due;
	TimestampTz not_before;
	int failures;       /* of the latest visits, up to MAX_DOUBLINGS */
	int catalog_visits; /* in a row, up to MAX_CATALOG_DOUBLINGS */
	Oid lowest_changed; /* relation, since the last visit began */
} Database;

static HTAB *databases;
static bool must_read_databases = true;
static bool must_raise_beacon;
static bool may_have_missed_list; /* on a standby, since all were last visited */

/* For a backend.  Tells the keepers, once its transaction commits or is replayed. */
void
schedule_announce_list(void)
{
	CacheInvalidateRelcacheByRelid(SIGNAL_CATALOG);
}

void
schedule_init(void)
{
	HASHCTL sizes = {.keysize = sizeof(Oid), .entrysize = sizeof(Database)};

	databases = hash_create("buffers databases", 16, &sizes, HASH_ELEM | HASH_BLOBS);
}

static Database *
find(Oid oid)
{
	return hash_search(databases, &oid, HASH_FIND, NULL);
}

/* Asks for a visit, at least this long after the last.  Accepts NULL. */
static void
call_for_visit(Database *database, int pause_ms)
{
	if (database == NULL)
		return;
	database->due =
		Min(database->due, TimestampTzPlusMilliseconds(database->visited_at, pause_ms));
}

static void
call_for_all(bool even_without_list)
{
	Database *database;
	HASH_SEQ_STATUS all;

	hash_seq_init(&all, databases);
	while ((database = hash_seq_search(&all)) != NULL)
	{
		database->lowest_changed = ANY_RELATION;
		if (database->outcome != OUTCOME_EMPTY || even_without_list)
			call_for_visit(database, AFTER_CHANGE_MS);
	}
}

/*
 * A file or its pages have changed.  A standby removes those of a dropped database before
 * it hears of the drop, but has marked the database invalid by then.  While loaders fail,
 * the same change is reported again and again, and is no reason to hurry.
 */
void
schedule_note_change(Oid oid)
{
	Database *database = find(oid);

	must_read_databases |= RecoveryInProgress();
	if (database == NULL || database->failures > 0)
		return;
	database->catalog_visits = 0;
	call_for_visit(database, AFTER_CHANGE_MS);
}

/* Accepts NULL. */
static void
note_list_change(Database *database)
{
	if (database != NULL)
		database->catalog_visits = 0;
	call_for_visit(database, AFTER_REQUEST_MS);
}

/*
 * A relation has changed.  It may have a new partition, or be an index that has become
 * valid.  More likely it is a temporary table, and those are newer than what is kept.
 */
static void
note_catalog_change(Database *database, Oid relid)
{
	if (database == NULL || (relid != ANY_RELATION && IsCatalogRelationOid(relid)))
		return;
	database->lowest_changed = Min(database->lowest_changed, relid);
	if (relid > database->highest_relid || database->outcome == OUTCOME_EMPTY ||
		database->failures > 0 || database->due != NEVER)
		return;
	if (TimestampDifferenceExceeds(database->visited_at, GetCurrentTimestamp(),
								   AFTER_CHANGE_MS << MAX_CATALOG_DOUBLINGS))
		database->catalog_visits = 0;
	call_for_visit(database, AFTER_CHANGE_MS << database->catalog_visits);
	database->catalog_visits = Min(database->catalog_visits + 1, MAX_CATALOG_DOUBLINGS);
}

static void
on_message(SharedInvalidationMessage *message)
{
	if (message->id == SHAREDINVALRELCACHE_ID && message->rc.relId == SIGNAL_CATALOG)
		note_list_change(find(message->rc.dbId));
	else if (message->id == SHAREDINVALRELCACHE_ID)
		note_catalog_change(find(message->rc.dbId), message->rc.relId);
	else if (message->id == PROCOID) /* it may be a dropped entry */
		note_catalog_change(find(message->cc.dbId), ANY_RELATION);
	else if (message->id == DATABASEOID || message->id == SUBSCRIPTIONOID)
		must_read_databases = true;
	LocalExecuteInvalidationMessage(message);
}

/* Of a first entry, the mailbox tells a primary too, and the beacon a standby. */
static void
assume_the_worst(void)
{
	must_read_databases = true;
	may_have_missed_list = RecoveryInProgress();
	call_for_all(false);
}

static void
on_overflow(void)
{
	assume_the_worst();
	InvalidateSystemCaches();
}

/* Nothing may connect to template0, or CREATE DATABASE would have to wait. */
static bool
may_have_list(Form_pg_database form)
{
	return !database_is_invalid_form(form) &&
		   (form->datallowconn || !form->datistemplate);
}

/* A new database is due, for its template may have had a list. */
static void
mark_existing(void)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database form = (Form_pg_database) GETSTRUCT(tuple);
		Database *database;
		bool known;

		if (!may_have_list(form))
			continue;
		database = hash_search(databases, &form->oid, HASH_ENTER, &known);
		if (!known)
			*database = (Database){.oid = form->oid, .outcome = OUTCOME_FAILED};
		database->name = form->datname;
		database->exists = true;
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
}

static void
read_databases(void)
{
	uint64 messages = SharedInvalidMessageCounter;
	Database *database;
	HASH_SEQ_STATUS all;
	bool has_moved;

	must_read_databases = false;
	StartTransactionCommand();
	keeper_yield_if_needed();
	mark_existing();
	if (must_raise_beacon)
		beacon_raise();
	must_raise_beacon = false;
	has_moved = beacon_has_moved();

	/* An overflow that came before the beacon moved must be known by now. */
	AcceptInvalidationMessages();
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	if (SharedInvalidMessageCounter != messages)
		assume_the_worst();
	if (has_moved && may_have_missed_list)
	{
		call_for_all(true);
		may_have_missed_list = false;
	}

	hash_seq_init(&all, databases);
	while ((database = hash_seq_search(&all)) != NULL)
	{
		if (!database->exists)
		{
			KeptFile none;

			shares_replace(database->oid, (KeptSet){&none, 0}, shares_version());
			hash_search(databases, &database->oid, HASH_REMOVE, NULL);
		}
		else
			database->exists = false;
	}
}

/* Reads the mailbox and the queue of invalidations.  Caller is in no transaction. */
void
schedule_take_news(void)
{
	static bool was_on_standby;
	bool on_standby = RecoveryInProgress();
	Oid requested = mailbox_take_request();

	/*
	 * After a promotion, subscriptions start and unlogged relations can be kept.  It may
	 * have come before the beacon.
	 */
	if (was_on_standby && !on_standby)
	{
		must_read_databases = true;
		call_for_all(may_have_missed_list);
	}
	was_on_standby = on_standby;
	ReceiveSharedInvalidMessages(on_message, on_overflow);
	if (must_read_databases)
		read_databases();
	if (requested == ALL_DATABASES)
		call_for_all(true);
	else
		note_list_change(find(requested));
}

/*
 * The database that is due first, and when, which is DT_NOEND if none is.  "is_empty" is
 * whether there is neither a list nor a reason to look for one.
 */
Oid
schedule_next(TimestampTz *first_due, bool *is_empty)
{
	Oid first = InvalidOid;
	int old_lists = 0;
	Database *database;
	HASH_SEQ_STATUS all;

	*first_due = NEVER;
	*is_empty = !must_read_databases;
	hash_seq_init(&all, databases);
	while ((database = hash_seq_search(&all)) != NULL)
	{
		TimestampTz due = Max(database->due, database->not_before);

		*is_empty &= database->outcome == OUTCOME_EMPTY && due == NEVER;
		old_lists += database->outcome == OUTCOME_OLD_LIST;
		if (due < *first_due)
		{
			*first_due = due;
			first = database->oid;
		}
	}
	keeper_state->old_lists = old_lists;
	return first;
}

static void
try_later(Database *database, int pause_ms)
{
	database->due = database->not_before =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause_ms);
}

/*
 * Returns whether a loader may start.  If so, the database cannot be dropped until
 * schedule_end_visit() or schedule_postpone().
 */
bool
schedule_begin_visit(Oid oid)
{
	Database *database;

	if (!lock_visit(oid))
	{
		try_later(find(oid), AFTER_CHANGE_MS);
		return false;
	}

	/* A drop that held the lock until a moment ago has sent its messages by now. */
	schedule_take_news();
	database = find(oid);
	if (database == NULL)
	{
		unlock_visit(oid);
		return false;
	}
	database->due = NEVER;
	database->lowest_changed = NO_RELATION;
	return true;
}

/* No loader could be started. */
void
schedule_postpone(Oid database)
{
	unlock_visit(database);
	try_later(find(database), AFTER_CHANGE_MS);
}

/* A database that nobody can enter, as for want of its locale, must not fill the log. */
static void
try_after_failure(Database *database, TimestampTz now)
{
	database->not_before = TimestampTzPlusMilliseconds(now, AFTER_FAILURE_MS);
	call_for_visit(database, AFTER_FAILURE_MS << database->failures);
	database->failures = Min(database->failures + 1, MAX_DOUBLINGS);
}

void
schedule_end_visit(Oid oid, Visit visit)
{
	Outcome outcome = visit.outcome;
	Database *database = find(oid);
	TimestampTz now = GetCurrentTimestamp();

	unlock_visit(oid);
	if (database == NULL)
		return;

	/* What was asked for during the visit counts from its end. */
	if (database->due != NEVER)
		database->due += now - database->visited_at;
	database->visited_at = now;
	if (outcome == OUTCOME_OLD_LIST && database->outcome != outcome)
		ereport(
			LOG, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("database \"%s\" keeps nothing, as its list is that of buffers 1.1",
				   NameStr(database->name)),
			errhint("Run ALTER EXTENSION buffers UPDATE in it."));
	database->outcome = outcome;
	database->highest_relid = visit.highest_relid;
	if (outcome == OUTCOME_EMPTY)
		database->is_advertised = false;
	if (outcome == OUTCOME_DONE && !database->is_advertised && XLogStandbyInfoActive() &&
		!RecoveryInProgress())
		database->is_advertised = must_raise_beacon = must_read_databases = true;

	/* A bad file is skipped only for a while, which a growing pause would outlast. */
	if (outcome != OUTCOME_FAILED)
		database->failures = 0;
	if (outcome == OUTCOME_FAILED || outcome == OUTCOME_UNREADABLE)
		try_after_failure(database, now);
	else if (outcome == OUTCOME_UNFINISHED)
		call_for_visit(database, 0);
	else if (outcome == OUTCOME_UNSETTLED)
		call_for_visit(database, AFTER_CHANGE_MS);
	else if (database->lowest_changed != NO_RELATION) /* it may count for the new list */
		note_catalog_change(database, database->lowest_changed);
}
