/*
 * survey.h
 *		Counts scans and their pages, by index and by outcome, for buffers.index_stats.
 */
#ifndef BUFFERS_SURVEY_SURVEY_H
#define BUFFERS_SURVEY_SURVEY_H

typedef struct SurveyCounts
{
	uint64 scans;
	uint64 copy_hits;
	uint64 located_hits;
	uint64 misses; /* pages asked of ReadBuffer */
} SurveyCounts;

#pragma GCC visibility push(hidden)

/*
 * Adds to the row of an index of this database.  "refusal" is NULL for served scans, else
 * a string constant of under 96 bytes that says why not.
 */
extern void survey_add(Oid index, const char *refusal, const SurveyCounts *counts);

#pragma GCC visibility pop

#endif
