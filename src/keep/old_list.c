/*
 * old_list.c
 *		Version 1 of the stored list: the table buffers.keep_list of release 1.1.
 *
 * A database has it until ALTER EXTENSION buffers UPDATE.  It is accessed as a catalog
 * is, so that neither the user's privileges nor the isolation level matter.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/indexing.h"
#include "utils/fmgroids.h"

#include "keep/internal.h"

#define COLUMNS 2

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

	return columns->natts == COLUMNS && is_name_column(columns, 0) &&
		   is_name_column(columns, 1);
}

List *
old_list_read(const KeepList *list, const KeptName *name, Snapshot snapshot)
{
	Relation table = try_table_open(list->relid, AccessShareLock);
	List *entries = NIL;
	ScanKeyData keys[COLUMNS];
	SysScanDesc scan;
	HeapTuple tuple;

	if (table == NULL)
		return NIL;
	if (name != NULL)
	{
		ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_NAMEEQ,
					NameGetDatum(&name->schema));
		ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_NAMEEQ,
					NameGetDatum(&name->relation));
	}
	list_free(RelationGetIndexList(table)); /* which sets rd_pkindex */
	scan = systable_beginscan(table, table->rd_pkindex, OidIsValid(table->rd_pkindex),
							  snapshot, name != NULL && is_intact(table) ? COLUMNS : 0,
							  keys);
	while (is_intact(table) && (tuple = systable_getnext(scan)) != NULL)
	{
		Datum values[COLUMNS];
		bool nulls[COLUMNS];
		Entry entry = {.row = tuple->t_self};

		heap_deform_tuple(tuple, RelationGetDescr(table), values, nulls);
		if (nulls[0] || nulls[1])
			continue;
		entry.name = (KeptName){*DatumGetName(values[0]), *DatumGetName(values[1])};
		entries = append_entry(entries, entry, snapshot);
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return entries;
}

void
old_list_insert(const KeepList *list, const KeptName *name)
{
	Relation table = table_open(list->relid, RowExclusiveLock);
	Datum values[COLUMNS] = {NameGetDatum(&name->schema), NameGetDatum(&name->relation)};
	bool nulls[COLUMNS] = {false, false};

	if (!is_intact(table))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the columns of table \"buffers.keep_list\" have been altered"),
				errhint("Drop the extension and create it again."));
	CatalogTupleInsert(table, heap_form_tuple(RelationGetDescr(table), values, nulls));
	table_close(table, NoLock);
}
