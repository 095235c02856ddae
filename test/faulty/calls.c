/*
 * calls.c
 *		Lets a test make any sequence of calls of the C API.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "faulty.h"

typedef struct Cursor
{
	BuffersRelation relation;
	BlockNumber block;
	BuffersPin *pin;
	int32 counter;
} Cursor;

/* Static, so that a test can use a pin after its transaction has ended. */
static BuffersPin pins[2];

static bool
take_page_step(const char *step, Cursor *at)
{
	if (strcmp(step, "pin") == 0)
		*at->pin = buffers_pin(at->relation, at->block);
	else if (strcmp(step, "zero") == 0)
		*at->pin = buffers_pin_zeroed(at->relation, at->block);
	else if (strcmp(step, "share") == 0)
		buffers_lock(*at->pin, BUFFERS_LOCK_SHARED);
	else if (strcmp(step, "lock") == 0)
		buffers_lock(*at->pin, BUFFERS_LOCK_EXCLUSIVE);
	else if (strcmp(step, "badlock") == 0)
		buffers_lock(*at->pin, 0);
	else if (strcmp(step, "get") == 0)
		at->counter = faulty_counter(buffers_page(*at->pin));
	else if (strcmp(step, "add") == 0)
	{
		at->counter = faulty_counter(buffers_page(*at->pin)) + 1;
		faulty_fill(buffers_page(*at->pin), at->counter);
	}
	else if (strcmp(step, "dirty") == 0)
		buffers_mark_dirty(*at->pin);
	else if (strcmp(step, "unlock") == 0)
		buffers_unlock(*at->pin);
	else if (strcmp(step, "unpin") == 0)
		buffers_unpin(*at->pin);
	else
		return false;
	return true;
}

static void
take_other_step(const char *step, Cursor *at)
{
	if (strcmp(step, "flush") == 0)
		buffers_flush(at->relation);
	else if (strcmp(step, "sync") == 0)
		buffers_sync(at->relation);
	else if (strcmp(step, "truncate") == 0)
	{
		buffers_truncate(at->relation, at->block);
		faulty_erase(at->relation, at->block);
	}
	else if (strcmp(step, "drop") == 0)
	{
		buffers_drop(at->relation);
		faulty_erase(at->relation, 0);
	}
	else if (strcmp(step, "other") == 0)
		at->pin = at->pin == &pins[0] ? &pins[1] : &pins[0];
	else if (strcmp(step, "next") == 0)
		at->block++;
	else if (strcmp(step, "register") == 0)
		buffers_register_source(&faulty_source);
	else if (strcmp(step, "nosource") == 0)
		at->relation.source = 0;
	else
		elog(ERROR, "faulty: unknown step \"%s\"", step);
}

static int32
take_steps(char *steps, uint32 relation, BlockNumber block)
{
	Cursor at = {.relation = {.source = faulty_source_id, .number = relation},
				 .block = block,
				 .pin = &pins[0]};
	char *rest;

	for (char *step = strtok_r(steps, " ", &rest); step != NULL;
		 step = strtok_r(NULL, " ", &rest))
		if (!take_page_step(step, &at))
			take_other_step(step, &at);
	return at.counter;
}

PG_FUNCTION_INFO_V1(faulty_do);
Datum
faulty_do(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(take_steps(text_to_cstring(PG_GETARG_TEXT_PP(0)), PG_GETARG_UINT32(1),
							   PG_GETARG_UINT32(2)));
}

static char *later_steps;

static void
clean_up(int code, Datum relation)
{
	char *steps = later_steps;

	later_steps = NULL;
	if (steps == NULL)
		return;
	take_steps(steps, DatumGetUInt32(relation), 0);
	elog(LOG, "faulty: cleaned up");
}

static void
clean_up_at_abort(XactEvent event, void *arg)
{
	const uint32 *relation = arg;

	if (event == XACT_EVENT_ABORT)
		clean_up(0, UInt32GetDatum(*relation));
}

PG_FUNCTION_INFO_V1(faulty_do_later);
Datum
faulty_do_later(PG_FUNCTION_ARGS)
{
	static uint32 relation;
	const char *moment = text_to_cstring(PG_GETARG_TEXT_PP(0));

	later_steps =
		MemoryContextStrdup(TopMemoryContext, text_to_cstring(PG_GETARG_TEXT_PP(1)));
	relation = PG_GETARG_UINT32(2);
	if (strcmp(moment, "abort") == 0)
		RegisterXactCallback(clean_up_at_abort, &relation);
	else if (strcmp(moment, "before_shmem_exit") == 0)
		before_shmem_exit(clean_up, UInt32GetDatum(relation));
	else if (strcmp(moment, "on_shmem_exit") == 0)
		on_shmem_exit(clean_up, UInt32GetDatum(relation));
	else if (strcmp(moment, "on_proc_exit") == 0)
		on_proc_exit(clean_up, UInt32GetDatum(relation));
	else
		elog(ERROR, "faulty: unknown moment \"%s\"", moment);
	PG_RETURN_VOID();
}
