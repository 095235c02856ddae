/*
 * internal.h
 *		What the survey's files share with each other only.
 */
#ifndef BUFFERS_SURVEY_INTERNAL_H
#define BUFFERS_SURVEY_INTERNAL_H

#include "port/atomics.h"

#include "survey/survey.h"

/* The counts of the served scans of all backends that have had one PGPROC. */
typedef struct Totals
{
	pg_atomic_uint64 scans;
	pg_atomic_uint64 copy_hits;
	pg_atomic_uint64 located_hits;
	pg_atomic_uint64 misses;
	pg_atomic_uint64 reads;
} Totals;

#pragma GCC visibility push(hidden)

/* store.c */
extern pg_atomic_uint32 *store_resets; /* how often the survey has been reset */

extern void store_add(const SurveyRow rows[], int count, uint32 resets);
extern SurveyRow *store_read(int *count);
extern void store_remove(const SurveyRow *row);

/* totals.c */
extern void totals_init(void);
extern Totals *totals_of_this_backend(void);
extern void totals_reset(void);

/* pending.c */
extern void pending_flush(void);

#pragma GCC visibility pop

static inline void
add_counts(SurveyCounts *sum, const SurveyCounts *more)
{
	sum->scans += more->scans;
	sum->copy_hits += more->copy_hits;
	sum->located_hits += more->located_hits;
	sum->misses += more->misses;
	sum->reads += more->reads;
}

#endif
