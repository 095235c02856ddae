/*
 * activity.c
 *		The SQL functions that report on what has happened since the last reset.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "pool/pool.h"
#include "sql/rows.h"
#include "survey/survey.h"

PG_FUNCTION_INFO_V1(buffers_sql_stats);
PG_FUNCTION_INFO_V1(buffers_sql_reset_stats);
PG_FUNCTION_INFO_V1(buffers_sql_miss_causes);
PG_FUNCTION_INFO_V1(buffers_sql_index_stats);

Datum
buffers_sql_stats(PG_FUNCTION_ARGS)
{
	static const PoolCounter columns[] = {
		COUNTER_HITS,       COUNTER_MISSES,          COUNTER_REFRESHES,
		COUNTER_EVICTIONS,  COUNTER_DROPPED_PAGES,   COUNTER_PIN_RETRIES,
		COUNTER_LOCK_WAITS, COUNTER_LOOKUPS,         COUNTER_LOOKUP_FALLBACKS,
		COUNTER_FAST_DROPS, COUNTER_FULL_SCAN_DROPS, COUNTER_WRITES};
	Rows rows = begin_rows(fcinfo);
	uint64 totals[POOL_COUNTERS];
	TimestampTz reset_time = pool_read_counters(totals);

	for (Size i = 0; i < lengthof(columns); i++)
		add_count(&rows, totals[columns[i]]);
	add_value(&rows, TimestampTzGetDatum(reset_time));
	end_row(&rows);
	PG_RETURN_VOID();
}

Datum
buffers_sql_reset_stats(PG_FUNCTION_ARGS)
{
	pool_attach();
	pool_reset_counters();
	survey_reset();
	PG_RETURN_VOID();
}

Datum
buffers_sql_miss_causes(PG_FUNCTION_ARGS)
{
	static const struct
	{
		PoolCounter counter;
		const char *name;
	} causes[] = {
		{COUNTER_MISS_NOT_HOT, "not hot"},
		{COUNTER_MISS_CHANGED, "changed"},
		{COUNTER_MISS_NOT_ALL_VISIBLE, "not all-visible"},
		{COUNTER_MISS_NO_LSN, "no LSN"},
		{COUNTER_MISS_NO_ROOM, "no room"},
	};
	Rows rows = begin_rows(fcinfo);
	uint64 totals[POOL_COUNTERS];

	pool_read_counters(totals);
	for (Size i = 0; i < lengthof(causes); i++)
	{
		add_text(&rows, causes[i].name);
		add_count(&rows, totals[causes[i].counter]);
		end_row(&rows);
	}
	PG_RETURN_VOID();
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
		add_nullable(&rows, ObjectIdGetDatum(row->database), !OidIsValid(row->database));
		add_nullable(&rows, ObjectIdGetDatum(row->relation), !OidIsValid(row->database));
		add_text(&rows, row->reason);
		add_count(&rows, row->counts.scans);
		add_count(&rows, row->counts.copy_hits);
		add_count(&rows, row->counts.located_hits);
		add_count(&rows, row->counts.misses);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}
