/*
 * utility.c
 *		The utility statements that bear on kept relations.
 *
 * Renames and drops run under the hook of ddl.c.  DROP DATABASE first waits for the
 * database's loader, and DROP EXTENSION first empties the list.  The rest is about
 * restores: a new dump adds its entries by DDL, and a dump of release 1.1 treats the view
 * buffers.keep_list as the table that it was.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/guc.h"

#include "keep/internal.h"

static ProcessUtility_hook_type next_process_utility;

/* A dump always qualifies the name. */
static bool
names_the_view(const RangeVar *relation)
{
	KeepList list;

	return relation != NULL && relation->schemaname != NULL &&
		   strcmp(relation->schemaname, "buffers") == 0 &&
		   strcmp(relation->relname, "keep_list") == 0 && list_find(&list) &&
		   !list.is_table;
}

/* A restore with --disable-triggers does this, and a view would refuse it. */
static bool
switches_triggers_of_view(Node *statement)
{
	const AlterTableStmt *alter;
	AlterTableType action;

	if (!IsA(statement, AlterTableStmt))
		return false;
	alter = castNode(AlterTableStmt, statement);
	if (list_length(alter->cmds) != 1)
		return false;
	action = linitial_node(AlterTableCmd, alter->cmds)->subtype;
	return (action == AT_DisableTrigAll || action == AT_EnableTrigAll) &&
		   names_the_view(alter->relation);
}

/* The view's trigger would not fire, and the rows would be lost. */
static bool
copies_to_view_as_replica(Node *statement)
{
	return SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA &&
		   IsA(statement, CopyStmt) &&
		   names_the_view(castNode(CopyStmt, statement)->relation);
}

static bool
restores_entry(Node *statement)
{
	return IsA(statement, AlterObjectDependsStmt) &&
		   castNode(AlterObjectDependsStmt, statement)->objectType == OBJECT_PROCEDURE &&
		   strcmp(strVal(castNode(AlterObjectDependsStmt, statement)->extname),
				  "buffers") == 0;
}

static void
make_way_for_database_drop(const DropdbStmt *drop)
{
	Oid database = get_database_oid(drop->dbname, true);

	if (OidIsValid(database) && !RecoveryInProgress())
		loader_shut_out(database);
}

/*
 * The server would lock each entry, and run out of locks on a long list.  If the drop
 * fails, the entries come back with the rollback.
 */
static void
make_way_for_extension_drop(const DropStmt *drop)
{
	KeepList list;

	if (drop->removeType == OBJECT_EXTENSION && !XactReadOnly && !IsInParallelMode() &&
		superuser() && list_member(drop->objects, makeString("buffers")) &&
		list_find(&list) && !list.is_table)
		list_clear(&list);
}

static pg_noinline void
run_watched(PlannedStmt *plan, const char *query, bool read_only_tree,
			ProcessUtilityContext context, ParamListInfo params,
			QueryEnvironment *environment, DestReceiver *dest,
			QueryCompletion *completion)
{
	ddl_begin();
	PG_TRY();
	{
		next_process_utility(plan, query, read_only_tree, context, params, environment,
							 dest, completion);
	}
	PG_FINALLY();
	{
		ddl_end();
	}
	PG_END_TRY();
}

static void
on_process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
				   ProcessUtilityContext context, ParamListInfo params,
				   QueryEnvironment *environment, DestReceiver *dest,
				   QueryCompletion *completion)
{
	Node *statement = plan->utilityStmt;
	ProcessUtility_hook_type run =
		ddl_needs_watching(statement) ? run_watched : next_process_utility;
	bool adds_entry = restores_entry(statement);
	bool drops_concurrently =
		IsA(statement, DropStmt) && castNode(DropStmt, statement)->concurrent;
	int settings = 0;

	if (switches_triggers_of_view(statement))
		return;
	if (IsA(statement, DropdbStmt))
		make_way_for_database_drop(castNode(DropdbStmt, statement));
	if (IsA(statement, DropStmt))
		make_way_for_extension_drop(castNode(DropStmt, statement));
	if (drops_concurrently)
		ddl_before_concurrent_drop();
	if (copies_to_view_as_replica(statement))
	{
		settings = NewGUCNestLevel();
		set_config_option("session_replication_role", "local", PGC_SUSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	}
	run(plan, query, read_only_tree, context, params, environment, dest, completion);
	if (settings != 0)
		AtEOXact_GUC(true, settings);
	if (drops_concurrently)
		ddl_after_concurrent_drop();
	if (adds_entry)
		keep_list_written();
}

void
utility_init(void)
{
	next_process_utility =
		ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = on_process_utility;
}
