/*
 * views.c
 *		The SQL functions that report on what the pool holds.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "page/page.h"
#include "pool/pool.h"
#include "source/source.h"
#include "sql/rows.h"

PG_FUNCTION_INFO_V1(buffers_sql_pages);
PG_FUNCTION_INFO_V1(buffers_sql_relations);
PG_FUNCTION_INFO_V1(buffers_sql_summary);
PG_FUNCTION_INFO_V1(buffers_sql_usage_counts);
PG_FUNCTION_INFO_V1(buffers_sql_verify);

/* The columns source, database, tablespace, relfilenode and in_catalog. */
static void
add_relation(Rows *rows, const PoolRelation *relation)
{
	add_text(rows, source_name(relation->source));
	add_value(rows, ObjectIdGetDatum(relation->database));
	add_value(rows, ObjectIdGetDatum(relation->tablespace));
	add_value(rows, ObjectIdGetDatum(relation->number));
	add_value(rows, BoolGetDatum(relation->source == POOL_SOURCE_READ_ONLY &&
								 (relation->database == MyDatabaseId ||
								  relation->database == InvalidOid)));
}

Datum
buffers_sql_pages(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	PoolScan *scan = pool_scan_begin();
	FrameInfo info;

	while (pool_scan_next(scan, &info))
	{
		if (!info.used)
			continue;
		add_value(&rows, Int32GetDatum((int32) info.frame));
		add_relation(&rows, &info.tag.relation);
		add_count(&rows, info.tag.block);
		add_value(&rows, Int32GetDatum(info.usage));
		add_value(&rows, Int64GetDatum(info.pins));
		add_value(&rows, BoolGetDatum(info.dirty));
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

/*
 * The index reports a relation's groups close together, so a small cache of sums
 * makes most relations one row.  The view adds up the rows of the others.
 */
#define SUM_CACHE_BITS 8

typedef struct RelationSum
{
	PoolRelation relation;
	uint64 pages; /* 0 in an unused entry */
} RelationSum;

typedef struct SumCache
{
	Rows rows;
	RelationSum sums[1 << SUM_CACHE_BITS];
} SumCache;

static void
flush_sum(Rows *rows, RelationSum *sum)
{
	if (sum->pages == 0)
		return;
	add_relation(rows, &sum->relation);
	add_count(rows, sum->pages);
	end_row(rows);
	sum->pages = 0;
}

static void
add_group(const PoolRelation *relation, uint32 pages, void *arg)
{
	SumCache *cache = arg;

	/* Neighbours in the index share the low bits of their hashes. */
	RelationSum *sum = &cache->sums[pool_key(*relation).hash >> (32 - SUM_CACHE_BITS)];

	if (!pool_same_relation(&sum->relation, relation))
		flush_sum(&cache->rows, sum);
	sum->relation = *relation;
	sum->pages += pages;
}

Datum
buffers_sql_relations(PG_FUNCTION_ARGS)
{
	SumCache cache = {.rows = begin_rows(fcinfo)};

	pool_visit_groups(add_group, &cache);
	for (Size i = 0; i < lengthof(cache.sums); i++)
		flush_sum(&cache.rows, &cache.sums[i]);
	PG_RETURN_VOID();
}

typedef struct Tally
{
	uint64 used;
	uint64 pinned;
	uint64 dirty;
} Tally;

static void
tally_frame(Tally *tally, const FrameInfo *info)
{
	tally->used += info->used;
	tally->pinned += info->pins > 0;
	tally->dirty += info->dirty;
}

static void
add_tally(Rows *rows, const Tally *tally)
{
	add_count(rows, tally->used);
	add_count(rows, tally->pinned);
	add_count(rows, tally->dirty);
}

Datum
buffers_sql_summary(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	PoolScan *scan = pool_scan_begin();
	Tally tally = {0};
	FrameInfo info;

	while (pool_scan_next(scan, &info))
		tally_frame(&tally, &info);
	add_count(&rows, pool_frame_count());
	add_tally(&rows, &tally);
	add_count(&rows, pool_metadata_bytes());
	end_row(&rows);
	PG_RETURN_VOID();
}

Datum
buffers_sql_usage_counts(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	PoolScan *scan = pool_scan_begin();
	Tally tallies[POOL_MAX_USAGE + 1] = {0};
	FrameInfo info;

	while (pool_scan_next(scan, &info))
		if (info.used)
			tally_frame(&tallies[Min(info.usage, POOL_MAX_USAGE)], &info);
	for (int usage = 0; usage <= POOL_MAX_USAGE; usage++)
	{
		add_value(&rows, Int32GetDatum(usage));
		add_tally(&rows, &tallies[usage]);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

Datum
buffers_sql_verify(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	List *problems = pool_verify(copy_problem);
	ListCell *cell;

	foreach (cell, problems)
	{
		add_text(&rows, lfirst(cell));
		end_row(&rows);
	}
	PG_RETURN_VOID();
}
