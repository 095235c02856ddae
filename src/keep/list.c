/*
 * list.c
 *		A database's list of kept relations.
 *
 * It holds names, not OIDs: REINDEX CONCURRENTLY gives an index a new OID, and a restore
 * fills the list before it creates any index.
 *
 * Two transactions can insert the same name, so readers skip duplicates.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "keep/internal.h"

/* Is buffers.keep_list of this kind, and the extension's?  Anyone may own a namesake. */
static bool
find_relation(KeepList *list, char kind, bool needs_entries)
{
	list->schema = get_namespace_oid("buffers", true);
	list->relid = get_relname_relid("keep_list", list->schema);
	if (get_rel_relkind(list->relid) != kind)
		return false;
	list->extension = getExtensionOfObject(RelationRelationId, list->relid);
	return OidIsValid(list->extension) && (!needs_entries || entries_exist(list)) &&
		   list->extension == get_extension_oid("buffers", true);
}

/* False where the extension is absent, or older than 2.0. */
bool
list_find(KeepList *list)
{
	return find_relation(list, RELKIND_VIEW, false);
}

/* Also false if nothing is listed.  Then it opens no catalog that a DROP would not. */
bool
list_find_nonempty(KeepList *list)
{
	return find_relation(list, RELKIND_VIEW, true);
}

/* The table in which 1.1 stored the list, or InvalidOid.  Only the update reads it. */
Oid
list_find_old_table(void)
{
	KeepList list;

	return find_relation(&list, RELKIND_RELATION, false) ? list.relid : InvalidOid;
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

/* The distinct names, in order, as a list of KeptName. */
List *
list_names(const KeepList *list)
{
	List *entries = entries_read(list, NULL, NULL);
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

/* The OIDs of the relations that have these names.  During a restore, some have none. */
List *
list_resolve(List *names)
{
	List *relids = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		const KeptName *name = lfirst(cell);
		Oid schema = get_namespace_oid(NameStr(name->schema), true);
		Oid relid = get_relname_relid(NameStr(name->relation), schema);

		if (OidIsValid(relid))
			relids = lappend_oid(relids, relid);
	}
	return relids;
}

/* Does nothing, and returns false, if the name is listed already. */
bool
list_add(const KeepList *list, const KeptName *name)
{
	if (entries_read(list, name, NULL) != NIL)
		return false;
	entries_insert(list, name);
	return true;
}
