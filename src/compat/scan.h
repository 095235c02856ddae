/*
 * scan.h
 *		How B-tree scans differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_SCAN_H
#define BUFFERS_COMPAT_SCAN_H

#include "access/genam.h"
#include "access/nbtree.h"
#include "utils/rel.h"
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

/*
 * Does a B-tree scan search once for each combination of its arrays' elements, in
 * whatever columns, and count that search even if its keys can match nothing?
 */
#define COMPAT_SEARCH_PER_COMBINATION (PG_VERSION_NUM < 170000)

/* Does one that has left its first leaf try the next before it descends again? */
#define COMPAT_TRIES_SIBLING_FIRST (PG_VERSION_NUM >= 180000)

/* Does it descend, and count that, for a row comparison that can match nothing? */
#define COMPAT_SEARCHES_FOR_ANY_ROW (PG_VERSION_NUM / 10000 == 17)

#define COMPAT_HAS_SKIP_SCAN (PG_VERSION_NUM >= 180000)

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
