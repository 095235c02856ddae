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

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "utils/builtins.h"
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

static void
schema_altered(Oid schema)
{
	const char *from = get_namespace_name(schema);
	HeapTuple row = read_catalog_row(NamespaceRelationId, schema, SnapshotSelf);
	const char *to = NameStr(((Form_pg_namespace) GETSTRUCT(row))->nspname);
	KeepList list;
	List *names;
	ListCell *cell;

	if (from == NULL || strcmp(from, to) == 0)
		return;
	lock_await_rename(NamespaceRelationId, schema);
	names = list_find_nonempty(&list) ? list_names(&list) : NIL;
	foreach (cell, names)
	{
		const KeptName *name = lfirst(cell);
		KeptName renamed = list_name(to, NameStr(name->relation));

		CHECK_FOR_INTERRUPTS();
		if (strcmp(NameStr(name->schema), from) == 0 && entries_delete(&list, name))
			list_add(&list, &renamed);
	}
}

/*
 * Takes no lock, so that a command on a relation that is not kept waits for nothing.  The
 * schema may be renamed meanwhile, but one snapshot shows it and the list in agreement.
 */
static bool
is_listed(const KeepList *list, Form_pg_class form)
{
	Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(ProcedureRelationId));
	HeapTuple schema =
		read_catalog_row(NamespaceRelationId, form->relnamespace, snapshot);
	KeptName name = list_name(NameStr(((Form_pg_namespace) GETSTRUCT(schema))->nspname),
							  NameStr(form->relname));
	bool listed = entries_read(list, &name, snapshot) != NIL;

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
	name = lock_name_in_schema(form->relnamespace, NameStr(form->relname));
	return entries_delete(list, &name);
}

static void
relation_altered(Form_pg_class from)
{
	HeapTuple row = read_catalog_row(RelationRelationId, from->oid, SnapshotSelf);
	Form_pg_class to = (Form_pg_class) GETSTRUCT(row);
	KeepList list;

	if (to->relnamespace == from->relnamespace &&
		strcmp(NameStr(to->relname), NameStr(from->relname)) == 0)
		return;

	/* An index changes its name under a lock that lets keep() in. */
	lock_await_rename(RelationRelationId, from->oid);
	if (list_find_nonempty(&list) && unlist(&list, from))
	{
		KeptName name = lock_name_in_schema(to->relnamespace, NameStr(to->relname));

		list_add(&list, &name);
	}
}

static void
report_unlisted(Form_pg_class form)
{
	ereport(
		NOTICE,
		errmsg("relation \"%s\" is dropped, and no longer kept", NameStr(form->relname)),
		errhint("If another takes its place, call buffers.keep() for that."));
}

static void
relation_dropped(Form_pg_class form)
{
	KeepList list;

	if (list_find_nonempty(&list) && unlist(&list, form))
		report_unlisted(form);
}

static void
note_dropped(Form_pg_class form)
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
note_rebuilt(Form_pg_class form)
{
	Oid table = IndexGetRelation(form->oid, true);
	Oid root = OidIsValid(table) ? root_of(form->oid) : InvalidOid;
	MemoryContext outer;
	RebuiltIndex *index;
	KeepList list;

	if (!OidIsValid(root) || !list_find_nonempty(&list) || !is_listed(&list, form))
		return;
	outer = MemoryContextSwitchTo(command.memory);
	index = palloc(sizeof(RebuiltIndex));
	*index = (RebuiltIndex){
		.name = lock_name_in_schema(form->relnamespace, NameStr(form->relname)),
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
			KeptName name = lock_name_in_schema(RelationGetNamespace(table),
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

		if (entries_delete(list, &index->name))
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
								  ObjectIdGetDatum(dropped->form.relnamespace))
				? unlist(list, &dropped->form)
				: entries_delete(list, &dropped->name))
			report_unlisted(&dropped->form);
	}
}

/* The command has succeeded, and its last transaction is still open. */
void
ddl_follow_drops(void)
{
	KeepList list;

	if ((command.dropped == NIL && command.rebuilt == NIL) || !list_find_nonempty(&list))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	CommandCounterIncrement();
	unlist_dropped(&list);
	relist_rebuilt(&list);
	PopActiveSnapshot();
	CommandCounterIncrement();
}

static void
follow_relation(Oid relid, void (*follow)(Form_pg_class form))
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;

	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_class) GETSTRUCT(tuple);
	if (files_obstacle(form) == NULL)
		follow(form);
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
