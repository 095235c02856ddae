/*
 * simulate.c
 *		Drives src/gains/comparison.c as the executor does, with made-up times and a seed.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "common/pg_prng.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "gains/comparison.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(simulate);
PG_FUNCTION_INFO_V1(add_sample);

typedef struct Simulation
{
	pg_prng_state random;
	Comparison comparison;
	GainsRow row;
	int64 verdicts;
	double total_ms;
} Simulation;

static Simulation simulation;

/* Counts an execution, and returns its time: one of the array's, which has no NULL. */
static double
execute(bool served, ArrayType *times)
{
	const double *ms = (const double *) ARR_DATA_PTR(times);
	double drawn =
		ms[pg_prng_uint64_range(&simulation.random, 0, ARR_DIMS(times)[0] - 1)];

	simulation.row.calls++;
	simulation.row.stock_calls += !served;
	simulation.total_ms += drawn;
	return drawn;
}

static void
run_trial(Policy policy, bool served, ArrayType *times)
{
	bool was_slower = simulation.comparison.slower;
	double ms;

	for (int i = 0; (policy & POLICY_WARM_UP) != 0 && i < WARM_UP_EXECUTIONS; i++)
		execute(served, times);
	ms = execute(served, times);
	comparison_add(&simulation.comparison,
				   (Sample){.served = served, .ms = ms, .cpu_ms = ms},
				   simulation.row.calls - simulation.row.stock_calls);
	simulation.verdicts += simulation.comparison.slower && !was_slower;
}

static Datum
result(FunctionCallInfo fcinfo)
{
	const GainsRow *row = &simulation.row;
	Datum values[] = {UInt64GetDatum(row->stock_calls),
					  UInt64GetDatum(row->samples),
					  BoolGetDatum(row->slower),
					  Int64GetDatum(simulation.verdicts),
					  Float8GetDatum(simulation.total_ms),
					  Float8GetDatum(row->saved_ms),
					  Float8GetDatum(row->figures.speedup),
					  Float8GetDatum(row->figures.speedup_low),
					  Float8GetDatum(row->figures.speedup_high)};
	bool none = !row->has_figures;
	bool nulls[] = {false, false, false, false, false, none, none, none, none};
	TupleDesc description;

	get_call_result_type(fcinfo, NULL, &description);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(description), values, nulls));
}

Datum
simulate(PG_FUNCTION_ARGS)
{
	ArrayType *stock = PG_GETARG_ARRAYTYPE_P(2);
	ArrayType *served = PG_GETARG_ARRAYTYPE_P(3);
	uint64 last_call;
	Policy policy;

	if (!PG_ARGISNULL(0))
	{
		simulation = (Simulation){0};
		pg_prng_seed(&simulation.random, (uint64) PG_GETARG_INT64(0));
	}
	last_call = simulation.row.calls + (uint64) PG_GETARG_INT64(1);
	policy = comparison_policy(&simulation.comparison);
	while (simulation.row.calls < last_call)
	{
		uint32 draw = pg_prng_uint32(&simulation.random);
		bool serve = (policy & POLICY_STOCK) == 0;

		CHECK_FOR_INTERRUPTS();
		if (policy_starts_trial(policy, draw))
		{
			serve = policy_serves_trial(policy, draw);
			run_trial(policy, serve, serve ? served : stock);
			policy = comparison_policy(&simulation.comparison);
		}
		else
			execute(serve, serve ? served : stock);
	}
	comparison_report(&simulation.comparison,
					  simulation.row.calls - simulation.row.stock_calls, &simulation.row);
	return result(fcinfo);
}

/* All its time is waiting. */
Datum
add_sample(PG_FUNCTION_ARGS)
{
	comparison_add(&simulation.comparison,
				   (Sample){.served = PG_GETARG_BOOL(0), .ms = PG_GETARG_FLOAT8(1)},
				   simulation.row.calls - simulation.row.stock_calls);
	PG_RETURN_VOID();
}
