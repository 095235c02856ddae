/*
 * entries.c
 *		Version 2 of the stored list: one procedure for each name.  See docs/keep.md.
 *
 *		CREATE PROCEDURE buffers.kept_entry_<hash>_<number>()
 *		LANGUAGE sql AS $$SELECT 'public', 'items'$$;
 *		ALTER PROCEDURE ... DEPENDS ON EXTENSION buffers;
 *
 * A table would be published by FOR ALL TABLES, and dumped as data.  An unlogged one is
 * left out of a dump from a standby, and a security label cannot be restored without its
 * provider.  A procedure is dumped as schema, restores on any server, and goes with the
 * extension.  Being one catalog row, it conflicts with no other entry.
 *
 * The procedures are never called, and are written directly, so that they fire no event
 * trigger, get no default privileges and join no extension whose script is running.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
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
#include "utils/syscache.h"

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
			entries = append_entry(entries, entry, snapshot);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return entries;
}

static Oid
owner_of_schema(Oid schema)
{
	HeapTuple tuple = SearchSysCache1(NAMESPACEOID, ObjectIdGetDatum(schema));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for namespace %u", schema);
	owner = ((Form_pg_namespace) GETSTRUCT(tuple))->nspowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* Chooses an OID, and a name that ends in it.  A restored entry may have that name. */
static Oid
choose_identity(const KeepList *list, Relation catalog, const KeptName *name,
				Name procedure)
{
	NameData prefix = procedure_prefix(name);
	Oid oid;

	do
	{
		oid = GetNewOidWithIndex(catalog, ProcedureOidIndexId, Anum_pg_proc_oid);
		namestrcpy(procedure, psprintf("%s%u", NameStr(prefix), oid));
	} while (SearchSysCacheExists3(PROCNAMEARGSNSP, NameGetDatum(procedure),
								   PointerGetDatum(buildoidvector(NULL, 0)),
								   ObjectIdGetDatum(list->schema)));
	return oid;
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

/* Makes the rows that the two statements at the top of this file would. */
static void
create_procedure(const KeepList *list, const KeptName *name)
{
	Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
	NameData procedure;
	ObjectAddress self = {ProcedureRelationId,
						  choose_identity(list, catalog, name, &procedure), 0};
	Oid owner = owner_of_schema(list->schema);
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

/* Call once the entry's row is deleted. */
void
entries_forget_dependencies(const StoredName *entry)
{
	deleteDependencyRecordsFor(ProcedureRelationId, entry->procedure, false);
	deleteSharedDependencyRecordsFor(ProcedureRelationId, entry->procedure, 0);
}
