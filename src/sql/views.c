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
#include "sql/usable.h"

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
	ShownScan scan = {.frames = pool_scan_begin()};
	FrameInfo *info;

	while ((info = shown_scan_next(&scan)) != NULL)
	{
		/* Whatever is pinned is shown, so that pins can be traced. */
		if (info->pins == 0 && !info_is_shown(info))
			continue;
		add_value(&rows, Int32GetDatum((int32) info->frame));
		add_relation(&rows, &info->tag.relation);
		add_count(&rows, info->tag.block);
		add_value(&rows, Int32GetDatum(info->usage));
		add_value(&rows, Int64GetDatum(info->pins));
		add_value(&rows, BoolGetDatum(info->dirty));
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

/*
 * A cache of sums makes most relations one row, in constant memory.  The view adds up the
 * rows of the others.
 */
#define SUM_CACHE_SIZE 4096

typedef struct RelationSum
{
	PoolRelation relation;
	uint64 pages; /* 0 in an unused entry */
} RelationSum;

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

Datum
buffers_sql_relations(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	RelationSum *sums = palloc0(SUM_CACHE_SIZE * sizeof(RelationSum));
	ShownScan scan = {.frames = pool_scan_begin()};
	FrameInfo *info;

	while ((info = shown_scan_next(&scan)) != NULL)
	{
		RelationSum *sum;

		if (!info_is_shown(info))
			continue;
		sum = &sums[pool_key(info->tag.relation).hash % SUM_CACHE_SIZE];
		if (!pool_same_relation(&sum->relation, &info->tag.relation))
			flush_sum(&rows, sum);
		sum->relation = info->tag.relation;
		sum->pages++;
	}
	for (int i = 0; i < SUM_CACHE_SIZE; i++)
		flush_sum(&rows, &sums[i]);
	pfree(sums);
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
