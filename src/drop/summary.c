/*
 * summary.c
 *		Correcting the summary that VACUUM VERBOSE and autovacuum's log give of a table.
 *
 * The server does not know of our truncation, and would say that it removed no
 * pages.  Its message is held back, and sent with the true figures when we are done.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/memutils.h"

#include "drop/internal.h"

#define DIGITS "0123456789"

static bool holding;
static emit_log_hook_type next_emit_log;
static int users_log_level;

/* The summary, in the transaction's memory, or NULL if the server has given none. */
static char *summary;
static int summary_level;

static void
on_message(ErrorData *message)
{
	if ((message->elevel == INFO || message->elevel == LOG) &&
		message->funcname != NULL && strcmp(message->funcname, "heap_vacuum_rel") == 0)
	{
		summary = MemoryContextStrdup(TopTransactionContext, message->message);
		summary_level = message->elevel;
		message->output_to_server = message->output_to_client = false;
	}
	else if (next_emit_log)
		next_emit_log(message);
}

/*
 * Call when the server has only its statistics left to do.  The hook hears only of
 * messages for the log, so VERBOSE's must become one.
 */
void
summary_hold_back(bool verbose)
{
	BUFFERS_ASSERT(!holding);
	holding = true;
	summary = NULL;
	next_emit_log = emit_log_hook;
	emit_log_hook = on_message;
	users_log_level = log_min_messages;
	if (verbose && (log_min_messages > INFO || log_min_messages == LOG))
		log_min_messages = INFO;
}

/* Call on every way out of the server's VACUUM. */
void
summary_stop_holding(void)
{
	if (!holding)
		return;
	holding = false;
	emit_log_hook = next_emit_log;
	log_min_messages = users_log_level;
}

/*
 * Copy *text as far as its next number.  If that is the expected one, put another
 * in its place.
 */
static bool
replace_number(StringInfo result, char **text, BlockNumber expected, BlockNumber actual)
{
	int words = (int) strcspn(*text, DIGITS "\n");

	if (!isdigit((unsigned char) (*text)[words]))
		return false;
	appendStringInfo(result, "%.*s%u", words, *text, actual);
	return strtoul(*text + words, text, 10) == expected;
}

/*
 * In any language, a line after the first begins with the numbers of pages removed
 * and remaining.  It is the second, unless a name has a line break in it.
 */
static const char *
corrected_summary(BlockNumber blocks_before, BlockNumber blocks_after)
{
	StringInfoData result;

	initStringInfo(&result);
	for (char *line = strchr(summary, '\n'); line != NULL; line = strchr(line, '\n'))
	{
		char *rest = ++line;

		resetStringInfo(&result);
		appendBinaryStringInfo(&result, summary, (int) (line - summary));
		if (replace_number(&result, &rest, 0, blocks_before - blocks_after) &&
			replace_number(&result, &rest, blocks_before, blocks_after))
		{
			appendStringInfoString(&result, rest);
			return result.data;
		}
	}
	return summary;
}

/* Call in the transaction that held the summary back. */
void
summary_send(BlockNumber blocks_before, BlockNumber blocks_after)
{
	BUFFERS_ASSERT(!holding);
	if (summary != NULL)
		ereport(summary_level,
				errmsg_internal("%s", corrected_summary(blocks_before, blocks_after)));
}
