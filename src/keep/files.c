/*
 * files.c
 *		Finds the files that a relation stands for, and their sizes.
 *
 * Nothing here locks the relation, so DDL neither waits nor is waited for.  A file that
 * is replaced meanwhile is missed until the next look.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "keep/internal.h"

/* Why this relation cannot be listed, or NULL. */
const char *
files_obstacle(Form_pg_class form)
{
	if (form->relpersistence == RELPERSISTENCE_TEMP)
		return "It is temporary, and so never in shared_buffers.";
	if (IsCatalogRelationOid(form->oid))
		return "It is a system catalog.";
	if (IsToastNamespace(form->relnamespace))
		return "TOAST data is kept with its table.";
	if (!RELKIND_HAS_TABLE_AM(form->relkind) && !RELKIND_HAS_PARTITIONS(form->relkind) &&
		form->relkind != RELKIND_INDEX)
		return "It is not a table, a materialized view or an index.";
	return NULL;
}

/* Unlike smgrnblocks(), takes a missing file for an empty one. */
static BlockNumber
size_on_disk(Storage storage)
{
	char first[MAXPGPATH];
	char path[MAXPGPATH + sizeof(".4294967295")];
	BlockNumber pages = 0;
	struct stat status;

	storage_path(storage, MAIN_FORKNUM, first);
	strlcpy(path, first, sizeof(path));
	while (stat(path, &status) == 0)
	{
		pages += (BlockNumber) (status.st_size / BLCKSZ);
		if (status.st_size != (off_t) RELSEG_SIZE * BLCKSZ)
			break;
		snprintf(path, sizeof(path), "%s.%u", first, pages / RELSEG_SIZE);
	}
	return pages;
}

/* Copies the fixed part of a relation's row, if it still has one. */
static bool
read_class(Oid relid, FormData_pg_class *form)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		return false;
	memcpy(form, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
	ReleaseSysCache(tuple);
	return true;
}

/* Returns whether the relation has pages, and so was added. */
static bool
add_file(List **files, const FormData_pg_class *form)
{
	KeptFile file = {.relid = form->oid};

	if (!RELKIND_HAS_STORAGE(form->relkind) ||
		(form->relpersistence != RELPERSISTENCE_PERMANENT && RecoveryInProgress()))
		return false;
	STORAGE_TABLESPACE(file.storage) =
		OidIsValid(form->reltablespace) ? form->reltablespace : MyDatabaseTableSpace;
	STORAGE_DATABASE(file.storage) = MyDatabaseId;
	STORAGE_NUMBER(file.storage) = form->relfilenode;
	file.pages = size_on_disk(file.storage);
	if (file.pages > 0)
		*files = lappend(*files, memcpy(palloc(sizeof(file)), &file, sizeof(file)));
	return file.pages > 0;
}

static void
add_indexes(List **files, Oid table)
{
	Relation catalog = table_open(IndexRelationId, AccessShareLock);
	FormData_pg_class form;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_index_indrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(catalog, IndexIndrelidIndexId, true, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		if (read_class(((Form_pg_index) GETSTRUCT(tuple))->indexrelid, &form))
			add_file(files, &form);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* A relation's own file, and its TOAST data if it has any. */
static void
add_member(List **files, Oid relid)
{
	FormData_pg_class form;
	FormData_pg_class toast;

	CHECK_FOR_INTERRUPTS();
	if (read_class(relid, &form) && add_file(files, &form) &&
		read_class(form.reltoastrelid, &toast) && add_file(files, &toast))
		add_indexes(files, toast.oid);
}

static void
add_relation(List **files, Oid relid)
{
	FormData_pg_class form;
	List *members;
	ListCell *cell;

	if (!read_class(relid, &form) || files_obstacle(&form) != NULL)
		return;
	members = RELKIND_HAS_PARTITIONS(form.relkind)
				  ? find_all_inheritors(relid, NoLock, NULL)
				  : list_make1_oid(relid);
	foreach (cell, members)
		add_member(files, lfirst_oid(cell));
}

/* The files with pages of these relations of this database.  None has a share yet. */
KeptSet
files_of(List *relids)
{
	List *files = NIL;
	KeptSet set = {0};
	ListCell *cell;

	foreach (cell, relids)
		add_relation(&files, lfirst_oid(cell));
	set.files = palloc(list_length(files) * sizeof(KeptFile));
	foreach (cell, files)
		set.files[set.count++] = *(const KeptFile *) lfirst(cell);
	list_free_deep(files);
	qsort(set.files, set.count, sizeof(KeptFile), files_compare);
	set.count = (int) qunique(set.files, set.count, sizeof(KeptFile), files_compare);
	return set;
}

/* Each argument is a KeptFile or a Storage. */
int
files_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(Storage));
}

KeptFile *
files_find(KeptSet set, Storage storage)
{
	return bsearch(&storage, set.files, set.count, sizeof(KeptFile), files_compare);
}

uint64
files_pages(KeptSet set)
{
	uint64 pages = 0;

	for (int i = 0; i < set.count; i++)
		pages += set.files[i].pages;
	return pages;
}
