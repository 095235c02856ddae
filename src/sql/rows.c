/*
 * rows.c
 *		Puts together the rows of a set-returning function.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "pool/pool.h"
#include "sql/rows.h"

/* Also fails if the library was not preloaded. */
Rows
begin_rows(FunctionCallInfo fcinfo)
{
	pool_attach();
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	return (Rows){.result = castNode(ReturnSetInfo, fcinfo->resultinfo)};
}

/* "string" may be NULL.  Otherwise it must last, unchanged, as long as "rows". */
void
add_text(Rows *rows, const char *string)
{
	int column = rows->ncolumns;

	if (string != NULL && string != rows->strings[column])
	{
		if (rows->texts[column] != NULL)
			pfree(rows->texts[column]);
		rows->texts[column] = cstring_to_text(string);
		rows->strings[column] = string;
	}
	add_nullable(rows, PointerGetDatum(rows->texts[column]), string == NULL);
}

void
end_row(Rows *rows)
{
	if (rows->ncolumns != rows->result->setDesc->natts)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the buffers library does not match the extension's definition"),
				errhint("Run ALTER EXTENSION buffers UPDATE."));
	tuplestore_putvalues(rows->result->setResult, rows->result->setDesc, rows->values,
						 rows->nulls);
	rows->ncolumns = 0;
}
