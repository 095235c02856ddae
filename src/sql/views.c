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
#include "capi/capi.h"
#include "sql/rows.h"
#include "sql/usable.h"

PG_FUNCTION_INFO_V1(buffers_sql_pages);
PG_FUNCTION_INFO_V1(buffers_sql_relations);
PG_FUNCTION_INFO_V1(buffers_sql_summary);
PG_FUNCTION_INFO_V1(buffers_sql_usage_counts);
PG_FUNCTION_INFO_V1(buffers_sql_verify);

/* The columns source, database, tablespace, relfilenode and in_catalog. */
static void
put_relation(Rows *rows, const PoolRelation *relation)
{
	put_text(rows, "source", source_name(relation->source));
	put_oid(rows, "database", relation->database);
	put_oid(rows, "tablespace", relation->tablespace);
	put_oid(rows, "relfilenode", relation->number);
	put_bool(
		rows, "in_catalog",
		relation->source == POOL_SOURCE_READ_ONLY &&
			(relation->database == MyDatabaseId || relation->database == InvalidOid));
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
		put_value(&rows, "frame", INT4OID, Int32GetDatum((int32) info->frame));
		put_relation(&rows, &info->tag.relation);
		put_count(&rows, "block", info->tag.block);
		put_value(&rows, "usage_count", INT4OID, Int32GetDatum(info->usage));
		put_count(&rows, "pins", info->pins);
		put_bool(&rows, "dirty", info->dirty);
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
	put_relation(rows, &sum->relation);
	put_count(rows, "pages", sum->pages);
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
put_tally(Rows *rows, const char *used_column, const Tally *tally)
{
	put_count(rows, used_column, tally->used);
	put_count(rows, "pinned", tally->pinned);
	put_count(rows, "dirty", tally->dirty);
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
	put_count(&rows, "frames", pool_frame_count());
	put_tally(&rows, "used", &tally);
	put_count(&rows, "metadata_bytes", pool_metadata_bytes());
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
		put_value(&rows, "usage_count", INT4OID, Int32GetDatum(usage));
		put_tally(&rows, "pages", &tallies[usage]);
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
		/* The function returns no row type, so its one column has no name of ours. */
		put_text(&rows, NameStr(TupleDescAttr(rows.result->setDesc, 0)->attname),
				 lfirst(cell));
		end_row(&rows);
	}
	PG_RETURN_VOID();
}
