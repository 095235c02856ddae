/*
 * status.c
 *		The function behind buffers.status, which asks each part how it stands.
 */
#include "postgres.h"

#include "drop/drop.h"
#include "executor/lookups.h"
#include "gains/gains.h"
#include "keep/keep.h"
#include "sql/rows.h"

/* The release of this library, which the SQL definitions can be behind. */
#define LIBRARY_VERSION "2.1"

PG_FUNCTION_INFO_V1(buffers_sql_status);

static void
put_fact(Rows *rows, const char *item, const char *detail)
{
	put_text(rows, "item", item);
	put_text(rows, "detail", detail);
	end_row(rows);
}

static void
put_part(Rows *rows, const char *item, const char *why_inactive)
{
	put_bool(rows, "active", why_inactive == NULL);
	put_fact(rows, item, why_inactive);
}

static void
put_amount(Rows *rows, const char *item, int64 amount, const char *detail)
{
	put_value(rows, "amount", INT8OID, Int64GetDatum(amount));
	put_fact(rows, item, detail);
}

static void
put_allowance(Rows *rows, const KeepStatus *keep)
{
	put_amount(rows, "keep allowance", (int64) keep->allowance_pages, "pages");
	put_amount(rows, "keep allowance used", (int64) keep->used_pages, "pages");
	if (keep->wanted_pages > keep->allowance_pages)
		put_amount(rows, "keep allowance exceeded",
				   (int64) (keep->wanted_pages - keep->allowance_pages),
				   "pages: see buffers.kept, and buffers.max_keep_percent");
	if (keep->old_lists > 0)
		put_amount(rows, "keep lists not converted", keep->old_lists,
				   "databases that keep nothing until ALTER EXTENSION buffers UPDATE");
}

static void
put_drops(Rows *rows)
{
	put_amount(rows, "fast drops", (int64) drop_read_count(DROP_FAST), NULL);
	for (DropOutcome outcome = 0; outcome < DROP_OUTCOMES; outcome++)
		if (outcome != DROP_FAST && drop_read_count(outcome) > 0)
			put_amount(rows, "drops left to the server", (int64) drop_read_count(outcome),
					   drop_outcome_text(outcome));
}

Datum
buffers_sql_status(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	KeepStatus keep = keep_status();

	put_fact(&rows, "version", LIBRARY_VERSION);
	put_fact(&rows, "built for", "PostgreSQL " PG_VERSION);
	put_fact(&rows, "tested with",
			 psprintf("PostgreSQL %s", drop_newest_tested_release()));

	put_part(&rows, "scans", lookups_why_inactive());
	put_part(&rows, "gains", gains_why_inactive());
	put_part(&rows, "drop", drop_why_inactive(DROP_PART_REMOVAL));
	put_part(&rows, "truncation", drop_why_inactive(DROP_PART_TRUNCATION));
	put_part(&rows, "replay of drops", drop_why_inactive(DROP_PART_REPLAY));
	put_part(&rows, "keep", keep.inactive_reason);

	put_amount(&rows, "time saved", (int64) gains_saved_ms(), "milliseconds");
	put_allowance(&rows, &keep);
	put_drops(&rows);
	PG_RETURN_VOID();
}
