/*
 * rounds.c
 *		Times one query on both sides, in turns, for buffers.compare().
 *
 * The query is planned once, and every execution has the same snapshot.  A round is
 * a turn of each side, and the side that goes first alternates, so that drift falls on
 * both.  As in buffers.gains, the time is that in the executor.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "executor/lookups.h"
#include "gains/comparison.h"
#include "gains/execution.h"
#include "gains/leader.h"
#include "gains/read_only.h"

#define MAX_ROUNDS 10000

/*
 * A turn repeats the query for this long, so that the change of sides and the clocks do
 * not show in a short one.  Each side's first turn is not counted: it fills the caches,
 * and is longer so that hot pages earn their copies.
 */
#define TURN_MS 20.0
#define WARM_UP_MS 50.0

/* Turns rows into text, as for a client, and drops them. */
typedef struct Sink
{
	DestReceiver receiver;
	FmgrInfo *outputs; /* for each column, in the execution's memory */
	MemoryContext row_memory;
} Sink;

typedef struct Match
{
	const char *sql;
	int rounds;
	bool has_work;
	Period times;
	Period cpu_times;
} Match;

static void
start_sink(DestReceiver *self, int operation, TupleDesc columns)
{
	FmgrInfo *outputs = palloc((Size) columns->natts * sizeof(FmgrInfo));

	for (int i = 0; i < columns->natts; i++)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(columns, i)->atttypid, &function, &is_varlena);
		fmgr_info(function, &outputs[i]);
	}
	((Sink *) self)->outputs = outputs;
}

static bool
sink_row(TupleTableSlot *slot, DestReceiver *self)
{
	const Sink *sink = (const Sink *) self;
	MemoryContext caller;

	slot_getallattrs(slot);
	caller = MemoryContextSwitchTo(sink->row_memory);
	for (int i = 0; i < slot->tts_nvalid; i++)
		if (!slot->tts_isnull[i])
			OutputFunctionCall(&sink->outputs[i], slot->tts_values[i]);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(sink->row_memory);
	return true;
}

static void
stop_sink(DestReceiver *self)
{
}

/* Returns the means of the turn's executions, of which there is at least one. */
static Sample
take_turn(Match *match, PlannedStmt *plan, Sink *sink, bool served, double length_ms)
{
	double cpu_before = leader_cpu_ms();
	double executions = 0;
	instr_time started;
	instr_time elapsed;

	INSTR_TIME_SET_CURRENT(started);
	do
	{
		QueryDesc *query =
			CreateQueryDesc(plan, match->sql, GetActiveSnapshot(), InvalidSnapshot,
							&sink->receiver, NULL, NULL, 0);

		CHECK_FOR_INTERRUPTS();
		match->has_work |= execute_on_side(query, served);
		FreeQueryDesc(query);
		read_only_check();
		executions++;
		INSTR_TIME_SET_CURRENT(elapsed);
		INSTR_TIME_SUBTRACT(elapsed, started);
	} while (INSTR_TIME_GET_MILLISEC(elapsed) < length_ms);

	return (Sample){.served = served,
					.ms = INSTR_TIME_GET_MILLISEC(elapsed) / executions,
					.cpu_ms = (leader_cpu_ms() - cpu_before) / executions};
}

static void
play_rounds(PlannedStmt *plan, void *argument)
{
	Match *match = argument;
	Sink sink = {.receiver = {.receiveSlot = sink_row,
							  .rStartup = start_sink,
							  .rShutdown = stop_sink,
							  .mydest = DestNone},
				 .row_memory =
					 AllocSetContextCreate(CurrentMemoryContext, "buffers.compare row",
										   ALLOCSET_DEFAULT_SIZES)};

	/* Each execution would send its notices.  The rollback puts the setting back. */
	SetConfigOption("buffers.log_lookups", "off", PGC_USERSET, PGC_S_SESSION);

	take_turn(match, plan, &sink, false, WARM_UP_MS);
	take_turn(match, plan, &sink, true, WARM_UP_MS);
	for (int round = 0; round < match->rounds; round++)
		for (int turn = 0; turn < 2; turn++)
		{
			Sample sample = take_turn(match, plan, &sink, turn == round % 2, TURN_MS);

			period_add(&match->times, sample.served, sample.ms);
			period_add(&match->cpu_times, sample.served, sample.cpu_ms);
		}
}

GainsComparison
gains_compare(const char *sql, int rounds)
{
	Match match = {.sql = sql, .rounds = rounds};

	if (rounds < 1 || rounds > MAX_ROUNDS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("number of rounds %d is out of range", rounds),
				errhint("Give from 1 to %d.", MAX_ROUNDS));
	if (lookups_why_inactive() != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("there is nothing to compare: %s", lookups_why_inactive()),
				errhint("Change that setting, so that scans are served."));

	read_only_run(sql, play_rounds, &match);
	return (GainsComparison){.has_work = match.has_work,
							 .figures = period_figures(&match.times),
							 .cpu_speedup = period_figures(&match.cpu_times).speedup};
}
