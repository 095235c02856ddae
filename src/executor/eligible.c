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
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"

#include "compat/scan.h"
#include "executor/eligible.h"

bool lookups_enabled = true;

/* The placement of a child, from that of its parent. */
Placement
place_child(const Plan *parent, const Plan *child, Placement placement)
{
	switch (nodeTag(parent))
	{
		case T_NestLoop:
			return (placement & PLACE_CUSTOM) | PLACE_IN_LOOP;
		case T_HashJoin:
			return placement & PLACE_CUSTOM;
		case T_MergeJoin:
			return (placement & PLACE_CUSTOM) |
				   (child == innerPlan(parent) ? PLACE_MARKED : 0);
		case T_Result:
			return placement & ~PLACE_IN_LOOP;
		case T_CustomScan:
		case T_ForeignScan:
			return PLACE_CUSTOM;
		default:
			return placement & (PLACE_CUSTOM | PLACE_CURSOR);
	}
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

/*
 * Are the conditions one plain equality on each of the leading columns?  The planner
 * lists them in column order.  "keys" has one entry per condition; plain EXPLAIN
 * builds none.
 */
static bool
is_equality_prefix(Relation index, List *conditions, const ScanKeyData *keys)
{
	ListCell *cell;

	foreach (cell, conditions)
	{
		int column = foreach_current_index(cell);
		OpExpr *condition;
		Node *left;

		if (!IsA(lfirst(cell), OpExpr))
			return false;
		condition = lfirst_node(OpExpr, cell);
		left = linitial(condition->args);
		if (IsA(left, RelabelType))
			left = (Node *) castNode(RelabelType, left)->arg;
		if (!IsA(left, Var) || castNode(Var, left)->varattno != column + 1)
			return false;
		if ((keys != NULL ? keys[column].sk_strategy
						  : get_op_opfamily_strategy(condition->opno,
													 index->rd_opfamily[column])) !=
			BTEqualStrategyNumber)
			return false;
	}
	return conditions != NIL;
}

static const char *
index_refusal(Relation index, List *conditions, const ScanKeyData *keys)
{
	bool heap_key_space;
	bool all_equal_image;

	if (index->rd_rel->relam != BTREE_AM_OID)
		return "the index is not a B-tree";
	if (!is_equality_prefix(index, conditions, keys))
		return "the index conditions are not equalities on its leading columns";
	if (!RelationNeedsWAL(index))
		return "the index is not WAL-logged in this transaction";
	if (ReindexIsProcessingIndex(RelationGetRelid(index)))
		return "the index is being rebuilt";
	_bt_metaversion(index, &heap_key_space, &all_equal_image);
	if (!heap_key_space)
		return "the index has the format of PostgreSQL 11 or older";
	return NULL;
}

/* Plain EXPLAIN opens no index, and an index adviser's may not exist. */
static const char *
unopened_index_refusal(Oid index_id, List *conditions)
{
	Relation index = try_relation_open(index_id, AccessShareLock);
	const char *refusal;

	if (index == NULL)
		return "the index does not exist";
	refusal = index_refusal(index, conditions, NULL);
	relation_close(index, NoLock);
	return refusal;
}

static const char *
query_refusal(const EState *estate)
{
	if (!lookups_enabled)
		return "buffers.lookups is off";
	if (estate->es_top_eflags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK))
		return "the cursor can scroll backward";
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

/* Why a node that scans an index runs the stock code, or NULL if we serve it. */
const char *
lookup_refusal(PlanState *node, Placement placement)
{
	const char *refusal = query_refusal(node->state);
	Relation table;
	Relation index;
	List *conditions;
	ScanKey keys;
	ScanDirection direction;

	if (refusal != NULL)
		return refusal;
	if (IsA(node, IndexScanState))
	{
		IndexScanState *scan = castNode(IndexScanState, node);

		table = scan->ss.ss_currentRelation;
		index = scan->iss_RelationDesc;
		keys = scan->iss_ScanKeys;
		conditions = castNode(IndexScan, node->plan)->indexqual;
		direction = castNode(IndexScan, node->plan)->indexorderdir;
	}
	else if (IsA(node, IndexOnlyScanState))
	{
		IndexOnlyScanState *scan = castNode(IndexOnlyScanState, node);

		table = scan->ss.ss_currentRelation;
		index = scan->ioss_RelationDesc;
		keys = scan->ioss_ScanKeys;
		conditions = castNode(IndexOnlyScan, node->plan)->indexqual;
		direction = castNode(IndexOnlyScan, node->plan)->indexorderdir;
	}
	else
		return "it is a bitmap scan";

	if (node->plan->parallel_aware)
		return "the scan is parallel";
	if (ScanDirectionIsBackward(direction))
		return "the scan runs backward";
	if (placement & PLACE_MARKED)
		return "the scan is the inner side of a merge join";
	if (placement & PLACE_CUSTOM)
		return "the scan runs under a custom or foreign scan";
	refusal = table_refusal(table);
	if (refusal != NULL)
		return refusal;
	return index != NULL ? index_refusal(index, conditions, keys)
						 : unopened_index_refusal(scanned_index(node->plan), conditions);
}
