/*
 * activity.c
 *		The SQL functions that report on what has happened since the last reset.
 *
 * In all of them a miss is a page that had to be asked of the server's buffer manager.
 * A hit is one that did not.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "drop/drop.h"
#include "gains/gains.h"
#include "page/page.h"
#include "pool/pool.h"
#include "sql/rows.h"
#include "survey/survey.h"

PG_FUNCTION_INFO_V1(buffers_sql_stats);
PG_FUNCTION_INFO_V1(buffers_sql_reset_stats);
PG_FUNCTION_INFO_V1(buffers_sql_miss_causes);
PG_FUNCTION_INFO_V1(buffers_sql_index_stats);
PG_FUNCTION_INFO_V1(buffers_sql_scans);
PG_FUNCTION_INFO_V1(buffers_sql_sizing);

static uint64
count_full_scan_drops(void)
{
	uint64 count = 0;

	for (DropOutcome outcome = 0; outcome < DROP_OUTCOMES; outcome++)
		if (outcome != DROP_FAST)
			count += drop_read_count(outcome);
	return count;
}

/* The pool counts the scans' uses of copies as its hits, but not their misses. */
Datum
buffers_sql_stats(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	SurveyCounts scans = survey_totals();
	uint64 counters[POOL_COUNTERS];
	TimestampTz reset_time = pool_read_counters(counters);

	put_count(&rows, "hits", counters[COUNTER_HITS] + scans.located_hits);
	put_count(&rows, "misses", counters[COUNTER_MISSES] + scans.misses);
	put_count(&rows, "refreshes", counters[COUNTER_REFRESHES]);
	put_count(&rows, "evictions", counters[COUNTER_EVICTIONS]);
	put_count(&rows, "dropped_pages", counters[COUNTER_DROPPED_PAGES]);
	put_count(&rows, "pin_retries", counters[COUNTER_PIN_RETRIES]);
	put_count(&rows, "lock_waits", counters[COUNTER_LOCK_WAITS]);
	put_count(&rows, "lookups", scans.scans);
	put_count(&rows, "reads", scans.reads);
	put_count(&rows, "fast_drops", drop_read_count(DROP_FAST));
	put_count(&rows, "full_scan_drops", count_full_scan_drops());
	put_count(&rows, "writes", counters[COUNTER_WRITES]);
	put_value(&rows, "stats_reset", TIMESTAMPTZOID, TimestampTzGetDatum(reset_time));
	put_count(&rows, "copy_hits", scans.copy_hits);
	put_count(&rows, "located_hits", scans.located_hits);
	put_count(&rows, "advised", counters[COUNTER_ADVISED]);
	end_row(&rows);
	PG_RETURN_VOID();
}

Datum
buffers_sql_reset_stats(PG_FUNCTION_ARGS)
{
	pool_attach();
	pool_reset_counters();
	survey_reset();
	gains_reset();
	drop_reset_counts();
	sizing_reset();
	PG_RETURN_VOID();
}

static void
put_cause(Rows *rows, const char *cause, uint64 misses)
{
	put_text(rows, "cause", cause);
	put_count(rows, "misses", misses);
	end_row(rows);
}

/* The totals are not all of one moment, so "reads" can be ahead of "misses". */
Datum
buffers_sql_miss_causes(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	SurveyCounts scans = survey_totals();
	uint64 counters[POOL_COUNTERS];

	pool_read_counters(counters);
	put_cause(&rows, "not in shared_buffers", scans.reads);
	put_cause(&rows, "buffer not known", scans.misses - Min(scans.reads, scans.misses));
	put_cause(&rows, "loaded on request", counters[COUNTER_MISSES]);
	PG_RETURN_VOID();
}

/* The columns that index_stats and scans have in common. */
static void
put_outcome(Rows *rows, const SurveyRow *row)
{
	put_text(rows, "reason", row->reason);
	put_count(rows, "scans", row->counts.scans);
	put_count(rows, "copy_hits", row->counts.copy_hits);
	put_count(rows, "located_hits", row->counts.located_hits);
	put_count(rows, "misses", row->counts.misses);
	put_count(rows, "reads", row->counts.reads);
}

Datum
buffers_sql_index_stats(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	int count;
	const SurveyRow *survey = survey_read(&count);

	for (const SurveyRow *row = survey; row < survey + count; row++)
	{
		if (row->is_table)
			continue;
		if (OidIsValid(row->database))
		{
			put_oid(&rows, "database", row->database);
			put_oid(&rows, "index_oid", row->relation);
		}
		put_outcome(&rows, row);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

/* The system catalogs are left out, since nothing can be done about their scans. */
Datum
buffers_sql_scans(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	int count;
	const SurveyRow *survey = survey_read(&count);

	for (const SurveyRow *row = survey; row < survey + count; row++)
	{
		if (row->database != MyDatabaseId || row->relation < FirstNormalObjectId)
			continue;
		put_value(&rows, "relation", REGCLASSOID, ObjectIdGetDatum(row->relation));
		put_text(&rows, "kind", row->is_table ? "table" : "index");
		put_outcome(&rows, row);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

Datum
buffers_sql_sizing(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	SizingPoint points[SIZING_MODELS];

	sizing_read(points);
	for (const SizingPoint *point = points; point < points + SIZING_MODELS; point++)
	{
		put_float(&rows, "factor", point->factor);
		put_count(&rows, "bytes", point->bytes);
		if (point->is_known)
			put_float(&rows, "read_ratio", point->read_ratio);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}
