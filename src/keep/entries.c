/*
 * entries.c
 *		The stored list: one procedure for each name.  See docs/keep-design.md.
 *
 * The procedures are never called, and are written directly, so that they fire no event
 * trigger, get no default privileges and join no extension whose script is running.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "port/pg_crc32c.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "keep/internal.h"

#define BEFORE_SCHEMA "SELECT '"
#define BEFORE_RELATION ", '"

/* Only ASCII characters count, since a restore may change the encoding of the others. */
static void
hash_ascii(pg_crc32c *hash, const char *text)
{
	for (; *text != '\0'; text++)
		if (!IS_HIGHBIT_SET(*text))
			COMP_CRC32C(*hash, text, 1);
}

/* How the procedure of this name begins. */
static NameData
procedure_prefix(const KeptName *name)
{
	NameData prefix = {0};
	pg_crc32c hash;

	INIT_CRC32C(hash);
	hash_ascii(&hash, NameStr(name->schema));
	hash_ascii(&hash, ".");
	hash_ascii(&hash, NameStr(name->relation));
	FIN_CRC32C(hash);
	snprintf(NameStr(prefix), NAMEDATALEN, ENTRY_PREFIX "%08x_", hash);
	return prefix;
}

static void
write_name(StringInfo body, const char *before, const char *name)
{
	appendStringInfoString(body, before);
	for (; *name != '\0'; name++)
	{
		if (*name == '\'')
			appendStringInfoChar(body, '\'');
		appendStringInfoChar(body, *name);
	}
	appendStringInfoChar(body, '\'');
}

/* Reads what write_name() wrote into a zeroed name.  Returns what follows, or NULL. */
static const char *
read_name(const char *body, const char *before, Name name)
{
	if (body == NULL || strncmp(body, before, strlen(before)) != 0)
		return NULL;
	body += strlen(before);
	for (int length = 0; length < NAMEDATALEN && *body != '\0'; length++)
	{
		if (*body == '\'' && *++body != '\'')
			return body;
		NameStr(*name)[length] = *body++;
	}
	return NULL;
}

/* Returns false for a row of pg_proc that is no entry. */
static bool
read_entry(const KeepList *list, Relation catalog, HeapTuple tuple, StoredName *entry)
{
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(tuple);
	bool is_null;
	char *body;
	const char *rest;

	if (form->pronamespace != list->schema || form->prokind != PROKIND_PROCEDURE)
		return false;
	*entry = (StoredName){.row = tuple->t_self, .procedure = form->oid};
	body = TextDatumGetCString(
		heap_getattr(tuple, Anum_pg_proc_prosrc, RelationGetDescr(catalog), &is_null));
	rest = read_name(body, BEFORE_SCHEMA, &entry->name.schema);
	rest = read_name(rest, BEFORE_RELATION, &entry->name.relation);
	pfree(body);
	return rest != NULL;
}

/* A NULL name reads every entry, and a NULL snapshot is the catalogs'. */
List *
entries_read(const KeepList *list, const KeptName *name, Snapshot snapshot)
{
	Relation catalog = table_open(ProcedureRelationId, AccessShareLock);
	NameData first = name != NULL ? procedure_prefix(name) : (NameData){ENTRY_PREFIX};
	NameData end = first;
	List *entries = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	StoredName entry;

	NameStr(end)[strlen(NameStr(end)) - 1]++;
	ScanKeyInit(&keys[0], Anum_pg_proc_proname, BTGreaterEqualStrategyNumber, F_NAMEGE,
				NameGetDatum(&first));
	ScanKeyInit(&keys[1], Anum_pg_proc_proname, BTLessStrategyNumber, F_NAMELT,
				NameGetDatum(&end));
	scan = systable_beginscan(catalog, ProcedureNameArgsNspIndexId, true, snapshot,
							  lengthof(keys), keys);
	while ((tuple = systable_getnext(scan)) != NULL)
		if (read_entry(list, catalog, tuple, &entry) &&
			(name == NULL || memcmp(&entry.name, name, sizeof(KeptName)) == 0))
			entries =
				lappend(entries, memcpy(palloc(sizeof(entry)), &entry, sizeof(entry)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return entries;
}

/* Does any procedure depend on the extension?  This does not open pg_proc. */
bool
entries_exist(const KeepList *list)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;
	bool found = false;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(ExtensionRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(list->extension));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, lengthof(keys),
							  keys);
	while (!found && (tuple = systable_getnext(scan)) != NULL)
		found = ((Form_pg_depend) GETSTRUCT(tuple))->deptype == DEPENDENCY_AUTO_EXTENSION;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

/* An open transaction's procedure counts too, for we would wait for it and then fail. */
static bool
is_taken(Relation catalog, Name procedure)
{
	SnapshotData dirty;
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	InitDirtySnapshot(dirty);
	ScanKeyInit(&key, Anum_pg_proc_proname, BTEqualStrategyNumber, F_NAMEEQ,
				NameGetDatum(procedure));
	scan =
		systable_beginscan(catalog, ProcedureNameArgsNspIndexId, true, &dirty, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	return found;
}

/* The number follows from the name, so that equal lists give equal dumps. */
static NameData
choose_procedure_name(Relation catalog, const KeptName *name)
{
	NameData prefix = procedure_prefix(name);
	NameData procedure;
	pg_crc32c number;

	INIT_CRC32C(number);
	COMP_CRC32C(number, name, sizeof(KeptName));
	do
		namestrcpy(&procedure, psprintf("%s%u", NameStr(prefix), number++));
	while (is_taken(catalog, &procedure));
	return procedure;
}

static text *
body_of(const KeptName *name)
{
	StringInfoData body;

	initStringInfo(&body);
	write_name(&body, BEFORE_SCHEMA, NameStr(name->schema));
	write_name(&body, BEFORE_RELATION, NameStr(name->relation));
	return cstring_to_text(body.data);
}

/* Makes the rows that CREATE PROCEDURE and ALTER PROCEDURE DEPENDS ON would. */
static void
create_procedure(const KeepList *list, const KeptName *name)
{
	Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
	NameData procedure = choose_procedure_name(catalog, name);
	ObjectAddress self = {
		ProcedureRelationId,
		GetNewOidWithIndex(catalog, ProcedureOidIndexId, Anum_pg_proc_oid), 0};
	HeapTuple schema = read_catalog_row(NamespaceRelationId, list->schema, NULL);
	Oid owner = ((Form_pg_namespace) GETSTRUCT(schema))->nspowner;
	Datum values[Natts_pg_proc] = {
		[Anum_pg_proc_oid - 1] = ObjectIdGetDatum(self.objectId),
		[Anum_pg_proc_proname - 1] = NameGetDatum(&procedure),
		[Anum_pg_proc_pronamespace - 1] = ObjectIdGetDatum(list->schema),
		[Anum_pg_proc_proowner - 1] = ObjectIdGetDatum(owner),
		[Anum_pg_proc_prolang - 1] = ObjectIdGetDatum(SQLlanguageId),
		[Anum_pg_proc_procost - 1] = Float4GetDatum(100),
		[Anum_pg_proc_prokind - 1] = CharGetDatum(PROKIND_PROCEDURE),
		[Anum_pg_proc_provolatile - 1] = CharGetDatum(PROVOLATILE_VOLATILE),
		[Anum_pg_proc_proparallel - 1] = CharGetDatum(PROPARALLEL_UNSAFE),
		[Anum_pg_proc_prorettype - 1] = ObjectIdGetDatum(VOIDOID),
		[Anum_pg_proc_proargtypes - 1] = PointerGetDatum(buildoidvector(NULL, 0)),
		[Anum_pg_proc_prosrc - 1] = PointerGetDatum(body_of(name))};
	bool nulls[Natts_pg_proc];

	for (int i = 0; i < Natts_pg_proc; i++)
		nulls[i] = !TupleDescAttr(RelationGetDescr(catalog), i)->attnotnull;
	CatalogTupleInsert(catalog,
					   heap_form_tuple(RelationGetDescr(catalog), values, nulls));
	table_close(catalog, RowExclusiveLock);

	recordDependencyOn(&self, &(ObjectAddress){NamespaceRelationId, list->schema, 0},
					   DEPENDENCY_NORMAL);
	recordDependencyOn(&self, &(ObjectAddress){ExtensionRelationId, list->extension, 0},
					   DEPENDENCY_AUTO_EXTENSION);
	recordDependencyOnOwner(ProcedureRelationId, self.objectId, owner);
}

/*
 * Does nothing if the extension has just been dropped.  An entry that outlived its schema
 * would make pg_dump fail.
 */
void
entries_insert(const KeepList *list, const KeptName *name)
{
	LockDatabaseObject(ExtensionRelationId, list->extension, 0, AccessShareLock);
	if (get_extension_name(list->extension) != NULL)
		create_procedure(list, name);
}

/* Returns false if the name is not listed, or another transaction removed it first. */
bool
entries_delete(const KeepList *list, const KeptName *name)
{
	/* The rows are read under this lock, for VACUUM FULL moves them. */
	Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
	List *entries = entries_read(list, name, NULL);
	ListCell *cell;
	bool removed = false;

	foreach (cell, entries)
	{
		StoredName *entry = lfirst(cell);
		TM_FailureData failure;

		if (table_tuple_delete(catalog, &entry->row, GetCurrentCommandId(true),
							   SnapshotAny, InvalidSnapshot, true, &failure,
							   false) != TM_Ok)
			continue;
		removed = true;
		deleteDependencyRecordsFor(ProcedureRelationId, entry->procedure, false);
		deleteSharedDependencyRecordsFor(ProcedureRelationId, entry->procedure, 0);
	}
	table_close(catalog, RowExclusiveLock);
	return removed;
}
