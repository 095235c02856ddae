/*
 * list.c
 *		A database's list of kept relations.
 *
 * It holds names, not OIDs: REINDEX CONCURRENTLY gives an index a new OID, and a restore
 * fills the list before it creates any index.
 *
 * The list as a whole is never locked.  Two locks, which the server does not use, keep
 * a name from changing while its entry does: one on the relation, and then one on its
 * schema.  Two transactions can still insert the same name, so readers skip duplicates.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "keep/internal.h"

/* The sub-ID of our locks on objects.  The server's have 0. */
#define NAME_LOCK 1

/* Is buffers.keep_list of this kind, and the extension's?  Anyone may own a namesake. */
static bool
find_relation(KeepList *list, char kind)
{
	list->schema = get_namespace_oid("buffers", true);
	list->relid = get_relname_relid("keep_list", list->schema);
	if (get_rel_relkind(list->relid) != kind)
		return false;
	list->extension = getExtensionOfObject(RelationRelationId, list->relid);
	return OidIsValid(list->extension) &&
		   list->extension == get_extension_oid("buffers", true);
}

/* False where the extension is absent, or older than 2.0. */
bool
list_find(KeepList *list)
{
	return find_relation(list, RELKIND_VIEW);
}

/* The table in which 1.1 stored the list, or InvalidOid.  Only the update reads it. */
Oid
list_find_old_table(void)
{
	KeepList list;

	return find_relation(&list, RELKIND_RELATION) ? list.relid : InvalidOid;
}

/* Padded with zeroes, so that memcmp() compares two. */
KeptName
list_name(const char *schema, const char *relation)
{
	KeptName name;

	namestrcpy(&name.schema, schema);
	namestrcpy(&name.relation, relation);
	return name;
}

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	const StoredName *left = lfirst(a);
	const StoredName *right = lfirst(b);

	return memcmp(&left->name, &right->name, sizeof(KeptName));
}

/* The entries' distinct names, in order. */
static List *
names_of(List *entries)
{
	List *names = NIL;
	ListCell *cell;

	list_sort(entries, compare_entries);
	foreach (cell, entries)
	{
		StoredName *entry = lfirst(cell);

		if (names == NIL || memcmp(llast(names), &entry->name, sizeof(KeptName)) != 0)
			names = lappend(names, &entry->name);
	}
	return names;
}

/* Returns a list of KeptName. */
List *
list_names(const KeepList *list)
{
	return names_of(entries_read(list, NULL, NULL));
}

/* With "uncommitted", includes the names that other transactions are still adding. */
Listing
list_resolve(const KeepList *list, bool uncommitted)
{
	Listing listing = {0};
	SnapshotData dirty;
	List *entries;
	List *names;
	ListCell *cell;

	InitDirtySnapshot(dirty);
	entries = entries_read(list, NULL, uncommitted ? &dirty : NULL);
	foreach (cell, entries)
	{
		const StoredName *entry = lfirst(cell);

		listing.is_unsettled |= entry->is_unsettled;
	}
	names = names_of(entries);
	listing.names = list_length(names);
	foreach (cell, names)
	{
		const KeptName *name = lfirst(cell);
		Oid schema = get_namespace_oid(NameStr(name->schema), true);
		Oid relid = get_relname_relid(NameStr(name->relation), schema);

		if (OidIsValid(relid))
			listing.relids = lappend_oid(listing.relids, relid);
	}
	return listing;
}

bool
list_has(const KeepList *list, const KeptName *name, Snapshot snapshot)
{
	return entries_read(list, name, snapshot) != NIL;
}

/* Does nothing, and returns false, if the name is listed already. */
bool
list_add(const KeepList *list, const KeptName *name)
{
	if (list_has(list, name, NULL))
		return false;
	entries_insert(list, name);
	return true;
}

/* Returns false if the name is not listed, or another transaction removed it first. */
bool
list_remove(const KeepList *list, const KeptName *name)
{
	/* The rows are read under this lock, for VACUUM FULL moves them. */
	Relation table = table_open(ProcedureRelationId, RowExclusiveLock);
	List *entries = entries_read(list, name, NULL);
	ListCell *cell;
	bool removed = false;

	foreach (cell, entries)
	{
		StoredName *entry = lfirst(cell);
		TM_FailureData failure;

		if (table_tuple_delete(table, &entry->row, GetCurrentCommandId(true), SnapshotAny,
							   InvalidSnapshot, true, &failure, false) != TM_Ok)
			continue;
		removed = true;
		entries_forget_dependencies(entry);
	}
	table_close(table, RowExclusiveLock);
	return removed;
}

void
list_clear(const KeepList *list)
{
	List *names = list_names(list);
	ListCell *cell;

	foreach (cell, names)
	{
		CHECK_FOR_INTERRUPTS();
		list_remove(list, lfirst(cell));
	}
	CommandCounterIncrement();
}

/* Waits for other transactions that keep, release or rename the relation. */
void
list_lock_relation_name(Oid relid)
{
	LockDatabaseObject(RelationRelationId, relid, NAME_LOCK, ExclusiveLock);
}

/* A relation's name in this schema, which keeps its own until the transaction ends. */
KeptName
list_lock_name(Oid schema, const char *relation)
{
	const char *schema_name;

	LockDatabaseObject(NamespaceRelationId, schema, NAME_LOCK, ShareLock);
	schema_name = get_namespace_name(schema);
	if (schema_name == NULL)
		elog(ERROR, "cache lookup failed for namespace %u", schema);
	return list_name(schema_name, relation);
}

/* Call while the caches still give the schema's old name. */
void
list_rename_schema(const KeepList *list, Oid schema, const char *to)
{
	char *from = get_namespace_name(schema);
	List *names;
	ListCell *cell;

	LockDatabaseObject(NamespaceRelationId, schema, NAME_LOCK, ExclusiveLock);
	names = list_names(list);
	foreach (cell, names)
	{
		const KeptName *name = lfirst(cell);
		KeptName renamed = list_name(to, NameStr(name->relation));

		CHECK_FOR_INTERRUPTS();
		if (strcmp(NameStr(name->schema), from) == 0 && list_remove(list, name))
			list_add(list, &renamed);
	}
}
