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

typedef struct SurveyRow
{
	Oid database; /* InvalidOid in the row of what found no room */
	Oid index;
	const char *reason; /* NULL for served scans */
	SurveyCounts counts;
} SurveyRow;

#pragma GCC visibility push(hidden)

extern void survey_init(void);
extern void survey_reserve(void);
extern void survey_start_up(void);

/*
 * Adds to the row of an index of this database.  "refusal" is NULL for served scans, else
 * a string constant of under 96 bytes that says why not.  Raises no error.  Twice a
 * second it takes an LWLock, inside which nothing else is taken.
 */
extern void survey_add(Oid index, const char *refusal, const SurveyCounts *counts);

/* Every row, with this backend's counts up to now.  Caller is in a transaction. */
extern SurveyRow *survey_read(int *count);

/* Forgets every row, and what each backend has yet to add to them. */
extern void survey_reset(void);

#pragma GCC visibility pop

#endif
