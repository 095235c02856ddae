/*
 * refusal.c
 *		Says why a scan must run the stock code.
 *
 * Plans are cached, so all of this is asked again whenever the executor starts one.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "utils/syscache.h"

#include "base/base.h"
#include "compat/scan.h"
#include "executor/index_source.h"
#include "executor/lookups.h"
#include "executor/verdict.h"

const char *
lookups_why_inactive(void)
{
	if (!buffers_enabled)
		return "buffers.enabled is off";
	if (!lookups_enabled)
		return "buffers.lookups is off";
	if (compat_snapshots_expire())
		return "old_snapshot_threshold is set";
	return NULL;
}

const char *
query_refusal(const EState *estate)
{
	if (estate->es_snapshot == NULL ||
		estate->es_snapshot->snapshot_type != SNAPSHOT_MVCC)
		return "the snapshot is not an MVCC snapshot";
	return lookups_why_inactive();
}

/*
 * "index" is NULL under plain EXPLAIN.  That takes no lock on it, and an adviser's index
 * may not even exist.
 */
static const char *
index_refusal(Relation index, Oid index_id)
{
	Oid access_method;
	HeapTuple row;

	if (index != NULL)
		access_method = index->rd_rel->relam;
	else if ((row = SearchSysCache1(RELOID, ObjectIdGetDatum(index_id))) != NULL)
	{
		access_method = ((Form_pg_class) GETSTRUCT(row))->relam;
		ReleaseSysCache(row);
	}
	else
		return "the index does not exist";
	return index_type_is_served(access_method) ? NULL : "the index type is not built in";
}

const char *
node_refusal(const ScanState *node, Placement placement)
{
	Relation table = node->ss_currentRelation;
	const Plan *plan = node->ps.plan;

	if (table->rd_tableam != GetHeapamTableAmRoutine())
		return "the table is not a heap";
	if (IsCatalogRelation(table))
		return "the table is a system catalog";
	if (RELATION_IS_OTHER_TEMP(table))
		return "the table is temporary in another session";
	if (placement.is_under_custom)
		return "the scan runs under a custom or foreign scan";
	if (IsA(plan, IndexScan))
		return index_refusal(((const IndexScanState *) node)->iss_RelationDesc,
							 ((const IndexScan *) plan)->indexid);
	if (IsA(plan, IndexOnlyScan))
		return index_refusal(((const IndexOnlyScanState *) node)->ioss_RelationDesc,
							 ((const IndexOnlyScan *) plan)->indexid);
	return NULL;
}
