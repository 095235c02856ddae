/*
 * scan.h
 *		How scans and their executor nodes differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_SCAN_H
#define BUFFERS_COMPAT_SCAN_H

#include "access/genam.h"
#include "access/nbtree.h"
#include "utils/rel.h"
#include "nodes/execnodes.h"
#include "utils/pg_locale.h"
#include "utils/snapmgr.h"

#include "compat/platform.h"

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

/* Does a lookup of NULL count in pg_stat_*.idx_scan? */
#define COMPAT_NULL_KEY_COUNTS_AS_SCAN (PG_VERSION_NUM < 170000)

/* Where EXPLAIN ANALYZE finds a scan node's "Index Searches", or NULL. */
static inline uint64 *
compat_search_counter(ScanState *node)
{
#if PG_VERSION_NUM >= 180000
	return IsA(node, IndexScanState)
			   ? &castNode(IndexScanState, node)->iss_Instrument.nsearches
			   : &castNode(IndexOnlyScanState, node)->ioss_Instrument.nsearches;
#else
	return NULL;
#endif
}

static inline IndexScanDesc
compat_begin_index_only_scan(IndexOnlyScanState *node)
{
	return index_beginscan(node->ss.ss_currentRelation, node->ioss_RelationDesc,
						   node->ss.ps.state->es_snapshot,
#if PG_VERSION_NUM >= 180000
						   &node->ioss_Instrument,
#endif
						   node->ioss_NumScanKeys, 0);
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

/* Only 18 lets an extension add an option to EXPLAIN. */
#define COMPAT_HAS_EXPLAIN_OPTIONS (PG_VERSION_NUM >= 180000)

#endif
