/*
 * list.c
 *		Reads and writes the table buffers.keep_list.
 *
 * It holds names, not OIDs: REINDEX CONCURRENTLY gives an index a new OID, and a restore
 * fills the table before it creates any index.  It is accessed as a catalog is, so that
 * neither the user's privileges nor the isolation level matter.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "keep/internal.h"

#define LIST_COLUMNS 2

typedef struct Entry
{
	NameData schema;
	NameData name;
	ItemPointerData row;
} Entry;

/* InvalidOid where the extension is absent or at 1.0.  Anyone may own a namesake. */
Oid
list_table(void)
{
	Oid schema = get_namespace_oid("buffers", true);
	Oid list = OidIsValid(schema) ? get_relname_relid("keep_list", schema) : InvalidOid;
	Oid extension;

	if (!OidIsValid(list))
		return InvalidOid;
	extension = getExtensionOfObject(RelationRelationId, list);
	if (!OidIsValid(extension) || extension != get_extension_oid("buffers", true))
		return InvalidOid;
	return list;
}

static bool
is_name_column(TupleDesc columns, int number)
{
	Form_pg_attribute column = TupleDescAttr(columns, number);

	return column->atttypid == NAMEOID && column->attnotnull;
}

/* A superuser can alter the table, which must not crash the server. */
static bool
is_intact(Relation table)
{
	TupleDesc columns = RelationGetDescr(table);

	return columns->natts == LIST_COLUMNS && is_name_column(columns, 0) &&
		   is_name_column(columns, 1);
}

/*
 * The entries with this schema and name, where NULL matches any.  With "uncommitted",
 * also those that other transactions are still adding.  Leaves no lock.
 */
static List *
read_entries(Oid list, const char *schema, const char *name, bool uncommitted)
{
	Relation table = try_table_open(list, AccessShareLock);
	List *entries = NIL;
	SnapshotData dirty;
	SysScanDesc scan;
	HeapTuple tuple;

	if (table == NULL)
		return NIL;
	InitDirtySnapshot(dirty);
	scan = systable_beginscan(table, InvalidOid, false, uncommitted ? &dirty : NULL, 0,
							  NULL);
	while (is_intact(table) && (tuple = systable_getnext(scan)) != NULL)
	{
		Datum values[LIST_COLUMNS];
		bool nulls[LIST_COLUMNS];
		Entry *entry;

		heap_deform_tuple(tuple, RelationGetDescr(table), values, nulls);
		if (nulls[0] || nulls[1] ||
			(schema != NULL && namestrcmp(DatumGetName(values[0]), schema) != 0) ||
			(name != NULL && namestrcmp(DatumGetName(values[1]), name) != 0))
			continue;
		entry = palloc(sizeof(Entry));
		*entry =
			(Entry){*DatumGetName(values[0]), *DatumGetName(values[1]), tuple->t_self};
		entries = lappend(entries, entry);
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return entries;
}

/* The OIDs of the listed relations.  A name may have none, as during a restore. */
List *
list_relations(Oid list, bool uncommitted, bool *any_rows)
{
	List *entries = read_entries(list, NULL, NULL, uncommitted);
	List *relids = NIL;
	ListCell *cell;

	foreach (cell, entries)
	{
		const Entry *entry = lfirst(cell);
		Oid schema = get_namespace_oid(NameStr(entry->schema), true);
		Oid relid = get_relname_relid(NameStr(entry->name), schema);

		if (OidIsValid(relid))
			relids = lappend_oid(relids, relid);
	}
	if (any_rows != NULL)
		*any_rows = entries != NIL;
	return relids;
}

bool
list_has(Oid list, const char *schema, const char *name)
{
	return read_entries(list, schema, name, false) != NIL;
}

/* Does nothing if the name is listed already. */
void
list_add(Oid list, const char *schema, const char *name)
{
	Relation table = table_open(list, RowExclusiveLock);
	Entry entry;
	Datum values[LIST_COLUMNS] = {NameGetDatum(&entry.schema), NameGetDatum(&entry.name)};
	bool nulls[LIST_COLUMNS] = {false, false};

	if (!is_intact(table))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the columns of table \"buffers.keep_list\" have been altered"),
				errhint("Drop the extension and create it again."));
	namestrcpy(&entry.schema, schema);
	namestrcpy(&entry.name, name);
	if (!list_has(list, schema, name))
		CatalogTupleInsert(table,
						   heap_form_tuple(RelationGetDescr(table), values, nulls));
	table_close(table, NoLock);
}

/* Returns false if the name is not listed, or another transaction removed it first. */
bool
list_remove(Oid list, const char *schema, const char *name)
{
	Relation table;
	List *entries;
	ListCell *cell;
	bool removed = false;

	if (!list_has(list, schema, name))
		return false;

	/* Rows are read again under the lock, for VACUUM FULL moves them. */
	table = table_open(list, RowExclusiveLock);
	entries = read_entries(list, schema, name, false);
	foreach (cell, entries)
	{
		Entry *entry = lfirst(cell);
		TM_FailureData failure;

		if (table_tuple_delete(table, &entry->row, GetCurrentCommandId(true), SnapshotAny,
							   InvalidSnapshot, true, &failure, false) == TM_Ok)
			removed = true;
	}
	table_close(table, NoLock);
	return removed;
}

void
list_rename_schema(Oid list, const char *from, const char *to)
{
	List *entries = read_entries(list, from, NULL, false);
	ListCell *cell;

	foreach (cell, entries)
	{
		const Entry *entry = lfirst(cell);

		if (list_remove(list, from, NameStr(entry->name)))
			list_add(list, to, NameStr(entry->name));
	}
}
