/*
 * keep.c
 *		buffers.keep(), buffers.release() and the view buffers.kept.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "miscadmin.h"

#include "keep/keep.h"
#include "pool/pool.h"
#include "sql/rows.h"

PG_FUNCTION_INFO_V1(buffers_sql_keep);
PG_FUNCTION_INFO_V1(buffers_sql_release);
PG_FUNCTION_INFO_V1(buffers_sql_kept);
PG_FUNCTION_INFO_V1(buffers_sql_keep_list_written);

static void
prepare_to_write(const char *function)
{
	pool_attach();
	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);
}

Datum
buffers_sql_keep(PG_FUNCTION_ARGS)
{
	prepare_to_write("buffers.keep()");
	PG_RETURN_INT64((int64) keep_add(PG_GETARG_OID(0)));
}

Datum
buffers_sql_release(PG_FUNCTION_ARGS)
{
	prepare_to_write("buffers.release()");
	PG_RETURN_BOOL(keep_remove(PG_GETARG_OID(0)));
}

Datum
buffers_sql_kept(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	List *relations = keep_report();
	ListCell *cell;

	foreach (cell, relations)
	{
		const KeptRelation *kept = lfirst(cell);

		put_value(&rows, "relation", REGCLASSOID, ObjectIdGetDatum(kept->relid));
		put_count(&rows, "pages", kept->pages);
		put_count(&rows, "resident_pages", kept->resident_pages);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}

Datum
buffers_sql_keep_list_written(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("buffers.keep_list_written() can only be called as a trigger"));
	keep_list_written();
	return PointerGetDatum(NULL);
}
