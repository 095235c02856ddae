/*
 * scan.h
 *		How index scans differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_SCAN_H
#define BUFFERS_COMPAT_SCAN_H

#include "access/genam.h"
#include "access/nbtree.h"
#include "nodes/execnodes.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/platform.h"

/* Does idx_scan count a B-tree scan with a null key, which reads no page? */
#define COMPAT_COUNTS_NULL_SEARCHES (PG_VERSION_NUM < 170000)

/* Can reading a page raise "snapshot too old"? */
static inline bool
compat_snapshots_expire(void)
{
#if PG_VERSION_NUM >= 170000
	return false;
#else
	return old_snapshot_threshold >= 0;
#endif
}

/* The share-locked fast root of a B-tree, or InvalidBuffer if it is empty. */
static inline Buffer
compat_btree_root(Relation index)
{
#if PG_VERSION_NUM >= 160000
	return _bt_getroot(index, NULL, BT_READ);
#else
	return _bt_getroot(index, BT_READ);
#endif
}

/* index_beginscan() for a plan node. */
static inline IndexScanDesc
compat_index_beginscan(ScanState *node, Relation index, int nkeys, int norder_keys)
{
	return index_beginscan(node->ss_currentRelation, index, node->ps.state->es_snapshot,
#if PG_VERSION_NUM >= 180000
						   IsA(node, IndexScanState)
							   ? &castNode(IndexScanState, node)->iss_Instrument
							   : &castNode(IndexOnlyScanState, node)->ioss_Instrument,
#endif
						   nkeys, norder_keys);
}

/* Where EXPLAIN ANALYZE finds an index scan node's "Index Searches", or NULL. */
static inline uint64 *
compat_search_counter(ScanState *node)
{
#if PG_VERSION_NUM >= 180000
	if (IsA(node, IndexScanState))
		return &castNode(IndexScanState, node)->iss_Instrument.nsearches;
	if (IsA(node, IndexOnlyScanState))
		return &castNode(IndexOnlyScanState, node)->ioss_Instrument.nsearches;
	return &castNode(BitmapIndexScanState, node)->biss_Instrument.nsearches;
#else
	return NULL;
#endif
}

/* Does this collation order text as memcmp() does? */
static inline bool
compat_collation_is_c(Oid collation)
{
#if PG_VERSION_NUM >= 180000
	return pg_newlocale_from_collation(collation)->collate_is_c;
#else
	return lc_collate_is_c(collation);
#endif
}

#endif
