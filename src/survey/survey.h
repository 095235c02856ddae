/*
 * survey.h
 *		Counts scans and their pages, by relation and by outcome.
 *
 * A backend adds up its scans in private memory (pending.c), and moves the sums to shared
 * memory about twice a second (store.c).  Nothing happens at commit, and only a reader of
 * the rows looks at the catalog (read.c).  The totals for the whole server are kept
 * apart, in totals.c.
 */
#ifndef BUFFERS_SURVEY_SURVEY_H
#define BUFFERS_SURVEY_SURVEY_H

typedef struct SurveyCounts
{
	uint64 scans;
	uint64 copy_hits;    /* pages read from a copy in the pool */
	uint64 located_hits; /* pages found in the buffer where they were last seen */
	uint64 misses;       /* pages that had to be asked of the server's buffer manager */
	uint64 reads;        /* those of the misses that were not in shared_buffers */
} SurveyCounts;

typedef struct SurveyRow
{
	Oid database; /* InvalidOid in the row that adds up those that had to make room */
	Oid relation;
	bool is_table;      /* sequential scans of a table, not scans through an index */
	const char *reason; /* NULL for served scans */
	SurveyCounts counts;
} SurveyRow;

#pragma GCC visibility push(hidden)

extern void survey_init(void);

/*
 * Adds to the row of an index of this database.  "refusal" is NULL for served scans, else
 * a string constant of under 96 bytes that says why not.  Raises no error and allocates
 * nothing.  About twice a second it takes an LWLock, inside which nothing else is taken.
 */
extern void survey_add(Oid index, const char *refusal, const SurveyCounts *counts);

/* The same for the sequential scans of a table. */
extern void survey_add_table(Oid table, const char *refusal, const SurveyCounts *counts);

/*
 * Shares this backend's counts if they have waited for half a second.  Call it as a query
 * starts, so that they do not wait for the backend's next scan.
 */
extern void survey_flush_if_due(void);

/*
 * Returns a palloc'd copy of the rows, with this backend's counts up to now, and without
 * those of dropped relations.  Caller is in a transaction.
 */
extern SurveyRow *survey_read(int *count);

/* The sums for all served scans since the last reset.  They are never behind. */
extern SurveyCounts survey_totals(void);

/* Forgets every row, the totals, and what each backend has yet to add to them. */
extern void survey_reset(void);

#pragma GCC visibility pop

#endif
