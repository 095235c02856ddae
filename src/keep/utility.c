/*
 * utility.c
 *		The utility statements that bear on kept relations.
 *
 * Renames and drops run under the hook of ddl.c.  DROP DATABASE first waits for the
 * database's loader, and DROP EXTENSION first empties the list.  The rest is about
 * restores: see restores.c and old_dumps.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/utility.h"
#include "keep/internal.h"

static void
make_way_for_database_drop(const DropdbStmt *drop)
{
	Oid database = get_database_oid(drop->dbname, true);

	if (OidIsValid(database) && !RecoveryInProgress())
		lock_out_loaders(database);
}

/*
 * The server would lock each entry, and run out of locks on a long list.  The extension
 * also goes with its schema.  If the drop fails, the entries come back with the rollback.
 */
static void
make_way_for_extension_drop(const DropStmt *drop)
{
	KeepList list;
	List *names = NIL;
	ListCell *cell;

	if ((drop->removeType == OBJECT_EXTENSION || drop->removeType == OBJECT_SCHEMA) &&
		!XactReadOnly && !IsInParallelMode() && superuser() &&
		list_member(drop->objects, makeString("buffers")) && list_find(&list))
		names = list_names(&list);
	foreach (cell, names)
	{
		CHECK_FOR_INTERRUPTS();
		entries_delete(&list, lfirst(cell));
		CommandCounterIncrement();
	}
}

static pg_noinline void
run_watched(UtilityCall *call)
{
	ddl_begin(call->plan->utilityStmt);
	PG_TRY();
	{
		utility_continue(call);
		ddl_follow_drops();
	}
	PG_FINALLY();
	{
		ddl_end();
	}
	PG_END_TRY();
}

static void
on_process_utility(UtilityCall *call)
{
	Node *statement = call->plan->utilityStmt;
	UtilityStep run = ddl_needs_watching(statement) ? run_watched : utility_continue;
	bool adds_entry = restore_adds_entry(statement);
	int settings = 0;

	if (old_dump_switches_triggers(statement) || restore_drops_missing_entry(statement))
		return;
	if (IsA(statement, DropdbStmt))
		make_way_for_database_drop(castNode(DropdbStmt, statement));
	if (IsA(statement, DropStmt))
		make_way_for_extension_drop(castNode(DropStmt, statement));
	if (old_dump_copies_as_replica(statement))
	{
		settings = NewGUCNestLevel();
		set_config_option("session_replication_role", "local", PGC_SUSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	}
	run(call);
	if (settings != 0)
		AtEOXact_GUC(true, settings);
	if (adds_entry)
		keep_list_written();
}

void
utility_init(void)
{
	base_add_utility_step(on_process_utility);
}
