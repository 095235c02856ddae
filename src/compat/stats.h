/*
 * stats.h
 *		How the server's statistics differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_STATS_H
#define BUFFERS_COMPAT_STATS_H

#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat/platform.h"

/* A relation's pending counts.  It must pass pgstat_should_count_relation(). */
#if PG_VERSION_NUM >= 160000
#define PENDING_COUNT(relation, name) ((relation)->pgstat_info->counts.name)
#else
#define PENDING_COUNT(relation, name) ((relation)->pgstat_info->t_counts.t_##name)
#endif

/* Counts a hit where ReadBuffer would, but for pgBufferUsage.  All of it is local. */
static pg_attribute_always_inline void
compat_count_block_hit(Relation relation, bool is_local, BufferAccessStrategy strategy)
{
	if (pgstat_should_count_relation(relation))
	{
		PENDING_COUNT(relation, blocks_fetched)++;
		PENDING_COUNT(relation, blocks_hit)++;
	}
#if PG_VERSION_NUM >= 180000
	pgstat_count_io_op(is_local ? IOOBJECT_TEMP_RELATION : IOOBJECT_RELATION,
					   strategy != NULL ? IOCONTEXT_BULKREAD : IOCONTEXT_NORMAL, IOOP_HIT,
					   1, 0);
#elif PG_VERSION_NUM >= 160000
	pgstat_count_io_op(is_local ? IOOBJECT_TEMP_RELATION : IOOBJECT_RELATION,
					   strategy != NULL ? IOCONTEXT_BULKREAD : IOCONTEXT_NORMAL,
					   IOOP_HIT);
#endif
}

/* Returns what pgstat_count_heap_getnext() adds to, or else pgstat_count_heap_fetch(). */
static pg_attribute_always_inline int64 *
compat_row_counter(Relation table, bool sequential)
{
	static int64 uncounted;

	if (!pgstat_should_count_relation(table))
		return &uncounted;
	return sequential ? &PENDING_COUNT(table, tuples_returned)
					  : &PENDING_COUNT(table, tuples_fetched);
}

#endif
