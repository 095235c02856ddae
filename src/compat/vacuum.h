/*
 * vacuum.h
 *		How removal, truncation and VACUUM's statistics differ between releases.
 */
#ifndef BUFFERS_COMPAT_VACUUM_H
#define BUFFERS_COMPAT_VACUUM_H

#include "access/multixact.h"
#include "access/visibilitymap.h"
#include "commands/vacuum.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"

#include "compat/platform.h"

/*
 * The newest minor release on which test/t/drop_*.pl have passed.  Before raising one,
 * compare the routines that docs/drop-design.md lists with src/drop too.
 */
#if PG_VERSION_NUM >= 180000
#define COMPAT_NEWEST_TESTED_MINOR 6
#elif PG_VERSION_NUM >= 170000
#define COMPAT_NEWEST_TESTED_MINOR 10
#elif PG_VERSION_NUM >= 160000
#define COMPAT_NEWEST_TESTED_MINOR 14
#else
#define COMPAT_NEWEST_TESTED_MINOR 20
#endif

#if PG_VERSION_NUM >= 160000
#define STORAGE_OF_CREATE_RECORD(record) ((record)->rlocator)
#define compat_drop_all_buffers DropRelationsAllBuffers
#else
#define STORAGE_OF_CREATE_RECORD(record) ((record)->rnode)
#define compat_drop_all_buffers DropRelFileNodesAllBuffers
#endif

#if PG_VERSION_NUM >= 170000
#define COMPAT_LOCAL_TRANSACTION_ID(proc) ((proc)->vxid.lxid)
#define compat_close_all_files smgrdestroyall
#else
#define COMPAT_LOCAL_TRANSACTION_ID(proc) ((proc)->lxid)
#define compat_close_all_files smgrcloseall
#endif

#if PG_VERSION_NUM >= 180000

#define COMPAT_HAS_CRITICAL_TRUNCATE true
#define compat_critical_truncate smgrtruncate

#else

/*
 * The truncation that is safe in a critical section came with 15.11, 16.7 and
 * 17.3.  The reference is weak, so that one build loads on the releases before.
 */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
extern void smgrtruncate2(SMgrRelation reln, ForkNumber *forknum, int nforks,
						  BlockNumber *old_nblocks, BlockNumber *nblocks)
	__attribute__((weak));

#define COMPAT_HAS_CRITICAL_TRUNCATE (smgrtruncate2 != NULL)
#define compat_critical_truncate smgrtruncate2

#endif

/*
 * Store a table's size and rows in pg_class, with the counts of its visibility
 * map.  The horizons stay, and so do the flags, as in an outer transaction.
 */
static inline void
compat_store_table_size(Relation table, BlockNumber blocks, double rows)
{
	BlockNumber visible;
	BlockNumber frozen;

	visibilitymap_count(table, &visible, &frozen);
	visible = Min(visible, blocks);
	vac_update_relstats(table, blocks, rows, visible,
#if PG_VERSION_NUM >= 180000
						Min(frozen, visible),
#endif
						true, InvalidTransactionId, InvalidMultiXactId, NULL, NULL, true);
}

#endif
