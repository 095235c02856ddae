/*
 * keep.c
 *		buffers.keep(), buffers.release(), and the views of kept relations and their list.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "keep/keep.h"
#include "pool/pool.h"
#include "sql/rows.h"

PG_FUNCTION_INFO_V1(buffers_sql_keep);
PG_FUNCTION_INFO_V1(buffers_sql_release);
PG_FUNCTION_INFO_V1(buffers_sql_kept);
PG_FUNCTION_INFO_V1(buffers_sql_kept_partitions);
PG_FUNCTION_INFO_V1(buffers_sql_keep_list);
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

static void
put_kept(FunctionCallInfo fcinfo, bool of_partitions)
{
	Rows rows = begin_rows(fcinfo);
	List *relations = keep_report(of_partitions);
	ListCell *cell;

	foreach (cell, relations)
	{
		const KeptRelation *kept = lfirst(cell);

		put_value(&rows, "relation", REGCLASSOID, ObjectIdGetDatum(kept->listed));
		put_value(&rows, "partition", REGCLASSOID, ObjectIdGetDatum(kept->relid));
		put_count(&rows, "pages", kept->pages);
		put_count(&rows, "resident_pages", kept->resident_pages);
		put_count(&rows, "allowed_pages", kept->allowed_pages);
		end_row(&rows);
	}
}

Datum
buffers_sql_kept(PG_FUNCTION_ARGS)
{
	put_kept(fcinfo, false);
	PG_RETURN_VOID();
}

Datum
buffers_sql_kept_partitions(PG_FUNCTION_ARGS)
{
	put_kept(fcinfo, true);
	PG_RETURN_VOID();
}

/* Works without preloading, as the trigger does, so that a restore can do so too. */
Datum
buffers_sql_keep_list(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = castNode(ReturnSetInfo, fcinfo->resultinfo);
	List *names = keep_list_read();
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, names)
	{
		const KeptName *name = lfirst(cell);
		Datum values[] = {NameGetDatum(&name->schema), NameGetDatum(&name->relation)};
		bool nulls[] = {false, false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	PG_RETURN_VOID();
}

static void
read_column(const TriggerData *trigger, HeapTuple row, int number, Name name)
{
	TupleDesc columns = RelationGetDescr(trigger->tg_relation);
	bool is_null;
	Datum value;

	if (columns->natts < number ||
		TupleDescAttr(columns, number - 1)->atttypid != NAMEOID)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("buffers.keep_list_written() needs two columns of type name"));
	value = heap_getattr(row, number, columns, &is_null);
	if (is_null)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("column \"%s\" of \"buffers.keep_list\" cannot be null",
					   NameStr(TupleDescAttr(columns, number - 1)->attname)));
	namestrcpy(name, NameStr(*DatumGetName(value)));
}

static KeptName
name_in_row(const TriggerData *trigger, HeapTuple row)
{
	KeptName name;

	read_column(trigger, row, 1, &name.schema);
	read_column(trigger, row, 2, &name.relation);
	return name;
}

/*
 * A dump of the data of 1.1 has the list, and the database's owner must be able to
 * restore the rest.  So that role may insert into the view's columns, but to no effect,
 * and so may anyone to whom it passes that on through a view or a rule.
 */
static bool
must_skip_insert(const TriggerData *trigger)
{
	return TRIGGER_FIRED_BY_INSERT(trigger->tg_event) &&
		   pg_class_aclcheck(RelationGetRelid(trigger->tg_relation), GetUserId(),
							 ACL_INSERT) != ACLCHECK_OK;
}

/* Returns the row that was written, or NULL if none was. */
static HeapTuple
write_through_view(const TriggerData *trigger)
{
	HeapTuple row = trigger->tg_trigtuple;
	KeptName name = name_in_row(trigger, row);

	if (must_skip_insert(trigger))
	{
		ereport(WARNING, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to keep \"%s.%s\", skipping it",
					   NameStr(name.schema), NameStr(name.relation)),
				errhint("A superuser can call buffers.keep() for it."));
		return NULL;
	}
	if (!TRIGGER_FIRED_BY_INSERT(trigger->tg_event) && !keep_list_delete(&name))
		return NULL;
	if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event))
	{
		row = trigger->tg_newtuple;
		name = name_in_row(trigger, row);
	}
	if (TRIGGER_FIRED_BY_DELETE(trigger->tg_event) || keep_list_insert(&name))
		return row;

	/* The row that has this name may be updated next, and the two would become one. */
	if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event))
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("\"%s.%s\" is in \"buffers.keep_list\" already",
					   NameStr(name.schema), NameStr(name.relation)));
	return row;
}

/* Under the definitions of 1.1 the list is a table, and this fires after an insert. */
Datum
buffers_sql_keep_list_written(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("buffers.keep_list_written() can only be called as a trigger"));
	trigger = castNode(TriggerData, fcinfo->context);
	if (TRIGGER_FIRED_INSTEAD(trigger->tg_event))
		return PointerGetDatum(write_through_view(trigger));
	keep_list_written();
	return PointerGetDatum(NULL);
}
