/*
 * utility.c
 *		Clearing the pool after commands that destroy pages at once, instead of
 *		at the end of the transaction: DROP DATABASE, moving a database to another
 *		tablespace, and TRUNCATE of a table whose files are new.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/rel.h"

#include "drop/internal.h"

static ProcessUtility_hook_type next_process_utility;
static object_access_hook_type next_object_access;

/* Is on_object_access() in the chain of hooks? */
static bool watching_truncates;

/* The caller holds AccessExclusiveLock on the table, which covers its indexes. */
static void
discard_with_indexes(Relation table)
{
	List *indexes = RelationGetIndexList(table);
	ListCell *cell;

	drop_discard_tail(STORAGE_OF_RELATION(table), 0);
	foreach (cell, indexes)
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);

		drop_discard_tail(STORAGE_OF_RELATION(index), 0);
		relation_close(index, AccessShareLock);
	}
	list_free(indexes);
}

/*
 * TRUNCATE empties a table in place if this subtransaction made its files.  Then
 * it is locked already; any other table may not be yet, and cannot be opened.
 */
static void
discard_if_truncated_in_place(Oid relid)
{
	SubTransactionId subxact = GetCurrentSubTransactionId();
	Relation table;

	if (!CheckRelationOidLockedByMe(relid, AccessExclusiveLock, false))
		return;

	table = relation_open(relid, NoLock);
	if (table->rd_rel->relkind == RELKIND_RELATION && RelationIsPermanent(table) &&
		(table->rd_createSubid == subxact ||
		 STORAGE_REPLACED_IN_SUBXACT(table) == subxact))
	{
		discard_with_indexes(table);
		if (OidIsValid(table->rd_rel->reltoastrelid))
		{
			Relation toast = relation_open(table->rd_rel->reltoastrelid, AccessShareLock);

			discard_with_indexes(toast);
			relation_close(toast, AccessShareLock);
		}
	}
	relation_close(table, NoLock);
}

/* Hears of each table that a TRUNCATE reaches, through CASCADE or inheritance too. */
static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int sub_id, void *arg)
{
	if (next_object_access)
		next_object_access(access, class, object, sub_id, arg);
	if (access == OAT_TRUNCATE)
		discard_if_truncated_in_place(object);
}

/*
 * An object access hook taxes every query, and from version 17 on it disables
 * the search path cache.  So ours is there only while a TRUNCATE runs.
 */
static void
start_watching_truncates(void)
{
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	watching_truncates = true;
}

static void
stop_watching_truncates(void)
{
	/* If a trigger has loaded a library that chained onto ours, ours must stay. */
	if (object_access_hook != on_object_access)
		return;
	object_access_hook = next_object_access;
	watching_truncates = false;
}

/*
 * The database whose files this statement removes, or InvalidOid.  The name is
 * resolved without a lock: after a concurrent rename we clear the wrong
 * database's pages, which costs only speed.
 */
static Oid
database_losing_files(Node *statement)
{
	if (IsA(statement, DropdbStmt))
		return get_database_oid(castNode(DropdbStmt, statement)->dbname, true);

	if (IsA(statement, AlterDatabaseStmt))
	{
		AlterDatabaseStmt *alter = castNode(AlterDatabaseStmt, statement);
		ListCell *cell;

		foreach (cell, alter->options)
		{
			if (strcmp(lfirst_node(DefElem, cell)->defname, "tablespace") == 0)
				return get_database_oid(alter->dbname, true);
		}
	}
	return InvalidOid;
}

static void
on_process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
				   ProcessUtilityContext context, ParamListInfo params,
				   QueryEnvironment *environment, DestReceiver *dest,
				   QueryCompletion *completion)
{
	Oid database = database_losing_files(plan->utilityStmt);

	if (IsA(plan->utilityStmt, TruncateStmt) && !watching_truncates)
	{
		start_watching_truncates();
		PG_TRY();
		{
			next_process_utility(plan, query, read_only_tree, context, params,
								 environment, dest, completion);
		}
		PG_FINALLY();
		{
			stop_watching_truncates();
		}
		PG_END_TRY();
	}
	else
		next_process_utility(plan, query, read_only_tree, context, params, environment,
							 dest, completion);

	/* The files are gone: a cancel must not undo the transaction from here. */
	if (OidIsValid(database))
	{
		HOLD_INTERRUPTS();
		drop_discard_database(database);
		RESUME_INTERRUPTS();
	}
}

void
drop_hook_utility(void)
{
	next_process_utility =
		ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = on_process_utility;
}
