/*
 * commands.c
 *		What a session does: add a relation to the list, remove one, and report on all.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/base.h"
#include "keep/internal.h"
#include "keep/keep.h"

/* Up to this many files, keep() measures all of the database's own again. */
#define FEW_FILES 64

static bool visit_at_end;

static KeepList
require_list(void)
{
	KeepList list;

	if (list_find(&list))
		return list;
	if (OidIsValid(list_find_old_table()))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the list of kept relations is still that of buffers 1.1"),
				errhint("Run ALTER EXTENSION buffers UPDATE."));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("the extension has no relation \"buffers.keep_list\""),
			errhint("If it or its schema was renamed, restore the name."));
}

/*
 * Opens a relation and gives its name.  Until the transaction ends, the relation cannot
 * be dropped, neither it nor its schema can be renamed, and other sessions that keep or
 * release it wait.  An index is locked after its table, as the server does.
 */
static Relation
open_for_listing(Oid relid, KeptName *name)
{
	Oid table = IndexGetRelation(relid, true);
	Relation relation;

	if (OidIsValid(table))
		LockRelationOid(table, AccessShareLock);
	relation = try_relation_open(relid, AccessShareLock);
	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("there is no relation with OID %u", relid));
	list_lock_relation_name(relid);
	*name = list_lock_name(RelationGetNamespace(relation), get_rel_name(relid));
	return relation;
}

static char *
size_text(uint64 pages)
{
	return TextDatumGetCString(
		DirectFunctionCall1(pg_size_pretty, Int64GetDatum((int64) pages * BLCKSZ)));
}

static void
refuse_for_room(const char *name, uint64 pages, Demand demand)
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
	ereport(
		ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
		errmsg("cannot keep more than %d tables, indexes and partitions", KEEP_MAX_FILES),
		errhint("Release another relation, or keep single partitions."));
}

/*
 * However the transaction ends, a loader must bring the shares in line with the list.  If
 * the transaction has created the extension, none has even found the list until now.
 */
static void
on_transaction_end(XactEvent event, void *argument)
{
	if (visit_at_end && (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
						 event == XACT_EVENT_PREPARE))
	{
		visit_at_end = false;
		mailbox_request_visit();
	}
}

/* Tells the keepers, here and on standbys, when the transaction ends. */
static bool
announce_change(void)
{
	static bool watching;

	schedule_announce_list();

	/* pg_upgrade replaces files under the server. */
	if (!mailbox_is_ready() || !IsUnderPostmaster || IsBinaryUpgrade)
		return false;
	if (!watching)
		RegisterXactCallback(on_transaction_end, NULL);
	watching = visit_at_end = true;
	return true;
}

/* The same, and has the new entry loaded at once.  "level" is that of a failure. */
static void
announce_entry(int level)
{
	if (announce_change() && !mailbox_request_visit())
		ereport(level, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the background worker that keeps relations"),
				errhint("Raise \"max_worker_processes\"."));
}

/*
 * Takes room for the files, so that the next call counts them whatever its database.  The
 * sizes of other kept files are those of the last visit.  Measuring them at every call
 * would take quadratic time, so a long list is measured only before a refusal.
 */
static void
take_room(const KeepList *list, const KeptName *name, KeptSet own)
{
	uint32 version = shares_version();
	Demand demand = shares_demand();

	if (demand.files > FEW_FILES && shares_add(own, &demand))
		return;
	shares_replace(MyDatabaseId, files_of(list_resolve(list, true).relids, NULL),
				   version);
	if (!shares_add(own, &demand))
		refuse_for_room(NameStr(name->relation), files_demand(own).pages, demand);
}

uint64
keep_add(Oid relid)
{
	KeepList list = require_list();
	KeptName name;
	Relation relation = open_for_listing(relid, &name);
	const char *obstacle = files_obstacle(relation->rd_rel);
	KeptSet own;

	if (obstacle != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot keep relation \"%s\"", RelationGetRelationName(relation)),
				errdetail_internal("%s", obstacle));
	own = files_of(list_make1_oid(relid), NULL);
	if (!list_has(&list, &name, NULL))
	{
		announce_change();
		take_room(&list, &name, own);
		list_add(&list, &name);
		CommandCounterIncrement();
	}
	announce_entry(ERROR);
	relation_close(relation, NoLock);
	return files_demand(own).pages;
}

bool
keep_remove(Oid relid)
{
	KeptName name;

	relation_close(open_for_listing(relid, &name), NoLock);
	if (!keep_list_delete(&name))
		return false;

	/* The room is free at once.  The next visit takes back what is still listed. */
	shares_remove(files_of(list_make1_oid(relid), NULL));
	return true;
}

/*
 * "residency" is of "all", which holds the relation's files unless they have just
 * changed.
 */
static KeptRelation *
report_relation(Oid relid, KeptSet all, const Residency *residency)
{
	KeptSet own = files_of(list_make1_oid(relid), NULL);
	KeptRelation *report = palloc(sizeof(KeptRelation));

	*report = (KeptRelation){.relid = relid,
							 .pages = files_demand(own).pages,
							 .allowed_pages = buffers_enabled ? shares_of(own) : 0};
	for (int i = 0; i < own.count; i++)
	{
		const KeptFile *file = files_find(all, own.files[i].storage);

		if (file != NULL)
			report->resident_pages +=
				Min(residency[file - all.files].resident, own.files[i].pages);
	}
	return report;
}

List *
keep_report(void)
{
	KeepList list = require_list();
	List *relids = list_resolve(&list, false).relids;
	KeptSet all = files_of(relids, NULL);
	const Residency *residency = sweep_residency(all);
	List *reports = NIL;
	ListCell *cell;

	foreach (cell, relids)
		reports = lappend(reports, report_relation(lfirst_oid(cell), all, residency));
	return reports;
}

List *
keep_list_read(void)
{
	KeepList list = require_list();

	return list_names(&list);
}

bool
keep_list_insert(const KeptName *name)
{
	KeepList list = require_list();
	bool is_new = list_add(&list, name);

	CommandCounterIncrement();
	keep_list_written();
	return is_new;
}

bool
keep_list_delete(const KeptName *name)
{
	KeepList list = require_list();

	if (!list_remove(&list, name))
		return false;
	CommandCounterIncrement();
	announce_change();
	return true;
}

void
keep_list_written(void)
{
	announce_entry(WARNING);
}
