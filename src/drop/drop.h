/*
 * drop.h
 *		Removing and truncating relations without a scan of shared_buffers, and what
 *		the views report of that.
 *
 * All but drop_init() may be called only if the library was preloaded.
 */
#ifndef BUFFERS_DROP_H
#define BUFFERS_DROP_H

/*
 * How one relation was removed or shortened: by looking up its blocks, or with a scan of
 * shared_buffers, for one of the other reasons.
 */
typedef enum DropOutcome
{
	DROP_FAST,
	DROP_SWITCHED_OFF,
	DROP_UNTESTED_RELEASE,
	DROP_TOO_LARGE,
	DROP_TOO_MANY,
	DROP_NO_CLEANER,
	DROP_DAMAGED_FILE,
	DROP_UNPROVEN_SIZE,
	DROP_LOCK_WAITER,
	DROP_FILE_SYSTEM,
	DROP_ZERO_DAMAGED_PAGES
} DropOutcome;

#define DROP_OUTCOMES (DROP_ZERO_DAMAGED_PAGES + 1)

typedef enum DropPart
{
	DROP_PART_REMOVAL,    /* DROP, TRUNCATE and rewrites, on a primary */
	DROP_PART_TRUNCATION, /* VACUUM cutting off a table's empty pages */
	DROP_PART_REPLAY      /* removals on a standby and in crash recovery */
} DropPart;

#pragma GCC visibility push(hidden)

/* Defines the settings and installs the hooks.  Call it once, while preloading. */
extern void drop_init(void);

/* Returns how many relations have had this outcome since the start or the last reset. */
extern uint64 drop_read_count(DropOutcome outcome);
extern void drop_reset_counts(void);

/* Returns the outcome in words for a DBA, such as "too many relations at once". */
extern const char *drop_outcome_text(DropOutcome outcome);

/* Returns why a part is not active, in words for a DBA, or NULL if it is active. */
extern const char *drop_why_inactive(DropPart part);

/* Returns the newest release of this major that buffers was tested with, as "15.20". */
extern const char *drop_newest_tested_release(void);

#pragma GCC visibility pop

#endif
