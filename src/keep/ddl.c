/*
 * ddl.c
 *		Makes the list follow relations that are renamed, moved or dropped.
 *
 * The server calls the hook before the command's change becomes visible, so the caches
 * still give the old name, and only SnapshotSelf the new one.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_namespace.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "keep/internal.h"
#include "watch/watch.h"

static ProcessUtility_hook_type next_process_utility;
static AccessWatch watch;

/* The row of an index that is being dropped concurrently, unless its OID is invalid. */
static FormData_pg_class doomed_index;

/* A copy of an object's row as the current command has left it. */
static HeapTuple
altered_row(Oid class, Oid object)
{
	Relation catalog = table_open(class, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, get_object_attnum_oid(class), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));
	scan = systable_beginscan(catalog, get_object_oid_index(class), true, SnapshotSelf, 1,
							  &key);
	tuple = heap_copytuple(systable_getnext(scan));
	if (tuple == NULL)
		elog(ERROR, "could not find object %u in catalog %u", object, class);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tuple;
}

static void
schema_altered(Oid schema)
{
	Oid list = list_table();
	const char *from = OidIsValid(list) ? get_namespace_name(schema) : NULL;
	Form_pg_namespace to;

	if (from == NULL)
		return;
	to = (Form_pg_namespace) GETSTRUCT(altered_row(NamespaceRelationId, schema));
	if (strcmp(from, NameStr(to->nspname)) != 0)
		list_rename_schema(list, from, NameStr(to->nspname));
}

static void
relation_altered(Oid list, Form_pg_class from)
{
	const char *schema = get_namespace_name(from->relnamespace);
	Form_pg_class to =
		(Form_pg_class) GETSTRUCT(altered_row(RelationRelationId, from->oid));

	if (to->relnamespace == from->relnamespace &&
		strcmp(NameStr(to->relname), NameStr(from->relname)) == 0)
		return;
	if (schema != NULL && list_remove(list, schema, NameStr(from->relname)))
		list_add(list, get_namespace_name(to->relnamespace), NameStr(to->relname));
}

static void
relation_dropped(Oid list, Form_pg_class form)
{
	const char *schema = get_namespace_name(form->relnamespace);

	if (schema != NULL)
		list_remove(list, schema, NameStr(form->relname));
}

static void
on_transaction_end(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT && OidIsValid(doomed_index.oid) &&
		!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(doomed_index.oid)))
	{
		Oid list = list_table();

		doomed_index.oid = InvalidOid;
		if (OidIsValid(list))
			relation_dropped(list, &doomed_index);
	}
	if (event == XACT_EVENT_ABORT)
		doomed_index.oid = InvalidOid;
}

/*
 * DROP INDEX CONCURRENTLY fails if its first transaction has written anything, and only
 * its last one drops the index.
 */
static void
index_doomed(Oid list, Form_pg_class form)
{
	static bool watching;

	if (!watching)
		RegisterXactCallback(on_transaction_end, NULL);
	watching = true;
	memcpy(&doomed_index, form, CLASS_TUPLE_SIZE);
}

static void
follow_relation(Oid relid, void (*follow)(Oid list, Form_pg_class form))
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;

	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_class) GETSTRUCT(tuple);
	if (files_obstacle(form) == NULL)
	{
		Oid list = list_table();

		if (OidIsValid(list))
			follow(list, form);
	}
	heap_freetuple(tuple);
}

static void
follow_drop(Oid relid, const ObjectAccessDrop *drop)
{
	/* An index that ALTER TABLE drops of its own accord comes back under its name. */
	if (drop->dropflags & PERFORM_DELETION_INTERNAL)
		return;
	follow_relation(relid, drop->dropflags & PERFORM_DELETION_CONCURRENTLY
							   ? index_doomed
							   : relation_dropped);
}

static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int column,
				 void *details)
{
	if (watch.next != NULL)
		watch.next(access, class, object, column, details);

	if (access == OAT_POST_ALTER && class == NamespaceRelationId)
		schema_altered(object);
	if (class != RelationRelationId || column != 0)
		return;
	if (access == OAT_POST_ALTER)
		follow_relation(object, relation_altered);
	if (access == OAT_DROP)
		follow_drop(object, details);
}

/* Statements inside a function or an extension's script come here by themselves. */
static bool
may_rename_or_drop(const Node *statement)
{
	return IsA(statement, DropStmt) || IsA(statement, DropOwnedStmt) ||
		   IsA(statement, RenameStmt) || IsA(statement, AlterObjectSchemaStmt) ||
		   IsA(statement, AlterTableStmt);
}

static pg_noinline void
run_watched(PlannedStmt *plan, const char *query, bool read_only_tree,
			ProcessUtilityContext context, ParamListInfo params,
			QueryEnvironment *environment, DestReceiver *dest,
			QueryCompletion *completion)
{
	watch_begin(&watch);
	PG_TRY();
	{
		next_process_utility(plan, query, read_only_tree, context, params, environment,
							 dest, completion);
	}
	PG_FINALLY();
	{
		watch_end(&watch);
	}
	PG_END_TRY();
}

static void
on_process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
				   ProcessUtilityContext context, ParamListInfo params,
				   QueryEnvironment *environment, DestReceiver *dest,
				   QueryCompletion *completion)
{
	bool matters = may_rename_or_drop(plan->utilityStmt) && !watch.is_chained;
	ProcessUtility_hook_type run = matters ? run_watched : next_process_utility;

	run(plan, query, read_only_tree, context, params, environment, dest, completion);
}

void
ddl_init(void)
{
	watch.hook = on_object_access;
	next_process_utility =
		ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = on_process_utility;
}
