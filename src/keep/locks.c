/*
 * locks.c
 *		The heavyweight locks of kept relations.  See docs/keep-design.md.
 *
 * Each is a lock on an object under a sub-ID that the server does not use.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "keep/internal.h"

#define SERVER_LOCK 0
#define OUR_LOCK 1

static LOCKTAG
tag_of(Oid class, Oid object, uint16 sub_id)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, class == DatabaseRelationId ? InvalidOid : MyDatabaseId,
					   class, object, sub_id);
	return tag;
}

/* Fails if another process holds the lock or waits for it.  Needs no transaction. */
static bool
try_lock(LOCKTAG tag)
{
	return LockAcquire(&tag, RowExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

static void
unlock(LOCKTAG tag)
{
	LockRelease(&tag, RowExclusiveLock, true);
}

static bool
is_wanted(LOCKTAG tag)
{
	if (!try_lock(tag))
		return true;
	unlock(tag);
	return false;
}

/* Copies of the versions of an object's row that the snapshot shows. */
static List *
read_versions(Oid class, Oid object, Snapshot snapshot)
{
	Relation catalog = table_open(class, AccessShareLock);
	List *versions = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, get_object_attnum_oid(class), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object));
	scan =
		systable_beginscan(catalog, get_object_oid_index(class), true, snapshot, 1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
		versions = lappend(versions, heap_copytuple(tuple));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return versions;
}

/* A copy of the row of an object that must exist.  A NULL snapshot is the catalogs'. */
HeapTuple
read_catalog_row(Oid class, Oid object, Snapshot snapshot)
{
	List *versions = read_versions(class, object, snapshot);

	if (versions == NIL)
		elog(ERROR, "could not find object %u in catalog %u", object, class);
	return linitial(versions);
}

static const char *
name_in_row(Oid class, HeapTuple row)
{
	return class == RelationRelationId
			   ? NameStr(((Form_pg_class) GETSTRUCT(row))->relname)
			   : NameStr(((Form_pg_namespace) GETSTRUCT(row))->nspname);
}

/* Another transaction that has given the object another name, if there is one. */
static TransactionId
find_renamer(Oid class, Oid object, const char *name)
{
	SnapshotData dirty;
	List *versions;
	ListCell *cell;

	InitDirtySnapshot(dirty);
	versions = read_versions(class, object, &dirty);
	foreach (cell, versions)
	{
		HeapTuple version = lfirst(cell);
		TransactionId writer = HeapTupleHeaderGetRawXmin(version->t_data);

		if (strcmp(name_in_row(class, version), name) != 0 &&
			!TransactionIdIsCurrentTransactionId(writer))
			return writer;
	}
	return InvalidTransactionId;
}

/*
 * The name of a relation or a schema, which no other transaction can change until this
 * one ends.  A rename that has got past the lock is waited for without it.  None has if
 * the lock was held already.
 */
static const char *
lock_name(Oid class, Oid object, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(class, object, OUR_LOCK);

	for (;;)
	{
		bool was_held = LockAcquire(&tag, mode, false, false) != LOCKACQUIRE_OK;
		const char *name;
		TransactionId renamer;

		/* The caches can lag behind a commit that holds no lock. */
		AcceptInvalidationMessages();
		InvalidateCatalogSnapshot();
		name = name_in_row(class, read_catalog_row(class, object, NULL));
		renamer = was_held ? InvalidTransactionId : find_renamer(class, object, name);
		if (!TransactionIdIsValid(renamer))
			return name;
		LockRelease(&tag, mode, false);
		XactLockTableWait(renamer, NULL, NULL, XLTW_None);
	}
}

/* A relation's name in this schema, which keeps its own until the transaction ends. */
KeptName
lock_name_in_schema(Oid schema, const char *relation)
{
	return list_name(lock_name(NamespaceRelationId, schema, ShareLock), relation);
}

/* Also waits for others who keep or release it.  Caller has locked the relation. */
KeptName
lock_name_of_relation(Oid relid)
{
	const char *name = lock_name(RelationRelationId, relid, ExclusiveLock);

	return lock_name_in_schema(get_rel_namespace(relid), name);
}

/*
 * For a rename that has written its row: waits for those who rely on the old name.  It
 * keeps no lock, or many renames would run out of locks sooner than on a stock server.
 */
void
lock_await_rename(Oid class, Oid object)
{
	LockDatabaseObject(class, object, OUR_LOCK, ExclusiveLock);
	UnlockDatabaseObject(class, object, OUR_LOCK, ExclusiveLock);
}

/* Any number of transactions can hold this.  It lasts through PREPARE TRANSACTION. */
void
lock_list_for_change(void)
{
	LockDatabaseObject(ExtensionRelationId, InvalidOid, OUR_LOCK, ShareLock);
}

/* Has another transaction, which is still open, changed this database's list? */
bool
lock_list_is_changing(void)
{
	return is_wanted(tag_of(ExtensionRelationId, InvalidOid, OUR_LOCK));
}

/* For the keeper.  Fails while the database is dropped, copied, renamed or moved. */
bool
lock_visit(Oid database)
{
	return !is_wanted(tag_of(DatabaseRelationId, database, SERVER_LOCK)) &&
		   try_lock(tag_of(DatabaseRelationId, database, OUR_LOCK));
}

void
unlock_visit(Oid database)
{
	unlock(tag_of(DatabaseRelationId, database, OUR_LOCK));
}

/* For a loader: does a command wait for it to leave? */
bool
lock_visit_is_in_the_way(void)
{
	return is_wanted(tag_of(DatabaseRelationId, MyDatabaseId, SERVER_LOCK)) ||
		   is_wanted(tag_of(DatabaseRelationId, MyDatabaseId, OUR_LOCK));
}

/* Waits for the database's loader to exit.  None starts until the transaction ends. */
void
lock_out_loaders(Oid database)
{
	LockSharedObject(DatabaseRelationId, database, OUR_LOCK, AccessExclusiveLock);
}
