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
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/guc.h"

#include "base/address_map.h"
#include "compat/hooks.h"
#include "executor/lookups.h"
#include "gains/execution.h"
#include "gains/leader.h"
#include "gains/statements.h"
#include "page/page.h"

#define RECENT_STATEMENTS 128

/* After so many executions in a row without work for us, a backend starts no trial. */
#define MAX_IDLE_EXECUTIONS 1000

/*
 * An open query that is timed or runs the stock code; most others need no record.
 * It lives in the query's memory, and leaves the map when that is freed, on an error too.
 */
typedef struct Execution
{
	AddressEntry entry; /* in "executions"; it must come first */
	MemoryContextCallback on_free;
	uint64 query_id; /* 0 in execute_on_side() */
	bool served;
	bool timed;
	bool awaits_work; /* it is measured, and has had none for us so far */
	instr_time time;  /* in the steps that have ended */
	clock_t cpu_before;
} Execution;

/* A statement that this backend has run lately, and the trial of it that is under way. */
typedef struct Recent
{
	uint64 query_id;
	int16 idle_executions; /* in a row, up to MAX_IDLE_EXECUTIONS */
	int16 executions_left; /* in the trial; the last is timed */
	bool served;
} Recent;

/* What a query that starts inside others takes from them. */
typedef struct Running
{
	enum
	{
		RUNNING_NONE,
		RUNNING_SERVED,
		RUNNING_STOCK
	} side;              /* of the innermost */
	Execution *awaiting; /* the one that awaited work when its step began, or NULL */
} Running;

static bool track_gains = true;

static AddressMap executions = ADDRESS_MAP_INIT(executions);
static Recent recent_statements[RECENT_STATEMENTS];
static Running running;

/*
 * The latest call that awaits work and has no record, which would cost a short statement
 * 2%.  It is in no map, and its query may have ended.  If a cursor loses this place
 * before it runs, the work in its functions goes unnoticed, and so claims no gain.
 */
static Execution latest_idle;

static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;

/* Under buffers.bulk_reads a trial of the stock code would not read through the ring. */
static inline const char *
why_switched_off(void)
{
	if (lookups_why_inactive() != NULL)
		return lookups_why_inactive();
	if (!track_gains)
		return "buffers.track_gains is off";
	return bulk_reads ? "buffers.bulk_reads is on" : NULL;
}

const char *
gains_why_inactive(void)
{
	if (why_switched_off() != NULL)
		return why_switched_off();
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

static inline Recent *
recent_place(uint64 query_id)
{
	return &recent_statements[query_id % RECENT_STATEMENTS];
}

/*
 * Starts a trial or goes on with one, if this execution is to be part of one.  If the
 * backend has not run the statement lately, neither side is warm, and a trial is this
 * execution alone.  So sessions that run a statement once give samples too.  A trial does
 * not outlast a reset, and there is none until a call has had work for us.
 */
static void
consider_trial(uint64 query_id, Policy policy, GainsChoice *choice)
{
	Recent *recent = recent_place(query_id);
	bool is_warm = recent->query_id == query_id;

	if (!is_warm)
		*recent = (Recent){.query_id = query_id};
	if ((policy & POLICY_FIRST) != 0)
	{
		recent->executions_left = 0;
		if (statement_served_calls(choice->statement) == 0)
			return;
	}
	if (recent->idle_executions == MAX_IDLE_EXECUTIONS)
		return;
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
	choice->statement = NULL;
	if (running.side != RUNNING_NONE)
		choice->serve = running.side == RUNNING_SERVED;
	else if (IsParallelWorker())
		choice->serve = !my_leader()->runs_stock;
	else if (query_id == 0 || why_switched_off() != NULL)
		choice->serve = true;
	else if (is_explained(eflags))
		choice->serve = !statement_is_slower(query_id);
	else
	{
		Policy policy;

		choice->statement = statement_find(query_id);
		policy = statement_policy(choice->statement);
		choice->serve = (policy & POLICY_STOCK) == 0;
		consider_trial(query_id, policy, choice);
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
	address_map_remove(&executions, &((Execution *) execution)->entry);
}

static void
count_call(uint64 query_id, const GainsChoice *choice, bool has_work)
{
	Recent *recent = recent_place(query_id);

	if (!choice->serve)
		statement_count(choice->statement, CALLS_STOCK);
	else
		statement_count(choice->statement, has_work ? CALLS_SERVED : CALLS_IDLE);
	if (has_work)
		recent->idle_executions = 0;
	else if (recent->idle_executions < MAX_IDLE_EXECUTIONS)
		recent->idle_executions++;
}

/* A query inside those that are running has work for us. */
static void
note_late_work(void)
{
	Execution *execution = running.awaiting;

	if (IsParallelWorker() && !my_leader()->worker_had_work)
		my_leader()->worker_had_work = true;
	if (execution == NULL || !execution->awaits_work)
		return;
	execution->awaits_work = false;
	if (execution->query_id == 0)
		return;
	recent_place(execution->query_id)->idle_executions = 0;
	if (execution->served)
		statement_count(statement_find(execution->query_id), CALLS_LATE_WORK);
}

void
gains_follow(QueryDesc *query, const GainsChoice *choice, bool has_work)
{
	uint64 query_id = (uint64) query->plannedstmt->queryId;
	bool awaits_work = choice->statement != NULL && !has_work;
	Execution *execution;

	if (choice->statement != NULL)
		count_call(query_id, choice, has_work);
	else if (has_work)
		note_late_work();
	if (latest_idle.entry.address == query)
		latest_idle.entry.address = NULL;
	if (likely(choice->serve && !choice->timed))
	{
		if (awaits_work)
			latest_idle = (Execution){.entry.address = query,
									  .query_id = query_id,
									  .served = true,
									  .awaits_work = true};
		return;
	}

	execution = MemoryContextAlloc(query->estate->es_query_cxt, sizeof(Execution));
	*execution = (Execution){.on_free = {.func = forget_execution, .arg = execution},
							 .query_id = query_id,
							 .served = choice->serve,
							 .timed = choice->timed,
							 .awaits_work = awaits_work};
	address_map_add(&executions, &execution->entry, query);
	MemoryContextRegisterResetCallback(query->estate->es_query_cxt, &execution->on_free);
	if (choice->timed)
	{
		add_time_since(&execution->time, choice->started);
		execution->cpu_before = clock();
	}
}

/* Returns the query's record, or NULL if it needs none. */
static inline Execution *
find_execution(const QueryDesc *query)
{
	if (query == latest_idle.entry.address)
		return &latest_idle;
	return (Execution *) address_map_find(&executions, query);
}

/* A call of ExecutorRun or ExecutorFinish, in which other queries can start. */
typedef struct Step
{
	Running outer;
	instr_time *time; /* NULL unless the query is timed */
	instr_time started;
} Step;

/* The caller must put "running" back to the step's "outer", even after an error. */
static inline void
begin_step(Step *step, const QueryDesc *query)
{
	Execution *execution = find_execution(query);

	*step = (Step){.outer = running};
	running.side =
		execution == NULL || execution->served ? RUNNING_SERVED : RUNNING_STOCK;
	if (execution != NULL && execution->awaits_work)
		running.awaiting = execution;
	if (execution != NULL && execution->timed)
	{
		step->time = &execution->time;
		INSTR_TIME_SET_CURRENT(step->started);
	}
}

static void
run(COMPAT_RUN_PARAMETERS)
{
	Leader *leader = query->plannedstmt->parallelModeNeeded && !IsParallelWorker()
						 ? my_leader()
						 : NULL;
	Step step;

	begin_step(&step, query);
	if (leader != NULL)
	{
		leader->runs_stock = running.side == RUNNING_STOCK;
		leader->worker_had_work = false;
	}
	PG_TRY();
	{
		next_run(COMPAT_RUN_ARGUMENTS);
		if (leader != NULL && leader->worker_had_work)
			note_late_work();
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
	instr_time started;

	INSTR_TIME_SET_CURRENT(started);
	next_end(query);
	add_time_since(&execution.time, started);
	statement_add_sample(execution.query_id,
						 (Sample){.served = execution.served,
								  .ms = INSTR_TIME_GET_MILLISEC(execution.time),
								  .cpu_ms = (double) (clock() - execution.cpu_before) *
											1000 / CLOCKS_PER_SEC});
}

static void
end(QueryDesc *query)
{
	const Execution *execution = find_execution(query);

	if (execution != NULL && execution->timed && !execution->awaits_work)
		end_timed(query, *execution);
	else
		next_end(query);

	/* Only a worker's part of its leader's plan sends rows to a queue. */
	if (IsParallelWorker() && query->dest->mydest == DestTupleQueue)
		leader_add_worker_clock();
}

bool
execute_on_side(QueryDesc *query, bool served)
{
	Running outer = running;
	Execution execution = {.awaits_work = true};

	running = (Running){.side = served ? RUNNING_SERVED : RUNNING_STOCK,
						.awaiting = &execution};
	PG_TRY();
	{
		ExecutorStart(query, 0);
		compat_run_to_end(query);
		ExecutorFinish(query);
		ExecutorEnd(query);
	}
	PG_FINALLY();
	{
		running = outer;
	}
	PG_END_TRY();
	return !execution.awaits_work;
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
	leaders_init();

	next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	next_finish =
		ExecutorFinish_hook != NULL ? ExecutorFinish_hook : standard_ExecutorFinish;
	next_end = ExecutorEnd_hook != NULL ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorRun_hook = run;
	ExecutorFinish_hook = finish;
	ExecutorEnd_hook = end;
}
