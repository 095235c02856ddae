/*
 * gains.c
 *		The SQL functions that show what statements gain.
 */
#include "postgres.h"

#include "gains/gains.h"
#include "sql/rows.h"

PG_FUNCTION_INFO_V1(buffers_sql_gains);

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
