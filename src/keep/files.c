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
#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "keep/internal.h"

/* What files_of() has found so far. */
typedef struct Search
{
	KeptSet set;
	int capacity;
	KeptFile common; /* what the files of the table or partition at hand share */
} Search;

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
BlockNumber
files_size(Storage storage)
{
	BlockNumber pages = 0;
	char path[MAXPGPATH];
	struct stat status;

	do
	{
		storage_segment_path(storage, MAIN_FORKNUM, pages / RELSEG_SIZE, path);
		if (stat(path, &status) != 0)
			break;
		pages += (BlockNumber) (status.st_size / BLCKSZ);
	} while (status.st_size == (off_t) RELSEG_SIZE * BLCKSZ);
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

/* Unlike get_index_isvalid(), accepts an index that has just been dropped. */
static bool
index_is_valid(Oid index)
{
	HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
	bool is_valid;

	if (!HeapTupleIsValid(tuple))
		return false;
	is_valid = ((Form_pg_index) GETSTRUCT(tuple))->indisvalid;
	ReleaseSysCache(tuple);
	return is_valid;
}

/* Adds the relation's file, if it has one.  Returns whether that has pages. */
static bool
add_file(Search *search, const FormData_pg_class *form)
{
	KeptFile file = search->common;

	if (!RELKIND_HAS_STORAGE(form->relkind) ||
		(form->relpersistence != RELPERSISTENCE_PERMANENT && RecoveryInProgress()))
		return false;
	STORAGE_TABLESPACE(file.storage) =
		OidIsValid(form->reltablespace) ? form->reltablespace : MyDatabaseTableSpace;
	STORAGE_DATABASE(file.storage) = MyDatabaseId;
	STORAGE_NUMBER(file.storage) = form->relfilenode;
	file.relid = form->oid;
	file.pages = files_size(file.storage);
	file.is_invalid = form->relkind == RELKIND_INDEX && !index_is_valid(form->oid);
	if (search->set.count == search->capacity)
	{
		search->capacity *= 2;
		search->set.files =
			repalloc(search->set.files, search->capacity * sizeof(KeptFile));
	}
	search->set.files[search->set.count++] = file;
	return file.pages > 0;
}

static void
add_indexes(Search *search, Oid table)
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
			add_file(search, &form);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* A relation's own file, and its TOAST data if it has any. */
static void
add_member(Search *search, Oid relid, int64 newness)
{
	FormData_pg_class form;
	FormData_pg_class toast;

	CHECK_FOR_INTERRUPTS();
	search->common = (KeptFile){.member = relid, .newness = newness};
	if (read_class(relid, &form) && add_file(search, &form) &&
		read_class(form.reltoastrelid, &toast) && add_file(search, &toast))
		add_indexes(search, toast.oid);
}

static void
add_relation(Search *search, Oid relid)
{
	FormData_pg_class form;
	int first = search->set.count;
	KeptSet added;
	BlockNumber size;
	List *partitions;
	ListCell *cell;

	if (!read_class(relid, &form) || files_obstacle(&form) != NULL)
		return;
	add_member(search, relid, PG_INT64_MIN);
	partitions = partition_leaves(relid);
	foreach (cell, partitions)
		add_member(search, lfirst_oid(cell), partition_newness(lfirst_oid(cell)));

	added = (KeptSet){search->set.files + first, search->set.count - first};
	size = (BlockNumber) Min(files_demand(added).pages, MaxBlockNumber);
	for (int i = 0; i < added.count; i++)
		added.files[i].relation_pages = size;
}

/* Of a file that is listed twice, as a partition can be, qunique() keeps the first. */
static int
compare_found(const void *a, const void *b)
{
	int order = storage_compare(a, b);

	return order != 0 ? order : files_compare_claims(a, b);
}

/* The files of these relations of this database.  None has a share yet. */
KeptSet
files_of(List *relids)
{
	Search search = {.set.files = palloc(sizeof(KeptFile)), .capacity = 1};
	KeptSet *set = &search.set;
	ListCell *cell;

	foreach (cell, relids)
		add_relation(&search, lfirst_oid(cell));
	qsort(set->files, set->count, sizeof(KeptFile), compare_found);
	set->count = (int) qunique(set->files, set->count, sizeof(KeptFile), storage_compare);
	return *set;
}

/*
 * The order in which files get their shares: those of the smallest listed relation first,
 * and of these the newest.  Empty files come last, to be left out if there are too many.
 */
int
files_compare_claims(const void *left, const void *right)
{
	const KeptFile *a = left;
	const KeptFile *b = right;

	if ((a->pages == 0) != (b->pages == 0))
		return a->pages == 0 ? 1 : -1;
	if (a->relation_pages != b->relation_pages)
		return a->relation_pages < b->relation_pages ? -1 : 1;
	if (a->newness != b->newness)
		return a->newness > b->newness ? -1 : 1;
	if (a->member != b->member)
		return a->member > b->member ? -1 : 1;
	return a->relid != b->relid ? (a->relid < b->relid ? -1 : 1) : storage_compare(a, b);
}

KeptFile *
files_find(KeptSet set, Storage storage)
{
	return bsearch(&storage, set.files, set.count, sizeof(KeptFile), storage_compare);
}

Demand
files_demand(KeptSet set)
{
	Demand demand = {0};

	for (int i = 0; i < set.count; i++)
	{
		demand.pages += set.files[i].pages;
		demand.files += set.files[i].pages > 0;
	}
	return demand;
}
