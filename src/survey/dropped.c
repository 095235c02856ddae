/*
 * dropped.c
 *		Keeps dropped indexes and databases out of the survey.
 *
 * Only a backend of an index's database can tell that it has gone.  It has three reasons
 * to look: the index's cache entry was invalidated, which happens on a standby too; the
 * view is being read; or the store is full.  Rows are removed only as a transaction
 * commits, since until then its own drops can be undone.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_index.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "base/base.h"
#include "survey/internal.h"

#define MAX_SUSPECTS 256
#define ROWS_PER_TURN 64

/* Relations whose cache entries were invalidated since the last commit. */
static Oid suspects[MAX_SUSPECTS];
static int nsuspects;
static bool suspect_all;

/*
 * Not through the system cache, which would keep an entry for each index that we ask of.
 */
static bool
is_in_catalog(Oid index)
{
	Relation catalog = table_open(IndexRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&key, Anum_pg_index_indexrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(index));
	scan = systable_beginscan(catalog, IndexRelidIndexId, true, NULL, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

/* False if we cannot tell. */
static bool
is_dropped(Oid database, Oid index)
{
	bool dropped;

	if (database != MyDatabaseId)
		return OidIsValid(database) &&
			   !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(database));

	/*
	 * Nor does the catalog show an index whose creator has yet to commit, and locks it.
	 */
	if (is_in_catalog(index) || !ConditionalLockRelationOid(index, AccessShareLock))
		return false;
	dropped = !is_in_catalog(index);
	UnlockRelationOid(index, AccessShareLock);
	return dropped;
}

static void
remove_dropped(const SurveyRow rows[], int count)
{
	for (int i = 0; i < count; i++)
		if (is_dropped(rows[i].database, rows[i].index))
			store_remove(rows[i].database, rows[i].index);
}

/*
 * With too many suspects, a transaction that has written, and so may have dropped them,
 * looks at every row.  Any other leaves them to the backend that did.
 */
static void
note_suspect(Datum arg, Oid relation)
{
	if (!OidIsValid(relation) || (nsuspects > 0 && suspects[nsuspects - 1] == relation))
		return;
	if (nsuspects < MAX_SUSPECTS)
		suspects[nsuspects++] = relation;
	else if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		suspect_all = true;
}

/* Looking can bring more suspects, which are left to the next commit. */
static void
check_suspects(void)
{
	Oid relations[MAX_SUSPECTS];
	int count = nsuspects;

	memcpy(relations, suspects, count * sizeof(Oid));
	nsuspects = 0;
	for (int i = 0; i < count; i++)
	{
		if (pending_has(relations[i]))
			pending_flush();
		if (store_has(MyDatabaseId, relations[i]) &&
			is_dropped(MyDatabaseId, relations[i]))
			store_remove(MyDatabaseId, relations[i]);
	}
}

static pg_noinline void
check_at_commit(void)
{
	if (nsuspects > 0)
		check_suspects();
	if (suspect_all)
	{
		int count;
		SurveyRow *rows;

		suspect_all = false;
		pending_flush();
		rows = store_read(&count);
		remove_dropped(rows, count);
		pfree(rows);
	}
	if (pending_found_no_room)
	{
		SurveyRow rows[ROWS_PER_TURN];

		pending_found_no_room = false;
		remove_dropped(rows, store_read_in_turn(rows, ROWS_PER_TURN));
	}
}

/* Every transaction pays for this. */
static void
on_transaction_event(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
		pending_flush_if_due();
	else if (event == XACT_EVENT_PRE_COMMIT &&
			 (nsuspects > 0 || suspect_all || pending_found_no_room) &&
			 OidIsValid(MyDatabaseId))
		check_at_commit();
}

SurveyRow *
survey_read(int *count)
{
	int stored;
	SurveyRow *rows;

	pending_flush();
	rows = store_read(&stored);
	*count = 0;
	for (int i = 0; i < stored; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_dropped(rows[i].database, rows[i].index))
			suspect_all = true;
		else
			rows[(*count)++] = rows[i];
	}
	return rows;
}

void
survey_init(void)
{
	store_init();
	CacheRegisterRelcacheCallback(note_suspect, 0);
	RegisterXactCallback(on_transaction_event, NULL);
	base_add_shared_memory(survey_reserve, survey_start_up);
}
