/*
 * utility.c
 *		Watching the commands that destroy pages at once, instead of at the end of
 *		the transaction: DROP DATABASE, moving a database to another tablespace,
 *		and TRUNCATE of a table whose files are new.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "drop/internal.h"
#include "watch/watch.h"

static ProcessUtility_hook_type next_process_utility;
static AccessWatch watch;

/* Is a TRUNCATE running?  Those in its triggers count as part of it. */
static bool in_truncate;
static List *reached; /* its tables, until they are examined for triggers */
static bool trigger_may_follow;

/* Hears of each table that a TRUNCATE reaches, through CASCADE or inheritance too. */
static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int sub_id, void *arg)
{
	if (watch.next != NULL)
		watch.next(access, class, object, sub_id, arg);
	if (access == OAT_TRUNCATE && in_truncate)
	{
		MemoryContext context = MemoryContextSwitchTo(TopMemoryContext);

		reached = lappend_oid(reached, object);
		MemoryContextSwitchTo(context);
	}
}

static void
end_truncate(void)
{
	in_truncate = trigger_may_follow = false;
	list_free(reached);
	reached = NIL;
	watch_end(&watch);
}

/* A TRUNCATE has locked all its tables by now.  Any other may be gone. */
static bool
has_after_trigger(Oid relid)
{
	Relation table;
	bool found;

	if (!CheckRelationOidLockedByMe(relid, AccessExclusiveLock, false))
		return false;
	table = try_relation_open(relid, NoLock);
	if (table == NULL)
		return false;
	found = table->trigdesc != NULL && table->trigdesc->trig_truncate_after_statement;
	relation_close(table, NoLock);
	return found;
}

/*
 * Is a TRUNCATE statement emptying its tables, and will it fire no trigger after
 * that?  Logical replication truncates without a statement.
 */
bool
drop_truncate_ends_quietly(void)
{
	while (reached != NIL && !trigger_may_follow)
	{
		trigger_may_follow = has_after_trigger(llast_oid(reached));
		reached = list_delete_last(reached);
	}
	return in_truncate && !trigger_may_follow;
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

static pg_noinline void
run_watched(PlannedStmt *plan, const char *query, bool read_only_tree,
			ProcessUtilityContext context, ParamListInfo params,
			QueryEnvironment *environment, DestReceiver *dest,
			QueryCompletion *completion)
{
	Oid database = database_losing_files(plan->utilityStmt);

	/* An AFTER trigger fires even if a BEFORE trigger has dropped it from our sight. */
	if (in_truncate)
		trigger_may_follow = true;

	if (IsA(plan->utilityStmt, TruncateStmt) && !in_truncate)
	{
		in_truncate = true;
		watch_begin(&watch);
		PG_TRY();
		{
			next_process_utility(plan, query, read_only_tree, context, params,
								 environment, dest, completion);
		}
		PG_FINALLY();
		{
			end_truncate();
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

/* Every BEGIN, COMMIT and EXECUTE pays for this. */
static void
on_process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
				   ProcessUtilityContext context, ParamListInfo params,
				   QueryEnvironment *environment, DestReceiver *dest,
				   QueryCompletion *completion)
{
	const Node *statement = plan->utilityStmt;
	bool matters = in_truncate || IsA(statement, TruncateStmt) ||
				   IsA(statement, DropdbStmt) || IsA(statement, AlterDatabaseStmt);
	ProcessUtility_hook_type run = matters ? run_watched : next_process_utility;

	run(plan, query, read_only_tree, context, params, environment, dest, completion);
}

void
drop_hook_utility(void)
{
	watch.hook = on_object_access;
	next_process_utility =
		ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = on_process_utility;
}
