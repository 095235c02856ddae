/*
 * utility.c
 *		Watches the commands that wait for a checkpoint, and so for the cleaner.  Two of
 *		them also take a whole database out of the pool: DROP DATABASE, and moving a
 *		database to another tablespace.  And CREATE SUBSCRIPTION, which may need the
 *		cleaner's worker slot.
 */
#include "postgres.h"

#include "commands/dbcommands.h"

#include "base/utility.h"
#include "drop/internal.h"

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
run_watched(UtilityCall *call)
{
	Oid database = database_losing_files(call->plan->utilityStmt);

	cleaner_hurry();
	utility_continue(call);

	/* The files are gone: a cancel must not undo the transaction from here. */
	if (OidIsValid(database))
	{
		HOLD_INTERRUPTS();
		drop_discard_database(database);
		RESUME_INTERRUPTS();
	}
}

static pg_noinline void
run_create_subscription(UtilityCall *call)
{
	utility_continue(call);
	cleaner_note_subscription();
}

static void
on_process_utility(UtilityCall *call)
{
	const Node *statement = call->plan->utilityStmt;
	UtilityStep run = utility_continue;

	if (may_wait_for_checkpoint(statement))
		run = run_watched;
	else if (IsA(statement, CreateSubscriptionStmt))
		run = run_create_subscription;
	run(call);
}

void
drop_hook_utility(void)
{
	base_add_utility_step(on_process_utility);
}
