/*
 * gains.h
 *		Measures what each statement gains from being served, for buffers.gains.
 *
 * A small random share of a statement's executions runs on the stock code.  Those are
 * timed, and as many served ones.  A statement that is shown to be slower when served
 * changes places: it runs on the stock code, and the small share is served.
 *
 * Only executions that have work for us count: those in which something of ours runs, or
 * would if they were served.  In the others the sides can differ by nothing but noise.
 *
 * execution.c chooses for each execution and times it, statements.c keeps the
 * statements in shared memory, and comparison.c has the statistics.  rounds.c and
 * read_only.c measure one query on request.
 */
#ifndef BUFFERS_GAINS_GAINS_H
#define BUFFERS_GAINS_GAINS_H

#include "executor/execdesc.h"
#include "portability/instr_time.h"

/* How one execution is to run. */
typedef struct GainsChoice
{
	bool serve;
	bool timed;
	struct Statement *statement; /* NULL unless this counts as a call of it */
	instr_time started;          /* if it is timed */
} GainsChoice;

/* What the samples of a statement show.  Times are means, in the executor. */
typedef struct GainsFigures
{
	double served_ms;
	double stock_ms;
	double speedup; /* stock_ms / served_ms */
	double speedup_low;
	double speedup_high; /* with speedup_low, a 95% confidence interval */
} GainsFigures;

typedef struct GainsRow
{
	Oid database;
	uint64 query_id;
	uint64 calls;
	uint64 stock_calls; /* those of the calls that ran on the stock code */
	uint64 samples;     /* those that were timed and compared, on either side */
	bool slower;        /* shown to be slower when served */
	bool has_figures;   /* do the samples support the rest? */
	GainsFigures figures;
	double saved_ms; /* 0 unless the interval excludes 1 */
} GainsRow;

/* The result of buffers.compare(). */
typedef struct GainsComparison
{
	bool has_work; /* if not, both sides ran the same code */
	GainsFigures figures;
	double cpu_speedup;
} GainsComparison;

#pragma GCC visibility push(hidden)

/* Defines the settings, and hooks the executor after its start.  Called at preload. */
extern void gains_init(void);

/*
 * Call the first just before the executor starts a query.  Pass its result to the second,
 * once the query has been started as chosen, with what lookups_start() returned.
 */
extern void gains_choose(const QueryDesc *query, int eflags, GainsChoice *choice);
extern void gains_follow(QueryDesc *query, const GainsChoice *choice, bool has_work);

/* Why this session's statements are not measured, and what to do; NULL if they are. */
extern const char *gains_why_inactive(void);

/* Returns a palloc'd row for each statement. */
extern GainsRow *gains_read(int *count);

/* The time saved since the last reset, with that of statements that have given way. */
extern double gains_saved_ms(void);

/* Forgets every statement. */
extern void gains_reset(void);

/* Runs a query on both sides, as the current user.  Refuses one that writes. */
extern GainsComparison gains_compare(const char *sql, int rounds);

#pragma GCC visibility pop

#endif
