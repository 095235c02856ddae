/*
 * read.c
 *		Reads the survey, and removes the rows of dropped relations and databases.
 *
 * Only a backend of a relation's database can tell that it has gone.  Rows that no such
 * reader meets stay until they are the ones that make room for others.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "survey/internal.h"

/* Not through the system cache, which would keep an entry for each dropped relation. */
static bool
is_in_catalog(Oid relation)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relation));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, NULL, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

/* Has the row's relation or database gone?  False if we cannot tell. */
static bool
is_dropped(const SurveyRow *row)
{
	bool dropped;

	if (row->database != MyDatabaseId)
		return OidIsValid(row->database) &&
			   !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(row->database));

	/* A relation whose creator has yet to commit is not in the catalog, but is locked. */
	if (is_in_catalog(row->relation) ||
		!ConditionalLockRelationOid(row->relation, AccessShareLock))
		return false;
	dropped = !is_in_catalog(row->relation);
	UnlockRelationOid(row->relation, AccessShareLock);
	return dropped;
}

SurveyRow *
survey_read(int *count)
{
	/* If this transaction has written, a drop may be its own, and be rolled back. */
	bool drops_are_final = !TransactionIdIsValid(GetTopTransactionIdIfAny());
	SurveyRow *rows;
	int stored;

	pending_flush();
	rows = store_read(&stored);
	*count = 0;
	for (int i = 0; i < stored; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!is_dropped(&rows[i]))
			rows[(*count)++] = rows[i];
		else if (drops_are_final)
			store_remove(&rows[i]);
	}
	return rows;
}
