/*
 * compat.h
 *		What differs between PostgreSQL 15, 16, 17 and 18.
 */
#ifndef BUFFERS_COMPAT_H
#define BUFFERS_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "buffers supports PostgreSQL 15 to 18 only"
#elif PG_VERSION_NUM < 150008 || (PG_VERSION_NUM >= 160000 && PG_VERSION_NUM < 160004)
#error "buffers needs at least release 15.8 or 16.4 of this major version"
#endif

#include "access/genam.h"
#include "access/nbtree.h"
#include "nodes/execnodes.h"
#include "port/atomics.h"
#include "storage/buf_internals.h"
#include "storage/proc.h"
#include "storage/smgr.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#if defined(PG_HAVE_ATOMIC_U64_SIMULATION) ||                                            \
	!defined(PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY)
#error "buffers needs a processor with 64-bit atomic operations"
#endif

/* The three numbers that name a buffer's relation. */
#if PG_VERSION_NUM >= 160000
#define BUFFER_TAG_TABLESPACE(tag) ((tag).spcOid)
#define BUFFER_TAG_DATABASE(tag) ((tag).dbOid)
#define BUFFER_TAG_NUMBER(tag) ((tag).relNumber)
#else
#define BUFFER_TAG_TABLESPACE(tag) ((tag).rnode.spcNode)
#define BUFFER_TAG_DATABASE(tag) ((tag).rnode.dbNode)
#define BUFFER_TAG_NUMBER(tag) ((tag).rnode.relNode)
#endif

/* Before 17, every extension waits under the one event "Extension". */
static inline uint32
compat_wait_event(const char *name)
{
#if PG_VERSION_NUM >= 170000
	return WaitEventExtensionNew(name);
#else
	return PG_WAIT_EXTENSION;
#endif
}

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

#if PG_VERSION_NUM >= 160000

/* The tablespace, database and number that name a relation's files. */
typedef RelFileLocator Storage;

#define STORAGE_TABLESPACE(storage) ((storage).spcOid)
#define STORAGE_DATABASE(storage) ((storage).dbOid)
#define STORAGE_NUMBER(storage) ((storage).relNumber)
#define STORAGE_OF_RELATION(rel) ((rel)->rd_locator)
#define STORAGE_OF_PARSED_RECORD(parsed) ((parsed).xlocators)
#define STORAGE_OF_TRUNCATE_RECORD(record) ((record)->rlocator)
#define STORAGE_REPLACED_IN_SUBXACT(rel) ((rel)->rd_newRelfilelocatorSubid)
#define STORAGE_BUFFER_TAG(tag, storage, fork, block)                                    \
	InitBufferTag(&(tag), &(storage), fork, block)

/* The lock after "previous" (NULL for the first) in one list of a PGPROC. */
static inline PROCLOCK *
next_proclock(dlist_head *list, PROCLOCK *previous)
{
	dlist_node *node = previous ? &previous->procLink : &list->head;

	if (dlist_is_empty(list) || !dlist_has_next(list, node))
		return NULL;
	return dlist_container(PROCLOCK, procLink, node->next);
}

#else

typedef RelFileNode Storage;

#define STORAGE_TABLESPACE(storage) ((storage).spcNode)
#define STORAGE_DATABASE(storage) ((storage).dbNode)
#define STORAGE_NUMBER(storage) ((storage).relNode)
#define STORAGE_OF_RELATION(rel) ((rel)->rd_node)
#define STORAGE_OF_PARSED_RECORD(parsed) ((parsed).xnodes)
#define STORAGE_OF_TRUNCATE_RECORD(record) ((record)->rnode)
#define STORAGE_REPLACED_IN_SUBXACT(rel) ((rel)->rd_newRelfilenodeSubid)
#define STORAGE_BUFFER_TAG(tag, storage, fork, block)                                    \
	INIT_BUFFERTAG(tag, storage, fork, block)

static inline PROCLOCK *
next_proclock(SHM_QUEUE *list, PROCLOCK *previous)
{
	return (PROCLOCK *) SHMQueueNext(list, previous ? &previous->procLink : list,
									 offsetof(PROCLOCK, procLink));
}

#endif

#if PG_VERSION_NUM >= 170000
#define STORAGE_OPEN(storage) smgropen(storage, INVALID_PROC_NUMBER)
#else
#define STORAGE_OPEN(storage) smgropen(storage, InvalidBackendId)
#endif

/* Write the path of a fork's first segment into MAXPGPATH bytes. */
static inline void
storage_path(Storage storage, ForkNumber fork, char *path)
{
#if PG_VERSION_NUM >= 180000
	RelPathStr name = relpathperm(storage, fork);

	strlcpy(path, name.str, MAXPGPATH);
#else
	char *name = relpathperm(storage, fork);

	strlcpy(path, name, MAXPGPATH);
	pfree(name);
#endif
}

#endif
