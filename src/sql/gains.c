/*
 * gains.c
 *		The SQL functions that show what statements gain.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "gains/gains.h"
#include "sql/rows.h"

PG_FUNCTION_INFO_V1(buffers_sql_gains);
PG_FUNCTION_INFO_V1(buffers_sql_compare);

Datum
buffers_sql_gains(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	const char *why_inactive = gains_why_inactive();
	int count;
	const GainsRow *gains = gains_read(&count);

	if (why_inactive != NULL)
		ereport(NOTICE, errmsg("statements are not being measured: %s", why_inactive));

	for (const GainsRow *row = gains; row < gains + count; row++)
	{
		put_oid(&rows, "database", row->database);
		put_value(&rows, "queryid", INT8OID, UInt64GetDatum(row->query_id));
		put_count(&rows, "calls", row->calls);
		put_count(&rows, "stock_calls", row->stock_calls);
		put_count(&rows, "samples", row->samples);
		if (row->has_figures)
		{
			put_float(&rows, "served_ms", row->figures.served_ms);
			put_float(&rows, "stock_ms", row->figures.stock_ms);
			put_float(&rows, "speedup", row->figures.speedup);
			put_float(&rows, "speedup_low", row->figures.speedup_low);
			put_float(&rows, "speedup_high", row->figures.speedup_high);
			put_float(&rows, "saved_ms", row->saved_ms);
		}
		put_bool(&rows, "slower", row->slower);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

/* With as many digits as the view buffers.gains shows. */
static void
put_rounded(Rows *rows, const char *name, double value, int digits)
{
	Datum number = DirectFunctionCall1(float8_numeric, Float8GetDatum(value));

	put_value(rows, name, NUMERICOID,
			  DirectFunctionCall2(numeric_round, number, Int32GetDatum(digits)));
}

Datum
buffers_sql_compare(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	GainsComparison result =
		gains_compare(text_to_cstring(PG_GETARG_TEXT_PP(0)), PG_GETARG_INT32(1));

	if (!result.has_work)
		ereport(
			NOTICE,
			errmsg("no scan of the statement is served, so both sides ran the same code"),
			errhint("To see why, run it by itself with buffers.log_lookups on."));

	put_rounded(&rows, "served_ms", result.figures.served_ms, 5);
	put_rounded(&rows, "stock_ms", result.figures.stock_ms, 5);
	put_rounded(&rows, "speedup", result.figures.speedup, 3);
	put_rounded(&rows, "speedup_low", result.figures.speedup_low, 3);
	put_rounded(&rows, "speedup_high", result.figures.speedup_high, 3);
	put_rounded(&rows, "cpu_speedup", result.cpu_speedup, 3);
	end_row(&rows);
	PG_RETURN_VOID();
}
