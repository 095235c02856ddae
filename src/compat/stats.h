/*
 * stats.h
 *		How the server's statistics differ between PostgreSQL 15 and 18.
 */
#ifndef BUFFERS_COMPAT_STATS_H
#define BUFFERS_COMPAT_STATS_H

#include "pgstat.h"
#include "utils/rel.h"

#include "compat/platform.h"

/* Counts a hit in pg_stat_io, which came with 16. */
static inline void
compat_count_io_hit(void)
{
#if PG_VERSION_NUM >= 180000
	pgstat_count_io_op(IOOBJECT_RELATION, IOCONTEXT_NORMAL, IOOP_HIT, 1, 0);
#elif PG_VERSION_NUM >= 160000
	pgstat_count_io_op(IOOBJECT_RELATION, IOCONTEXT_NORMAL, IOOP_HIT);
#endif
}

/* pgstat_count_index_scan(), any number of times. */
static inline void
compat_count_index_scans(Relation index, int64 scans)
{
	if (!pgstat_should_count_relation(index))
		return;
#if PG_VERSION_NUM >= 160000
	index->pgstat_info->counts.numscans += scans;
#else
	index->pgstat_info->t_counts.t_numscans += scans;
#endif
}

#endif
