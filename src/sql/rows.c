/*
 * rows.c
 *		Puts together the rows of a set-returning function.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "pool/pool.h"
#include "sql/rows.h"

static void
begin_row(Rows *rows)
{
	memset(rows->nulls, true, (Size) rows->result->setDesc->natts * sizeof(bool));
	rows->next = 0;
}

Rows
begin_rows(FunctionCallInfo fcinfo)
{
	Rows rows = {0};
	Size count;

	pool_attach();
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	rows.result = castNode(ReturnSetInfo, fcinfo->resultinfo);
	count = (Size) rows.result->setDesc->natts;
	rows.columns = palloc0(count * sizeof(RowsColumn));
	rows.values = palloc0(count * sizeof(Datum));
	rows.nulls = palloc(count * sizeof(bool));
	begin_row(&rows);
	return rows;
}

/*
 * Returns the number of the column with this name, from 0, or -1 if there is none. Values
 * mostly come in the order of the columns, and then only the first row compares strings.
 */
static int
find_column(Rows *rows, const char *name, Oid type)
{
	TupleDesc description = rows->result->setDesc;

	if (rows->next < description->natts && rows->columns[rows->next].name == name)
		return rows->next++;

	for (int column = 0; column < description->natts; column++)
	{
		Form_pg_attribute attribute = TupleDescAttr(description, column);

		if (strcmp(NameStr(attribute->attname), name) != 0)
			continue;
		if (attribute->atttypid != type)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the buffers library does not match the extension's definition"),
				errdetail("Column \"%s\" has the wrong type.", name),
				errhint("Run ALTER EXTENSION buffers UPDATE."));
		rows->columns[column].name = name;
		rows->next = column + 1;
		return column;
	}
	return -1;
}

void
put_value(Rows *rows, const char *name, Oid type, Datum value)
{
	int column = find_column(rows, name, type);

	if (column < 0)
		return;
	rows->values[column] = value;
	rows->nulls[column] = false;
}

void
put_text(Rows *rows, const char *name, const char *string)
{
	int column = find_column(rows, name, TEXTOID);
	RowsColumn *kept;

	if (column < 0 || string == NULL)
		return;
	kept = &rows->columns[column];
	if (string != kept->string)
	{
		if (kept->text != NULL)
			pfree(kept->text);
		kept->text = cstring_to_text(string);
		kept->string = string;
	}
	rows->values[column] = PointerGetDatum(kept->text);
	rows->nulls[column] = false;
}

void
end_row(Rows *rows)
{
	tuplestore_putvalues(rows->result->setResult, rows->result->setDesc, rows->values,
						 rows->nulls);
	begin_row(rows);
}
