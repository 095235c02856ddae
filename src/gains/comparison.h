/*
 * comparison.h
 *		Compares the times of one statement, served and on the stock code.
 *
 * This is arithmetic only: no clock, no lock, no shared memory and no error.
 */
#ifndef BUFFERS_GAINS_COMPARISON_H
#define BUFFERS_GAINS_COMPARISON_H

#include "gains/gains.h"

/* One timed execution, in milliseconds. */
typedef struct Sample
{
	bool served;
	double ms;
	double cpu_ms; /* the backend's, from its start to its end */
} Sample;

/* The sums from which a mean and its variance follow.  Times are in milliseconds. */
typedef struct Sums
{
	double count;
	double times;
	double squares;
} Sums;

/* The samples of a stretch of time. */
typedef struct Period
{
	Sums served;
	Sums stock;
} Period;

/* All zeroes is a statement that has not been timed yet. */
typedef struct Comparison
{
	double first_ms; /* the first timed execution, which is no sample */
	Period previous;
	Period current;
	uint64 periods; /* that have ended */
	uint64 samples; /* of all periods */
	bool slower;

	/*
	 * What the first "settled_calls" served executions saved, in the periods that showed
	 * a gain and in those that showed a loss.  The second is negative.
	 */
	uint64 settled_calls;
	double gained_ms;
	double lost_ms;
} Comparison;

/*
 * How to run a statement's next executions, in one word that can be read without a lock:
 * these flags, and in the other bits the chance of a trial, out of 2^32.
 */
typedef uint32 Policy;

#define POLICY_STOCK 0x1U   /* outside trials, run the stock code */
#define POLICY_FIRST 0x2U   /* nothing has been timed, so a trial is served */
#define POLICY_WARM_UP 0x4U /* a trial starts with executions that are not timed */
#define POLICY_FLAGS 0x7U

/*
 * The code and the pages of the side that seldom runs have left the processor's caches,
 * which would make a short statement look slower there than it is.  So a trial of such a
 * statement runs this many executions on its side before the one that is timed.
 */
#define WARM_UP_EXECUTIONS 2

/* Does an execution that drew this random number start a trial? */
static inline bool
policy_starts_trial(Policy policy, uint32 draw)
{
	return draw < (policy & ~POLICY_FLAGS);
}

/* If so, is the trial served?  A fair coin keeps the two sides' samples alike. */
static inline bool
policy_serves_trial(Policy policy, uint32 draw)
{
	return (policy & POLICY_FIRST) != 0 || (draw & 1) != 0;
}

#pragma GCC visibility push(hidden)

extern void period_add(Period *period, bool served, double ms);

/* Each side must have a sample.  The interval can reach from 0 to infinity. */
extern GainsFigures period_figures(const Period *period);

/* Adds a timed execution.  "served_calls" counts the statement's served ones so far. */
extern void comparison_add(Comparison *comparison, Sample sample, uint64 served_calls);

extern Policy comparison_policy(const Comparison *comparison);

/* Fills in the row from "samples" on. */
extern void comparison_report(const Comparison *comparison, uint64 served_calls,
							  GainsRow *row);

#pragma GCC visibility pop

#endif
