/*
 * verify.c
 *		Checks the invariants of docs/design.md while the pool is in use.
 *
 * Each check is made under whatever keeps its subject still, so load causes no
 * false alarm.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pool/internal.h"

/* What is wrong with a state word in itself, or NULL. */
static const char *
state_problem(FrameState state)
{
	int stages = pg_popcount64(state & (STATE_FREE | STATE_MAPPED | STATE_RETIRED));

	if (stages > 1)
		return "is in two stages at once";
	if (stages == 0 && state_pins(state) != 1)
		return "is neither free nor mapped, and has no owner";
	if ((state & STATE_FREE) && state != state_free(state))
		return "is free but has pins or flags";
	if ((state & STATE_VALID) && !(state & STATE_MAPPED))
		return "is valid but not mapped";
	if ((state & STATE_MAPPED) && !(state & (STATE_VALID | STATE_IO)))
		return "is mapped, but neither valid nor being loaded";
	if ((state & STATE_IO) && state_pins(state) == 0)
		return "has I/O in progress but no pin";
	if ((state & STATE_DIRTY) && !(state & STATE_WRITABLE))
		return "is dirty but not writable";
	if (state_usage(state) > POOL_MAX_USAGE)
		return "has too high a usage count";
	return NULL;
}

/* What is wrong with a mapped frame, or NULL.  Caller holds a ref. */
static const char *
page_problem(Frame *frame, PoolPageCheck check)
{
	PoolKey key = pool_key(frame->tag.relation);
	FrameState state = frame_state(frame);
	bool read_only = key.relation.source == POOL_SOURCE_READ_ONLY;
	const char *problem;

	pg_read_barrier();
	if (read_only == ((state & STATE_WRITABLE) != 0))
		return "is in the wrong share of the pool";
	if (read_only && (state & STATE_VALID) && (problem = check(frame)) != NULL)
		return problem;
	if (!map_contains(&key, frame))
		return "is not the frame that the mapping gives for its page";
	if (!relindex_contains(&key, frame))
		return "is missing from the relation index";
	return NULL;
}

static List *
verify_frames(List *problems, PoolPageCheck check)
{
	for (FrameNo no = 1; no <= pool.nframes; no++)
	{
		Frame *frame = &pool.frames[no];
		const char *problem = state_problem(frame_state(frame));

		CHECK_FOR_INTERRUPTS();
		if (problem == NULL && frame_ref_if_mapped(frame))
		{
			problem = page_problem(frame, check);

			/* A page that was dropped while we looked is rightly missing. */
			if (!(frame_state(frame) & STATE_MAPPED))
				problem = NULL;
			frame_unref(frame);
		}
		if (problem != NULL)
			problems = lappend(problems, psprintf("frame %u %s", no, problem));
	}
	return problems;
}

/* One string per broken invariant. */
List *
pool_verify(PoolPageCheck check)
{
	List *problems = relindex_verify(map_verify(NIL));

	/* Looking frames up would never end in a chain that loops. */
	if (problems == NIL)
		problems = verify_frames(problems, check);
	return seats_verify(clock_verify(problems));
}
