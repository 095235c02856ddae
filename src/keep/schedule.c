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
 * when pg_database has changed, and assumes the worst if any message came meanwhile.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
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
#define UNWATCHED_MS 10000

/* Unless something changes, the pause doubles with each failure, to 43 minutes. */
#define MAX_DOUBLINGS 9

#define NEVER DT_NOEND

typedef struct Database
{
	Oid oid; /* the hash key */
	NameData name;
	bool exists;
	bool has_old_list;
	bool has_list;          /* as far as the last visit could tell */
	TimestampTz visited_at; /* when that ended, or 0 */
	TimestampTz due;
	TimestampTz not_before;
	int failures;        /* of the latest visits, up to MAX_DOUBLINGS */
	RelationSet watched; /* what the last visit's files depend on */
	RelationSet changed; /* invalidated since the last visit began */
} Database;

static HTAB *databases;
static bool must_read_databases = true;

/* The result of schedule_next(), which is worked out again only after a change. */
static bool next_is_known;
static Oid next_database;
static TimestampTz next_due;
static bool any_list;
static bool any_unvisited;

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
	next_is_known = false;
}

static void
call_for_all(bool even_without_list)
{
	Database *database;
	HASH_SEQ_STATUS all;

	hash_seq_init(&all, databases);
	while ((database = hash_seq_search(&all)) != NULL)
		if (database->has_list || even_without_list)
			call_for_visit(database, AFTER_CHANGE_MS);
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
	if (database != NULL && database->failures == 0)
		call_for_visit(database, AFTER_CHANGE_MS);
}

static void
check_relations(Database *database)
{
	for (int i = 0; database->has_list && i < RELATION_SET_WORDS; i++)
		if ((database->watched.words[i] & database->changed.words[i]) != 0)
		{
			call_for_visit(database, AFTER_CHANGE_MS);
			return;
		}
}

/* InvalidOid stands for all relations. */
static void
on_relation_changed(Database *database, Oid relid)
{
	if (database == NULL)
		return;
	if (relid == SIGNAL_CATALOG)
		call_for_visit(database, AFTER_REQUEST_MS);
	else if (OidIsValid(relid))
		relation_set_add(&database->changed, relid);
	else
		relation_set_fill(&database->changed);
	check_relations(database);
}

static void
on_message(SharedInvalidationMessage *message)
{
	if (message->id == SHAREDINVALRELCACHE_ID)
		on_relation_changed(find(message->rc.dbId), message->rc.relId);
	else if (message->id == DATABASEOID)
		must_read_databases = true;
	else if (message->id == PROCOID)
	{
		/* It may be an entry that a superuser has dropped. */
		Database *database = find(message->cc.dbId);

		if (database != NULL && database->has_list)
			call_for_visit(database, AFTER_CHANGE_MS);
	}
	LocalExecuteInvalidationMessage(message);
}

/* On a primary, the mailbox also tells of a first entry.  A standby has no other way. */
static void
assume_the_worst(void)
{
	must_read_databases = true;
	call_for_all(RecoveryInProgress());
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
			*database = (Database){.oid = form->oid, .has_list = true};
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

	must_read_databases = next_is_known = false;
	StartTransactionCommand();
	mark_existing();
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	if (SharedInvalidMessageCounter != messages)
		assume_the_worst();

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
	Requests requests = mailbox_take_requests();

	/* After a promotion, unlogged relations can be kept too. */
	if (was_on_standby && !on_standby)
		call_for_all(false);
	was_on_standby = on_standby;
	ReceiveSharedInvalidMessages(on_message, on_overflow);
	if (must_read_databases)
		read_databases();
	for (int i = 0; i < requests.count; i++)
		call_for_visit(find(requests.databases[i]), AFTER_REQUEST_MS);
	if (requests.overflowed)
		call_for_all(true);
}

static void
find_next(void)
{
	Database *database;
	HASH_SEQ_STATUS all;
	int old_lists = 0;

	if (next_is_known)
		return;
	next_is_known = true;
	next_due = NEVER;
	any_list = any_unvisited = false;
	hash_seq_init(&all, databases);
	while ((database = hash_seq_search(&all)) != NULL)
	{
		TimestampTz due = Max(database->due, database->not_before);

		any_list |= database->has_list;
		old_lists += database->has_old_list;
		any_unvisited |= database->visited_at == 0;
		if (due < next_due)
		{
			next_due = due;
			next_database = database->oid;
		}
	}
	mailbox_count_old_lists(old_lists);
}

/* The database that is due first, and when.  That is DT_NOEND if none is. */
Oid
schedule_next(TimestampTz *due)
{
	find_next();
	*due = next_due;
	return next_database;
}

bool
schedule_all_visited(void)
{
	find_next();
	return !any_unvisited;
}

/* Is there neither a list nor a reason to look for one? */
bool
schedule_is_empty(void)
{
	find_next();
	return !any_list && next_due == NEVER && !must_read_databases;
}

static void
try_later(Database *database, int pause_ms)
{
	database->due = database->not_before =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause_ms);
	next_is_known = false;
}

/*
 * Returns whether a loader may start.  If so, the database cannot be dropped until
 * schedule_end_visit() or schedule_postpone().
 */
bool
schedule_begin_visit(Oid oid)
{
	Database *database;

	if (!loader_lock_visit(oid))
	{
		try_later(find(oid), AFTER_CHANGE_MS);
		return false;
	}

	/* A drop that held the lock until a moment ago has sent its messages by now. */
	schedule_take_news();
	database = find(oid);
	if (database == NULL)
	{
		loader_unlock_visit(oid);
		return false;
	}
	database->due = NEVER;
	database->changed = (RelationSet){0};
	next_is_known = false;
	return true;
}

/* No loader could be started. */
void
schedule_postpone(Oid database)
{
	loader_unlock_visit(database);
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
schedule_end_visit(Oid oid, const Report *report)
{
	Database *database = find(oid);
	TimestampTz now = GetCurrentTimestamp();

	loader_unlock_visit(oid);
	if (database == NULL)
		return;

	/* What was asked for during the visit counts from its end. */
	if (database->due != NEVER)
		database->due += now - database->visited_at;
	database->visited_at = now;
	database->has_list = report->outcome != OUTCOME_EMPTY;
	if (report->outcome == OUTCOME_OLD_LIST && !database->has_old_list)
		ereport(
			LOG, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("database \"%s\" keeps nothing, as its list is that of buffers 1.1",
				   NameStr(database->name)),
			errhint("Run ALTER EXTENSION buffers UPDATE in it."));
	database->has_old_list = report->outcome == OUTCOME_OLD_LIST;
	database->watched = report->relations;
	next_is_known = false;
	check_relations(database);

	/* A bad file is skipped only for a while, which a growing pause would outlast. */
	if (report->outcome != OUTCOME_FAILED)
		database->failures = 0;
	if (report->outcome == OUTCOME_FAILED || report->outcome == OUTCOME_UNREADABLE)
		try_after_failure(database, now);
	else if (report->outcome == OUTCOME_UNFINISHED)
		call_for_visit(database, 0);
	else if (report->outcome == OUTCOME_UNSETTLED)
		call_for_visit(database, AFTER_CHANGE_MS);
	else if (report->outcome == OUTCOME_UNWATCHED)
		call_for_visit(database, UNWATCHED_MS);
}
