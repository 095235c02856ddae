/*
 * eligible.c
 *		Decides which scan nodes we serve, and says why not.
 *
 * Plans are cached, so all of this is asked again at each executor start.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"

#include "btree/btree.h"
#include "executor/eligible.h"
#include "heap/heap.h"

bool lookups_enabled = true;

static uint8
demand_of_limit(const Limit *limit)
{
	const Const *count = (const Const *) limit->limitCount;

	if (count == NULL || !IsA(count, Const) || count->constisnull)
		return 1;
	return (uint8) Max(Min(DatumGetInt64(count->constvalue), ROWS_MAX_DEPTH), 1);
}

static bool
stops_at_first_match(const Join *join)
{
	return join->inner_unique || join->jointype == JOIN_SEMI ||
		   join->jointype == JOIN_ANTI;
}

/* The placement of a child, from that of its parent. */
Placement
place_child(const Plan *parent, const Plan *child, Placement placement)
{
	Placement result = {.flags = placement.flags & UNDER_CUSTOM,
						.demand = placement.demand};

	switch (nodeTag(parent))
	{
		case T_NestLoop:
			if (child == innerPlan(parent) && stops_at_first_match((const Join *) parent))
				result.demand = 1;
			result.flags |= UNDER_READER;
			break;
		case T_HashJoin:
			result.flags |= UNDER_READER;
			break;
		case T_MergeJoin:
			result.flags |= child == innerPlan(parent) ? UNDER_MERGE : UNDER_READER;
			break;
		case T_Agg:
		case T_Hash:
		case T_Sort:
			result.flags |= UNDER_READER;
			result.demand = ROWS_MAX_DEPTH;
			break;
		case T_Limit:
			result.demand = demand_of_limit((const Limit *) parent);
			break;
		case T_Result:
			result.flags |= placement.flags & UNDER_MERGE;
			break;
		case T_BitmapHeapScan:
		case T_BitmapAnd:
		case T_BitmapOr:
			result.flags |=
				parent->parallel_aware ? UNDER_SHARED : placement.flags & UNDER_SHARED;
			break;
		case T_CustomScan:
		case T_ForeignScan:
			result.flags = UNDER_CUSTOM;
			break;
		default:
			break;
	}
	return result;
}

/* The index that a plan node scans, or InvalidOid. */
Oid
scanned_index(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_IndexScan:
			return ((const IndexScan *) plan)->indexid;
		case T_IndexOnlyScan:
			return ((const IndexOnlyScan *) plan)->indexid;
		case T_BitmapIndexScan:
			return ((const BitmapIndexScan *) plan)->indexid;
		default:
			return InvalidOid;
	}
}

/* As much of an index condition's scan key as btree_refusal() reads. */
static ScanKeyData
sketch_key(Relation index, Node *condition)
{
	ScanKeyData key = {0};
	Oid operator_id = InvalidOid;
	Node *left;
	Oid left_type;

	if (IsA(condition, NullTest))
	{
		left = (Node *) castNode(NullTest, condition)->arg;
		if (castNode(NullTest, condition)->nulltesttype == IS_NULL)
			key.sk_flags = SK_SEARCHNULL;
	}
	else if (IsA(condition, RowCompareExpr))
		left = linitial(castNode(RowCompareExpr, condition)->largs);
	else if (IsA(condition, ScalarArrayOpExpr))
	{
		left = linitial(castNode(ScalarArrayOpExpr, condition)->args);
		operator_id = castNode(ScalarArrayOpExpr, condition)->opno;
	}
	else
	{
		left = linitial(castNode(OpExpr, condition)->args);
		operator_id = castNode(OpExpr, condition)->opno;
	}

	if (IsA(left, RelabelType))
		left = (Node *) castNode(RelabelType, left)->arg;
	key.sk_attno = castNode(Var, left)->varattno;
	if (OidIsValid(operator_id))
	{
		int strategy;

		get_op_opfamily_properties(operator_id, index->rd_opfamily[key.sk_attno - 1],
								   false, &strategy, &left_type, &key.sk_subtype);
		key.sk_strategy = (StrategyNumber) strategy;
	}
	return key;
}

/*
 * Plain EXPLAIN opens no index and builds no keys, and an adviser's index may not exist.
 */
static const char *
unopened_index_refusal(Oid index_id, List *conditions)
{
	Relation index = try_relation_open(index_id, AccessShareLock);
	ScanKey keys = palloc(sizeof(ScanKeyData) * (Size) list_length(conditions));
	int nkeys = 0;
	const char *refusal;

	if (index == NULL)
		return "the index does not exist";
	for (; index->rd_rel->relam == BTREE_AM_OID && nkeys < list_length(conditions);
		 nkeys++)
		keys[nkeys] = sketch_key(index, list_nth(conditions, nkeys));
	refusal = btree_refusal(index, keys, nkeys);
	relation_close(index, NoLock);
	return refusal;
}

static const char *
index_refusal(PlanState *node)
{
	Relation index;
	List *conditions;
	ScanKey keys;
	int nkeys;

	if (IsA(node, IndexScanState))
	{
		index = castNode(IndexScanState, node)->iss_RelationDesc;
		keys = castNode(IndexScanState, node)->iss_ScanKeys;
		nkeys = castNode(IndexScanState, node)->iss_NumScanKeys;
		conditions = castNode(IndexScan, node->plan)->indexqual;
	}
	else if (IsA(node, IndexOnlyScanState))
	{
		index = castNode(IndexOnlyScanState, node)->ioss_RelationDesc;
		keys = castNode(IndexOnlyScanState, node)->ioss_ScanKeys;
		nkeys = castNode(IndexOnlyScanState, node)->ioss_NumScanKeys;
		conditions = castNode(IndexOnlyScan, node->plan)->indexqual;
	}
	else
	{
		index = castNode(BitmapIndexScanState, node)->biss_RelationDesc;
		keys = castNode(BitmapIndexScanState, node)->biss_ScanKeys;
		nkeys = castNode(BitmapIndexScanState, node)->biss_NumScanKeys;
		conditions = castNode(BitmapIndexScan, node->plan)->indexqual;
	}
	return index != NULL ? btree_refusal(index, keys, nkeys)
						 : unopened_index_refusal(scanned_index(node->plan), conditions);
}

static const char *
query_refusal(const EState *estate)
{
	if (!lookups_enabled)
		return "buffers.lookups is off";
	if (estate->es_snapshot == NULL ||
		estate->es_snapshot->snapshot_type != SNAPSHOT_MVCC)
		return "the snapshot is not an MVCC snapshot";
	if (IsolationIsSerializable())
		return "the transaction is serializable";
	if (compat_snapshots_expire())
		return "old_snapshot_threshold is set";
	return NULL;
}

static const char *
table_refusal(Relation table)
{
	if (table->rd_tableam != GetHeapamTableAmRoutine())
		return "the table is not a heap";
	if (IsCatalogRelation(table))
		return "the table is a system catalog";
	if (!RelationNeedsWAL(table))
		return "the table is temporary, unlogged or not WAL-logged in this transaction";
	return NULL;
}

/*
 * Why a Bitmap Heap Scan, or a node that scans an index, runs the stock code; NULL if we
 * serve it.  A Bitmap Index Scan is refused whenever the heap scan above it is.
 */
const char *
lookup_refusal(PlanState *node, Placement placement)
{
	const char *refusal = query_refusal(node->state);
	Relation table = ((ScanState *) node)->ss_currentRelation;

	if (refusal != NULL)
		return refusal;
	if (node->plan->parallel_aware || (placement.flags & UNDER_SHARED))
		return "the scan is parallel";
	if (placement.flags & UNDER_CUSTOM)
		return "the scan runs under a custom or foreign scan";
	if (IsA(node, BitmapIndexScanState))
		table = node->state->es_relations[((const Scan *) node->plan)->scanrelid - 1];
	refusal = table_refusal(table);
	return refusal != NULL || IsA(node, BitmapHeapScanState) ? refusal
															 : index_refusal(node);
}
