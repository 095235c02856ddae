/*
 * ddl.c
 *		Makes the list follow relations that are renamed, moved or dropped.
 *
 * The server calls the hook before the command's change becomes visible, so the caches
 * still give the old name, and only SnapshotSelf the new one.
 *
 * A DROP removes entries only at its end.  Until then the server may itself be about to
 * delete them, as in DROP OWNED, and would fail on one that is gone.  And DROP INDEX
 * CONCURRENTLY fails if its first transaction has written anything.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "keep/internal.h"

typedef struct DroppedRelation
{
	FormData_pg_class form;
	KeptName name;
} DroppedRelation;

/* A kept index of a partition, which ALTER TABLE has dropped to build it again. */
typedef struct RebuiltIndex
{
	KeptName name;
	Oid table;
	Oid root_schema;
	NameData root; /* its topmost partitioned index, which keeps its name */
} RebuiltIndex;

/* The outermost statement that is being watched. */
typedef struct Command
{
	bool is_running;
	bool is_drop;
	MemoryContext memory; /* outlasts the transactions of a concurrent drop */
	List *dropped;        /* of DroppedRelation */
	List *rebuilt;        /* of RebuiltIndex */
} Command;

static object_access_hook_type next_access_hook;
static bool is_chained;
static Command command;

/* A copy of an object's row as the snapshot shows it, or NULL. */
static HeapTuple
read_row(Oid class, Oid object, Snapshot snapshot)
{
	Relation catalog = table_open(class, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, get_object_attnum_oid(class), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));
	scan =
		systable_beginscan(catalog, get_object_oid_index(class), true, snapshot, 1, &key);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tuple;
}

/* A copy of an object's row as the current command has left it. */
static HeapTuple
altered_row(Oid class, Oid object)
{
	HeapTuple tuple = read_row(class, object, SnapshotSelf);

	if (tuple == NULL)
		elog(ERROR, "could not find object %u in catalog %u", object, class);
	return tuple;
}

static void
schema_altered(Oid schema)
{
	KeepList list;
	const char *from = list_find(&list) ? get_namespace_name(schema) : NULL;
	Form_pg_namespace to;

	if (from == NULL)
		return;
	to = (Form_pg_namespace) GETSTRUCT(altered_row(NamespaceRelationId, schema));
	if (strcmp(from, NameStr(to->nspname)) != 0)
		list_rename_schema(&list, schema, NameStr(to->nspname));
}

/*
 * Takes no lock, so that a command on a relation that is not kept waits for nothing.  The
 * schema may be renamed meanwhile, but one snapshot shows it and the list in agreement.
 */
static bool
is_listed(const KeepList *list, Form_pg_class form)
{
	Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(ProcedureRelationId));
	HeapTuple schema = read_row(NamespaceRelationId, form->relnamespace, snapshot);
	bool listed = false;

	if (schema != NULL)
	{
		KeptName name =
			list_name(NameStr(((Form_pg_namespace) GETSTRUCT(schema))->nspname),
					  NameStr(form->relname));

		listed = list_has(list, &name, snapshot);
		heap_freetuple(schema);
	}
	UnregisterSnapshot(snapshot);
	return listed;
}

/* Returns whether the relation was listed. */
static bool
unlist(const KeepList *list, Form_pg_class form)
{
	KeptName name;

	if (!is_listed(list, form))
		return false;
	name = list_lock_name(form->relnamespace, NameStr(form->relname));
	return list_remove(list, &name);
}

static void
relation_altered(const KeepList *list, Form_pg_class from)
{
	Form_pg_class to =
		(Form_pg_class) GETSTRUCT(altered_row(RelationRelationId, from->oid));

	if (to->relnamespace == from->relnamespace &&
		strcmp(NameStr(to->relname), NameStr(from->relname)) == 0)
		return;

	/* Only an index can change its name under a lock that lets keep() in. */
	if (from->relkind == RELKIND_INDEX || from->relkind == RELKIND_PARTITIONED_INDEX)
		list_lock_relation_name(from->oid);
	if (unlist(list, from))
	{
		KeptName name = list_lock_name(to->relnamespace, NameStr(to->relname));

		list_add(list, &name);
	}
}

static void
relation_dropped(const KeepList *list, Form_pg_class form)
{
	unlist(list, form);
}

static void
note_dropped(const KeepList *list, Form_pg_class form)
{
	const char *schema = get_namespace_name(form->relnamespace);
	MemoryContext outer;
	DroppedRelation *dropped;

	if (schema == NULL)
		return;
	outer = MemoryContextSwitchTo(command.memory);
	dropped = palloc0(sizeof(DroppedRelation));
	memcpy(&dropped->form, form, CLASS_TUPLE_SIZE);
	dropped->name = list_name(schema, NameStr(form->relname));
	command.dropped = lappend(command.dropped, dropped);
	MemoryContextSwitchTo(outer);
}

/* Returns an index's topmost partitioned index, or InvalidOid if it has none. */
static Oid
root_of(Oid index)
{
	List *ancestors = get_partition_ancestors(index);

	return ancestors != NIL ? llast_oid(ancestors) : InvalidOid;
}

static void
note_rebuilt(const KeepList *list, Form_pg_class form)
{
	Oid table = IndexGetRelation(form->oid, true);
	Oid root = OidIsValid(table) ? root_of(form->oid) : InvalidOid;
	MemoryContext outer;
	RebuiltIndex *index;

	if (!OidIsValid(root) || !is_listed(list, form))
		return;
	outer = MemoryContextSwitchTo(command.memory);
	index = palloc(sizeof(RebuiltIndex));
	*index =
		(RebuiltIndex){.name = list_lock_name(form->relnamespace, NameStr(form->relname)),
					   .table = table,
					   .root_schema = get_rel_namespace(root)};
	namestrcpy(&index->root, get_rel_name(root));
	command.rebuilt = lappend(command.rebuilt, index);
	MemoryContextSwitchTo(outer);
}

/* Lists the index that has taken this one's place.  The command has locked its table. */
static void
list_successor(const KeepList *list, const RebuiltIndex *index)
{
	Oid root = get_relname_relid(NameStr(index->root), index->root_schema);
	Relation table =
		OidIsValid(root) ? try_table_open(index->table, AccessShareLock) : NULL;
	ListCell *cell;

	if (table == NULL)
		return;
	foreach (cell, RelationGetIndexList(table))
		if (root_of(lfirst_oid(cell)) == root)
		{
			KeptName name = list_lock_name(RelationGetNamespace(table),
										   get_rel_name(lfirst_oid(cell)));

			list_add(list, &name);
			CommandCounterIncrement();
		}
	table_close(table, NoLock);
}

/* All old names go first, since one index can come back under another's. */
static void
relist_rebuilt(const KeepList *list)
{
	List *removed = NIL;
	ListCell *cell;

	foreach (cell, command.rebuilt)
	{
		RebuiltIndex *index = lfirst(cell);

		if (list_remove(list, &index->name))
			removed = lappend(removed, index);
	}
	CommandCounterIncrement();
	foreach (cell, removed)
		list_successor(list, lfirst(cell));
}

static void
unlist_dropped(const KeepList *list)
{
	ListCell *cell;

	foreach (cell, command.dropped)
	{
		DroppedRelation *dropped = lfirst(cell);

		/* An event trigger may have dropped it in a subtransaction that failed. */
		if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(dropped->form.oid)))
			continue;
		if (SearchSysCacheExists1(NAMESPACEOID,
								  ObjectIdGetDatum(dropped->form.relnamespace)))
			unlist(list, &dropped->form);
		else
			list_remove(list, &dropped->name);
	}
}

/* The command has succeeded, and its last transaction is still open. */
void
ddl_follow_drops(void)
{
	KeepList list;

	if ((command.dropped == NIL && command.rebuilt == NIL) || !list_find(&list))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	CommandCounterIncrement();
	unlist_dropped(&list);
	relist_rebuilt(&list);
	PopActiveSnapshot();
	CommandCounterIncrement();
}

static void
follow_relation(Oid relid, void (*follow)(const KeepList *list, Form_pg_class form))
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;
	KeepList list;

	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_class) GETSTRUCT(tuple);
	if (files_obstacle(form) == NULL && list_find(&list))
		follow(&list, form);
	heap_freetuple(tuple);
}

static void
follow_drop(Oid relid, const ObjectAccessDrop *drop)
{
	/*
	 * An index that ALTER TABLE drops of its own accord comes back under its name, unless
	 * it is a partition, which is named anew.
	 */
	if (drop->dropflags & PERFORM_DELETION_INTERNAL)
	{
		if (command.is_running && !(drop->dropflags & PERFORM_DELETION_CONCURRENTLY))
			follow_relation(relid, note_rebuilt);
	}
	else if (command.is_drop)
		follow_relation(relid, note_dropped);
	else if (!(drop->dropflags & PERFORM_DELETION_CONCURRENTLY))
		follow_relation(relid, relation_dropped);
}

static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int column,
				 void *details)
{
	if (next_access_hook != NULL)
		next_access_hook(access, class, object, column, details);

	if (access == OAT_POST_ALTER && class == NamespaceRelationId)
		schema_altered(object);
	if (class != RelationRelationId || column != 0)
		return;
	if (access == OAT_POST_ALTER)
		follow_relation(object, relation_altered);
	if (access == OAT_DROP)
		follow_drop(object, details);
}

static bool
is_drop(const Node *statement)
{
	return IsA(statement, DropStmt) || IsA(statement, DropOwnedStmt);
}

/* Statements inside a function or an extension's script come here by themselves. */
bool
ddl_needs_watching(const Node *statement)
{
	return !command.is_running &&
		   (is_drop(statement) || IsA(statement, RenameStmt) ||
			IsA(statement, AlterObjectSchemaStmt) || IsA(statement, AlterTableStmt));
}

/*
 * Puts the hook in place for one command.  An object access hook taxes every query, and
 * from version 17 on it disables the search path cache.
 */
void
ddl_begin(const Node *statement)
{
	command = (Command){.is_running = true,
						.is_drop = is_drop(statement),
						.memory = CurrentMemoryContext};
	if (is_chained)
		return;
	next_access_hook = object_access_hook;
	object_access_hook = on_object_access;
	is_chained = true;
}

/* If the command has loaded a library that chained onto the hook, that stays for good. */
void
ddl_end(void)
{
	command = (Command){0};
	if (object_access_hook != on_object_access)
		return;
	object_access_hook = next_access_hook;
	is_chained = false;
}
