/*
 * read_only.c
 *		Plans a user's query for buffers.compare(), and keeps it from writing.
 *
 * What the text shows to write is refused before it is planned.  What its functions do is
 * left to the server's read-only mode.  That allows writes to temporary tables, and on 15
 * to large objects; they need a transaction ID, by which we notice them.  The rollback
 * undoes those, and changed settings, notifications and locks too.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "gains/read_only.h"

#define WHAT_IT_TAKES "It takes one SELECT, TABLE or VALUES command that writes nothing."

static void
refuse_write(const char *culprit)
{
	ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("buffers.compare() cannot run a statement that writes"),
			errdetail("The statement uses %s.", culprit), errhint(WHAT_IT_TAKES));
}

/* Read-only mode lets these change a temporary sequence, and no rollback undoes that. */
static bool
refuse_sequence_function(Oid function, void *unused)
{
	if (function == F_NEXTVAL || function == F_SETVAL_REGCLASS_INT8 ||
		function == F_SETVAL_REGCLASS_INT8_BOOL)
		refuse_write(psprintf("%s()", get_func_name(function)));
	return false;
}

/* Walks a rewritten query, so its views too. */
static bool
refuse_writes(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		Query *query = castNode(Query, node);

		if (query->commandType != CMD_SELECT || query->rowMarks != NIL)
			refuse_write(CreateCommandName(node));
		return query_tree_walker(query, refuse_writes, NULL, 0);
	}
	check_functions_in_node(node, refuse_sequence_function, NULL);
	return expression_tree_walker(node, refuse_writes, NULL);
}

/* The analysis of another command would already take its locks. */
static RawStmt *
parse_select(const char *sql)
{
	List *statements = pg_parse_query(sql);
	RawStmt *raw;

	if (list_length(statements) != 1)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("buffers.compare() was given %d statements", list_length(statements)),
			errhint(WHAT_IT_TAKES));
	raw = linitial_node(RawStmt, statements);
	if (IsA(raw->stmt, SelectStmt))
		return raw;

	/* The server knows which commands write, for log_statement. */
	if (GetCommandLogLevel(raw->stmt) != LOGSTMT_ALL)
		refuse_write(CreateCommandName(raw->stmt));
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("buffers.compare() cannot run %s", CreateCommandName(raw->stmt)),
			errhint(WHAT_IT_TAKES));
}

static PlannedStmt *
plan_select(const char *sql)
{
	List *queries =
		pg_analyze_and_rewrite_fixedparams(parse_select(sql), sql, NULL, 0, NULL);
	ListCell *cell;

	foreach (cell, queries)
		refuse_writes(lfirst(cell), NULL);
	return pg_plan_query(linitial_node(Query, queries), sql, CURSOR_OPT_PARALLEL_OK,
						 NULL);
}

/* An error's position is in the query's text, and not in the caller's statement. */
static void
add_error_context(void *sql)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(sql);
	}
	errcontext("statement given to buffers.compare()");
}

static void
plan_and_use(const char *sql, PlanUser use, void *argument)
{
	ErrorContextCallback context = {.previous = error_context_stack,
									.callback = add_error_context,
									.arg = unconstify(char *, sql)};
	PlannedStmt *plan;

	error_context_stack = &context;
	SetConfigOption("transaction_read_only", "on", PGC_USERSET, PGC_S_SESSION);
	PushActiveSnapshot(GetTransactionSnapshot());
	plan = plan_select(sql);
	PopActiveSnapshot();

	/* Planning may have waited for a lock, whose holder's changes must be seen. */
	PushActiveSnapshot(GetTransactionSnapshot());
	use(plan, argument);
	PopActiveSnapshot();
	error_context_stack = context.previous;
}

static void
roll_back(MemoryContext memory, ResourceOwner owner)
{
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
}

void
read_only_run(const char *sql, PlanUser use, void *argument)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		MemoryContextSwitchTo(CurTransactionContext);
		plan_and_use(sql, use, argument);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		roll_back(memory, owner);
		ReThrowError(error);
	}
	PG_END_TRY();
	roll_back(memory, owner);
}

void
read_only_check(void)
{
	if (TransactionIdIsValid(GetCurrentTransactionIdIfAny()))
		refuse_write("a function that writes");
}
