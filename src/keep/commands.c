/*
 * commands.c
 *		What a session does: add a relation to the list, remove one, and report on all.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "keep/internal.h"
#include "keep/keep.h"

static bool visit_at_commit;

static Oid
require_list(void)
{
	Oid list = list_table();

	if (!OidIsValid(list))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the extension has no table \"buffers.keep_list\""),
				errhint("If it or its schema was renamed, restore the name."));
	return list;
}

/*
 * Until the transaction ends, the relation cannot be dropped, and other sessions that
 * keep or release it wait.  Nothing of the server's takes the second lock.
 */
static Relation
open_for_listing(Oid relid)
{
	Relation relation = try_relation_open(relid, AccessShareLock);

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("there is no relation with OID %u", relid));
	LockDatabaseObject(RelationRelationId, relid, 0, ExclusiveLock);
	return relation;
}

static char *
size_text(uint64 pages)
{
	return TextDatumGetCString(
		DirectFunctionCall1(pg_size_pretty, Int64GetDatum((int64) pages * BLCKSZ)));
}

static void
require_room(const char *name, uint64 pages, Demand demand)
{
	if (demand.pages > shares_allowance())
		ereport(
			ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("there is no room to keep relation \"%s\"", name),
			errdetail("It takes %s.  Kept relations would take %s in all, and %d%% of "
					  "shared_buffers is %s.",
					  size_text(pages), size_text(demand.pages), keep_percent,
					  size_text(shares_allowance())),
			errhint("Release another relation, or raise \"buffers.max_keep_percent\" or "
					"\"shared_buffers\"."));
	if (demand.files > KEEP_MAX_FILES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot keep more than %d tables, indexes and partitions",
					   KEEP_MAX_FILES),
				errhint("Release another relation, or keep single partitions."));
}

/* Until now a loader has found no list, if this transaction has also created that. */
static void
on_transaction_end(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_COMMIT && visit_at_commit)
		mailbox_request_visit();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
		visit_at_commit = false;
}

static void
announce_entry(int level)
{
	static bool watching;

	mailbox_tell_standbys();
	if (!mailbox_is_ready() || !IsUnderPostmaster)
		return;
	if (!watching)
		RegisterXactCallback(on_transaction_end, NULL);
	watching = visit_at_commit = true;
	if (!mailbox_request_visit())
		ereport(level, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the background worker that keeps relations"),
				errhint("Raise \"max_worker_processes\"."));
}

/*
 * The shares are assigned here, and not left to the loader, so that the next call counts
 * them whatever its database.  The lock makes such calls take turns.
 */
static void
admit(Oid list, Relation relation, const char *schema, uint64 pages)
{
	const char *name = RelationGetRelationName(relation);
	KeptSet set;

	LockRelationOid(list, RowExclusiveLock);
	LockSharedObject(RelationRelationId, InvalidOid, 0, ExclusiveLock);
	set = files_of(
		lappend_oid(list_relations(list, true, NULL), RelationGetRelid(relation)));
	require_room(name, pages, shares_demand(set));
	list_add(list, schema, name);
	announce_entry(ERROR);
	shares_assign(MyDatabaseId, set);
	UnlockSharedObject(RelationRelationId, InvalidOid, 0, ExclusiveLock);
	CommandCounterIncrement();
}

uint64
keep_add(Oid relid)
{
	Oid list = require_list();
	Relation relation = open_for_listing(relid);
	const char *schema = get_namespace_name(RelationGetNamespace(relation));
	const char *obstacle = files_obstacle(relation->rd_rel);
	uint64 pages;

	if (obstacle != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot keep relation \"%s\"", RelationGetRelationName(relation)),
				errdetail_internal("%s", obstacle));
	pages = files_pages(files_of(list_make1_oid(relid)));
	if (list_has(list, schema, RelationGetRelationName(relation)))
		announce_entry(ERROR);
	else
		admit(list, relation, schema, pages);
	relation_close(relation, NoLock);
	return pages;
}

bool
keep_remove(Oid relid)
{
	Oid list = require_list();
	Relation relation = open_for_listing(relid);
	bool removed = list_remove(list, get_namespace_name(RelationGetNamespace(relation)),
							   RelationGetRelationName(relation));

	relation_close(relation, NoLock);
	if (!removed)
		return false;
	CommandCounterIncrement();

	/* The room is free at once.  After a rollback, the next visit takes it back. */
	if (mailbox_request_visit())
		shares_assign(MyDatabaseId, files_of(list_relations(list, true, NULL)));
	return true;
}

/*
 * "census" is of "all", which holds the relation's files unless they have just changed.
 */
static KeptRelation *
report_relation(Oid relid, KeptSet all, const Census *census)
{
	KeptSet own = files_of(list_make1_oid(relid));
	KeptRelation *report = palloc(sizeof(KeptRelation));

	*report = (KeptRelation){.relid = relid, .pages = files_pages(own)};
	for (int i = 0; i < own.count; i++)
	{
		const KeptFile *file = files_find(all, own.files[i].storage);

		if (file != NULL)
			report->resident_pages +=
				Min(census[file - all.files].resident, own.files[i].pages);
	}
	return report;
}

List *
keep_report(void)
{
	List *relids = list_relations(require_list(), false, NULL);
	KeptSet all = files_of(relids);
	const Census *census = sweep_census(all);
	List *reports = NIL;
	ListCell *cell;

	foreach (cell, relids)
		reports = lappend(reports, report_relation(lfirst_oid(cell), all, census));
	return reports;
}

void
keep_list_written(void)
{
	announce_entry(WARNING);
}
