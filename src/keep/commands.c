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
	*name = lock_name_of_relation(relid);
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
 * Tells the keepers, here and on standbys.  Loaders come until the transaction has ended,
 * so the shares follow the list however it ends.  Returns false if there is no keeper.
 */
static bool
announce_change(void)
{
	schedule_announce_list();

	/* pg_upgrade replaces files under the server. */
	if (keeper_state == NULL || !IsUnderPostmaster || IsBinaryUpgrade)
		return true;
	lock_list_for_change();
	return mailbox_request_visit();
}

/* The same for a new entry.  "level" is that of a failure. */
static void
announce_entry(int level)
{
	if (!announce_change())
		ereport(level, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the background worker that keeps relations"),
				keeper_must_yield() ? errdetail("Subscriptions may need its slot.") : 0,
				errhint(WORKER_HINT));
}

/*
 * Takes room for the files, so that the next call counts them whatever its database.  The
 * sizes of other kept files are those of the last visit.  Measuring them at every call
 * would take quadratic time, so a long list is measured only before a refusal.
 */
static void
take_room(const KeepList *list, const KeptName *name, KeptSet own)
{
	Demand demand = shares_demand();
	uint32 version;

	if (demand.files > FEW_FILES && shares_add(own, &demand))
		return;
	version = shares_version();
	if (lock_list_is_changing())
		version = 0;
	shares_replace(MyDatabaseId, files_of(list_resolve(list_names(list))), version);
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
	own = files_of(list_make1_oid(relid));
	announce_entry(ERROR);
	if (entries_read(&list, &name, NULL) == NIL)
	{
		take_room(&list, &name, own);
		entries_insert(&list, &name);
		CommandCounterIncrement();
	}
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
	shares_remove(files_of(list_make1_oid(relid)));
	return true;
}

/* "residency" is of "all", which has the relation's files unless they have changed. */
static KeptRelation *
report_relation(Oid listed, Oid relid, KeptSet all, const Residency *residency)
{
	KeptSet own = files_of(list_make1_oid(relid));
	KeptRelation *report = palloc(sizeof(KeptRelation));
	bool is_active = buffers_enabled && keeper_state->is_summoned;

	*report = (KeptRelation){.listed = listed,
							 .relid = relid,
							 .pages = files_demand(own).pages,
							 .allowed_pages = is_active ? shares_of(own) : 0};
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
keep_report(bool of_partitions)
{
	KeepList list = require_list();
	List *relids = list_resolve(list_names(&list));
	KeptSet all = files_of(relids);
	const Residency *residency = sweep_residency(all);
	List *reports = NIL;
	ListCell *cell;

	foreach (cell, relids)
	{
		Oid listed = lfirst_oid(cell);
		List *members = of_partitions ? partition_leaves(listed) : list_make1_oid(listed);
		ListCell *member;

		foreach (member, members)
			reports = lappend(
				reports, report_relation(listed, lfirst_oid(member), all, residency));
	}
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

	if (!entries_delete(&list, name))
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
