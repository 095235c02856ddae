/*
 * internal.h
 *		What the survey's files share with each other only.
 */
#ifndef BUFFERS_SURVEY_INTERNAL_H
#define BUFFERS_SURVEY_INTERNAL_H

#include "survey/survey.h"

#pragma GCC visibility push(hidden)

/* store.c */
extern void store_init(void);
extern uint32 store_resets(void);
extern bool store_add(const SurveyRow rows[], int count, uint32 resets);
extern SurveyRow *store_read(int *count);
extern int store_read_in_turn(SurveyRow rows[], int max);
extern bool store_has(Oid database, Oid index);
extern void store_remove(Oid database, Oid index);

/* pending.c */
extern bool pending_has(Oid index);
extern void pending_flush(void);
extern void pending_flush_if_due(void);

/* Set when counts of ours go to the overflow row. */
extern bool pending_found_no_room;

#pragma GCC visibility pop

static inline void
add_counts(SurveyCounts *sum, const SurveyCounts *more)
{
	sum->scans += more->scans;
	sum->copy_hits += more->copy_hits;
	sum->located_hits += more->located_hits;
	sum->misses += more->misses;
}

#endif
