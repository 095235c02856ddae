/*
 * damage.c
 *		Breaks one invariant at a time, to show that buffers.verify() notices.
 *
 * No other backend may use the pool between the damage and its repair.  The tests
 * create the SQL functions.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pool/internal.h"

PG_FUNCTION_INFO_V1(buffers_test_damage);
PG_FUNCTION_INFO_V1(buffers_test_repair);

static char *sound_metadata;

static const struct
{
	const char *kind;
	FrameState flipped;
} state_damage[] = {
	{"free flag", STATE_FREE},
	{"mapped flag", STATE_MAPPED},
	{"mapped and retired flags", STATE_MAPPED | STATE_RETIRED},
	{"valid flag", STATE_VALID},
	{"I/O flag", STATE_IO},
	{"dirty flag", STATE_DIRTY},
	{"writable flag", STATE_WRITABLE},
	{"pin count", STATE_PIN},
	{"usage count", 6 * STATE_USAGE},
};

static bool
damage_state(const char *kind, Frame *frame)
{
	for (size_t i = 0; i < lengthof(state_damage); i++)
		if (strcmp(kind, state_damage[i].kind) == 0)
		{
			pg_atomic_write_u64(&frame->state,
								frame_state(frame) ^ state_damage[i].flipped);
			return true;
		}
	return false;
}

static bool
damage_rest(const char *kind, Frame *frame)
{
	FrameNo no = frame_number(frame);
	PoolKey key = pool_key(frame->tag.relation);
	IndexLinks *links = &pool.links[no];

	if (strcmp(kind, "LSN") == 0)
		frame->payload.words[0]++;
	else if (strcmp(kind, "block") == 0)
		frame->tag.block++;
	else if (strcmp(kind, "unmap") == 0)
		map_remove(&key, frame);
	else if (strcmp(kind, "chain") == 0)
		pg_atomic_write_u32(&frame->next, no);
	else if (strcmp(kind, "unindex") == 0)
		relindex_remove(&key, frame);
	else if (strcmp(kind, "back link") == 0)
		pg_atomic_fetch_add_u32(&links->back, 1);
	else if (strcmp(kind, "group chain") == 0)
		pg_atomic_write_u32(&links->next_group, no);
	else if (strcmp(kind, "second head") == 0)
		pg_atomic_write_u32(&links->next_group, links->next);
	else if (strcmp(kind, "share") == 0)
		pg_atomic_write_u32(&pool.shared->writable_frames, pool.max_writable + 1);
	else if (strcmp(kind, "slot") == 0)
		pg_atomic_write_u32(&pool.seats[pool.nseats - 1].slots[SEAT_SLOTS - 1], no);
	else if (strcmp(kind, "seat list") == 0)
		pg_atomic_write_u32(&pool.seats[pool.nseats - 1].standing, SEAT_LISTED);
	else
		return false;
	return true;
}

/* buffers_test_damage(kind text, frame int) */
Datum
buffers_test_damage(PG_FUNCTION_ARGS)
{
	const char *kind = text_to_cstring(PG_GETARG_TEXT_PP(0));
	FrameNo no = PG_GETARG_UINT32(1);

	pool_attach();
	if (no == NO_FRAME || no > pool.nframes)
		elog(ERROR, "there is no frame %u", no);
	if (sound_metadata == NULL)
	{
		sound_metadata = MemoryContextAlloc(TopMemoryContext, pool.metadata_bytes);
		memcpy(sound_metadata, pool.shared, pool.metadata_bytes);
	}
	if (!damage_state(kind, &pool.frames[no]) && !damage_rest(kind, &pool.frames[no]))
		elog(ERROR, "there is no damage called \"%s\"", kind);
	PG_RETURN_VOID();
}

/* buffers_test_repair(): puts back what this backend found before its damage. */
Datum
buffers_test_repair(PG_FUNCTION_ARGS)
{
	if (sound_metadata == NULL)
		elog(ERROR, "nothing is damaged");
	memcpy(pool.shared, sound_metadata, pool.metadata_bytes);
	pfree(sound_metadata);
	sound_metadata = NULL;
	PG_RETURN_VOID();
}
