/*
 * utility.c
 *		Watches the commands that wait for a checkpoint, and so for the cleaner.  Two of
 *		them also take a whole database out of the pool: DROP DATABASE, and moving a
 *		database to another tablespace.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "tcop/utility.h"

#include "drop/internal.h"

static ProcessUtility_hook_type next_process_utility;

static bool
may_wait_for_checkpoint(const Node *statement)
{
	return IsA(statement, CheckPointStmt) || IsA(statement, CreatedbStmt) ||
		   IsA(statement, DropdbStmt) || IsA(statement, AlterDatabaseStmt) ||
		   IsA(statement, DropTableSpaceStmt);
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

	cleaner_hurry();
	next_process_utility(plan, query, read_only_tree, context, params, environment, dest,
						 completion);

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
	ProcessUtility_hook_type run =
		may_wait_for_checkpoint(plan->utilityStmt) ? run_watched : next_process_utility;

	run(plan, query, read_only_tree, context, params, environment, dest, completion);
}

void
drop_hook_utility(void)
{
	next_process_utility =
		ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = on_process_utility;
}
