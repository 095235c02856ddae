/*
 * old_dumps.c
 *		Lets a dump of release 1.1 treat the view buffers.keep_list as the table that it
 *		was.
 *
 * The view is written by a trigger, which the server does not fire under
 * session_replication_role = replica.  A view's trigger cannot be set to ENABLE ALWAYS,
 * and pg_upgrade would fail on one that was marked so in the catalog.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "keep/internal.h"

static ExecutorStart_hook_type next_executor_start;

/* A dump always qualifies the name. */
static bool
names_the_view(const RangeVar *relation)
{
	KeepList list;

	return relation != NULL && relation->schemaname != NULL &&
		   strcmp(relation->schemaname, "buffers") == 0 &&
		   strcmp(relation->relname, "keep_list") == 0 && list_find(&list);
}

/* A restore with --disable-triggers does this, and a view would refuse it. */
bool
old_dump_switches_triggers(Node *statement)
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
bool
old_dump_copies_as_replica(Node *statement)
{
	return SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA &&
		   IsA(statement, CopyStmt) &&
		   names_the_view(castNode(CopyStmt, statement)->relation);
}

/* Changes only the statement's own copy of the triggers. */
static pg_noinline void
enable_triggers_of_view(const EState *state)
{
	ListCell *cell;

	foreach (cell, state->es_opened_result_relations)
	{
		const ResultRelInfo *target = lfirst(cell);
		TriggerDesc *triggers = target->ri_TrigDesc;
		KeepList list;

		if (triggers == NULL ||
			target->ri_RelationDesc->rd_rel->relkind != RELKIND_VIEW ||
			!list_find(&list) || list.relid != RelationGetRelid(target->ri_RelationDesc))
			continue;
		for (int i = 0; i < triggers->numtriggers; i++)
			triggers->triggers[i].tgenabled = TRIGGER_FIRES_ALWAYS;
	}
}

static void
on_executor_start(QueryDesc *query, int flags)
{
	next_executor_start(query, flags);
	if (SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA)
		enable_triggers_of_view(query->estate);
}

void
old_dumps_init(void)
{
	next_executor_start =
		ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = on_executor_start;
}
