/*
 * execution.c
 *		Chooses whether an execution is served, and times those that are samples.
 *
 * Only outermost statements are measured.  The statements that their functions and
 * triggers run follow their choice and are part of their time.  So are parallel workers.
 * CALL and DO do not pass through the executor, so the statements in them are outermost.
 *
 * The time is that spent in the executor's four steps, so a cursor's pauses are left out.
 * An execution that fails never reaches ExecutorEnd, and gives no sample.
 */
#include "postgres.h"

#include <time.h>

#include "access/parallel.h"
#include "common/pg_prng.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "tcop/pquery.h"
#include "utils/guc.h"

#include "base/base.h"
#include "compat/hooks.h"
#include "executor/lookups.h"
#include "gains/statements.h"

#define RECENT_STATEMENTS 128

/*
 * An open query that is timed or runs the stock code; others need no record.  It lives in
 * the query's memory, and leaves the list when that is freed, on an error too.
 */
typedef struct Execution
{
	dlist_node node;
	MemoryContextCallback on_free;
	const QueryDesc *query;
	bool served;
	bool timed;
	instr_time time; /* in the steps that have ended */
	clock_t cpu_before;
} Execution;

/* A statement that this backend has run lately, and the trial of it that is under way. */
typedef struct Recent
{
	uint64 query_id;
	int executions_left; /* in the trial; the last is timed */
	bool served;
} Recent;

static bool track_gains = true;

static dlist_head executions = DLIST_STATIC_INIT(executions);
static Recent recent_statements[RECENT_STATEMENTS];

/* How the innermost running query runs, which a query that starts inside it follows. */
static enum Running
{
	RUNNING_NONE,
	RUNNING_SERVED,
	RUNNING_STOCK
} running;

/*
 * In shared memory, by the number of a backend's PGPROC: does its latest parallel query
 * run the stock code?  It is written before the workers are launched.
 */
static bool *leader_runs_stock;

static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;

const char *
gains_why_inactive(void)
{
	if (lookups_why_inactive() != NULL)
		return lookups_why_inactive();
	if (!track_gains)
		return "buffers.track_gains is off";
	if (!IsQueryIdEnabled())
		return "the server computes no query IDs: set compute_query_id = on, and reload";
	return NULL;
}

/*
 * EXPLAIN shows how a statement usually runs, and is not one of its calls.  The query's
 * instrumentation does not tell, since auto_explain can ask for that in every statement.
 */
static bool
is_explained(int eflags)
{
	return (eflags & EXEC_FLAG_EXPLAIN_ONLY) != 0 ||
		   (ActivePortal != NULL && ActivePortal->commandTag == CMDTAG_EXPLAIN);
}

/*
 * Starts a trial or goes on with one, if this execution is to be part of one.  If the
 * backend has not run the statement lately, neither side is warm, and a trial is this
 * execution alone.  So sessions that run a statement once give samples too.  A trial does
 * not outlast a reset.
 */
static void
consider_trial(uint64 query_id, Policy policy, GainsChoice *choice)
{
	Recent *recent = &recent_statements[query_id % RECENT_STATEMENTS];
	bool is_warm = recent->query_id == query_id;

	if (!is_warm || (policy & POLICY_FIRST) != 0)
		*recent = (Recent){.query_id = query_id};
	if (recent->executions_left == 0)
	{
		uint32 draw = pg_prng_uint32(&pg_global_prng_state);

		if (!policy_starts_trial(policy, draw))
			return;
		recent->served = policy_serves_trial(policy, draw);
		recent->executions_left =
			is_warm && (policy & POLICY_WARM_UP) != 0 ? WARM_UP_EXECUTIONS + 1 : 1;
	}
	choice->serve = recent->served;
	choice->timed = --recent->executions_left == 0;
}

void
gains_choose(const QueryDesc *query, int eflags, GainsChoice *choice)
{
	uint64 query_id = (uint64) query->plannedstmt->queryId;

	choice->timed = false;
	if (running != RUNNING_NONE)
		choice->serve = running == RUNNING_SERVED;
	else if (IsParallelWorker())
		choice->serve =
			!leader_runs_stock[MyProc->lockGroupLeader - ProcGlobal->allProcs];
	else if (query_id == 0 || !track_gains || lookups_why_inactive() != NULL)
		choice->serve = true;
	else if (is_explained(eflags))
		choice->serve = !statement_is_slower(query_id);
	else
	{
		Statement *statement = statement_find(query_id);
		Policy policy = statement_policy(statement);

		choice->serve = (policy & POLICY_STOCK) == 0;
		consider_trial(query_id, policy, choice);
		statement_count_call(statement, choice->serve);
		if (choice->timed)
			INSTR_TIME_SET_CURRENT(choice->started);
	}
}

static void
add_time_since(instr_time *sum, instr_time start)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	INSTR_TIME_ACCUM_DIFF(*sum, now, start);
}

static void
forget_execution(void *execution)
{
	dlist_delete(&((Execution *) execution)->node);
}

void
gains_follow(QueryDesc *query, const GainsChoice *choice)
{
	Execution *execution;

	if (likely(choice->serve && !choice->timed))
		return;
	execution = MemoryContextAlloc(query->estate->es_query_cxt, sizeof(Execution));
	*execution = (Execution){.on_free = {.func = forget_execution, .arg = execution},
							 .query = query,
							 .served = choice->serve,
							 .timed = choice->timed};
	MemoryContextRegisterResetCallback(query->estate->es_query_cxt, &execution->on_free);
	dlist_push_head(&executions, &execution->node);
	if (choice->timed)
	{
		add_time_since(&execution->time, choice->started);
		execution->cpu_before = clock();
	}
}

/* Returns the query's record, or NULL if it is served and not timed. */
static inline Execution *
find_execution(const QueryDesc *query)
{
	dlist_iter iter;

	dlist_foreach (iter, &executions)
	{
		Execution *execution = dlist_container(Execution, node, iter.cur);

		if (execution->query == query)
			return execution;
	}
	return NULL;
}

/* A call of ExecutorRun or ExecutorFinish, in which other queries can start. */
typedef struct Step
{
	enum Running outer;
	instr_time *time; /* NULL unless the query is timed */
	instr_time started;
} Step;

/* The caller must put "running" back to the step's "outer", even after an error. */
static inline void
begin_step(Step *step, const QueryDesc *query)
{
	Execution *execution = find_execution(query);

	*step = (Step){.outer = running};
	running = execution == NULL || execution->served ? RUNNING_SERVED : RUNNING_STOCK;
	if (execution != NULL && execution->timed)
	{
		step->time = &execution->time;
		INSTR_TIME_SET_CURRENT(step->started);
	}
}

static void
run(COMPAT_RUN_PARAMETERS)
{
	Step step;

	begin_step(&step, query);
	if (query->plannedstmt->parallelModeNeeded)
		leader_runs_stock[MyProc - ProcGlobal->allProcs] = running == RUNNING_STOCK;
	PG_TRY();
	{
		next_run(COMPAT_RUN_ARGUMENTS);
	}
	PG_FINALLY();
	{
		running = step.outer;
	}
	PG_END_TRY();
	if (step.time != NULL)
		add_time_since(step.time, step.started);
}

static void
finish(QueryDesc *query)
{
	Step step;

	begin_step(&step, query);
	PG_TRY();
	{
		next_finish(query);
	}
	PG_FINALLY();
	{
		running = step.outer;
	}
	PG_END_TRY();
	if (step.time != NULL)
		add_time_since(step.time, step.started);
}

/* The record is freed by the call that it times. */
static pg_noinline void
end_timed(QueryDesc *query, Execution execution)
{
	uint64 query_id = (uint64) query->plannedstmt->queryId;
	instr_time started;

	INSTR_TIME_SET_CURRENT(started);
	next_end(query);
	add_time_since(&execution.time, started);
	statement_add_sample(query_id,
						 (Sample){.served = execution.served,
								  .ms = INSTR_TIME_GET_MILLISEC(execution.time),
								  .cpu_ms = (double) (clock() - execution.cpu_before) *
											1000 / CLOCKS_PER_SEC});
}

static void
end(QueryDesc *query)
{
	const Execution *execution = find_execution(query);

	if (execution != NULL && execution->timed)
		end_timed(query, *execution);
	else
		next_end(query);
}

static void
reserve(void)
{
	RequestAddinShmemSpace((Size) MaxBackends * sizeof(bool));
}

static void
start_up(void)
{
	bool found;

	leader_runs_stock = ShmemInitStruct("buffers gains choices",
										(Size) MaxBackends * sizeof(bool), &found);
	if (!found)
		memset(leader_runs_stock, 0, (Size) MaxBackends * sizeof(bool));
}

void
gains_init(void)
{
	DefineCustomBoolVariable(
		"buffers.track_gains",
		"Runs a few executions of each statement on the stock code, for buffers.gains.",
		"While it is off, every execution is served.", &track_gains, true, PGC_SUSET, 0,
		NULL, NULL, NULL);
	statements_init();
	base_add_shared_memory(reserve, start_up);

	next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	next_finish =
		ExecutorFinish_hook != NULL ? ExecutorFinish_hook : standard_ExecutorFinish;
	next_end = ExecutorEnd_hook != NULL ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorRun_hook = run;
	ExecutorFinish_hook = finish;
	ExecutorEnd_hook = end;
}
