/*
 * pages.c
 *		The SQL functions that load, read, pin and drop pages.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "sql/arguments.h"
#include "sql/session_pins.h"
#include "sql/usable.h"

PG_FUNCTION_INFO_V1(buffers_sql_prewarm);
PG_FUNCTION_INFO_V1(buffers_sql_read);
PG_FUNCTION_INFO_V1(buffers_sql_pin);
PG_FUNCTION_INFO_V1(buffers_sql_unpin);
PG_FUNCTION_INFO_V1(buffers_sql_drop_relation);
PG_FUNCTION_INFO_V1(buffers_sql_drop_all);

/*
 * copy_fetch() of a block that may not exist.  A hit shows that it does, since
 * truncation removes the server's buffers under a lock that conflicts with ours.
 */
static bool
fetch_block(const Target *target, BlockNumber block, PoolPin *pin)
{
	if (copy_probe(&target->pages, block, pin) == COPY_CURRENT)
		return true;
	require_block(target, block, RelationGetNumberOfBlocks(target->pages.relation));
	return copy_fetch(&target->pages, block, pin);
}

static BlockNumber
first_block_argument(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(1) ? 0 : block_argument(PG_GETARG_INT64(1));
}

/*
 * Loads blocks, and counts those that are usable once it has finished.  A range that
 * cannot stay whole would only push out everyone else's pages.  So it takes free frames
 * alone, and reads no more than could stay, which spares the originals in shared_buffers
 * too.  A role that does not own the relation never evicts.
 */
static int64
prewarm(const Pages *pages, BlockNumber first, BlockNumber end)
{
	BlockNumber capacity = Min(pool_frame_count(), (uint32) NBuffers);
	bool may_evict = end - first <= capacity &&
					 has_privs_of_role(GetUserId(), pages->relation->rd_rel->relowner);
	int64 usable = 0;

	for (BlockNumber block = first; block < end && block - first < capacity; block++)
	{
		CHECK_FOR_INTERRUPTS();
		if (may_evict || pool_has_free_frame() || pool_find(&pages->key, block) != NULL)
			copy_prewarm(pages, block, may_evict);
	}
	for (BlockNumber block = first; block < end; block++)
	{
		Frame *frame = pool_find(&pages->key, block);

		CHECK_FOR_INTERRUPTS();
		usable += frame != NULL && frame_is_usable(frame, &pages->key, block);
	}
	return usable;
}

Datum
buffers_sql_prewarm(PG_FUNCTION_ARGS)
{
	BlockNumber first;
	BlockNumber end;
	Target target;
	int64 pages;

	pool_attach();
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	first = first_block_argument(fcinfo);
	target = target_open(PG_GETARG_OID(0), ACCESS_SELECT);
	end = RelationGetNumberOfBlocks(target.pages.relation);

	/* The default bounds suit an empty relation too. */
	if (first > 0)
		require_block(&target, first, end);
	if (!PG_ARGISNULL(2))
	{
		BlockNumber last = block_argument(PG_GETARG_INT64(2));

		require_block(&target, last, end);
		if (last < first)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("last block %u comes before first block %u", last, first));
		end = last + 1;
	}

	pages = prewarm(&target.pages, first, end);
	target_close(&target);
	PG_RETURN_INT64(pages);
}

static void
read_server_page(Relation relation, BlockNumber block, char *image)
{
	Buffer buffer = ReadBuffer(relation, block);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	memcpy(image, BufferGetPage(buffer), BLCKSZ);
	UnlockReleaseBuffer(buffer);
}

Datum
buffers_sql_read(PG_FUNCTION_ARGS)
{
	bytea *image = palloc(VARHDRSZ + BLCKSZ);
	BlockNumber block;
	Target target;
	PoolPin pin;

	pool_attach();
	block = block_argument(PG_GETARG_INT64(1));
	target = target_open(PG_GETARG_OID(0), ACCESS_CONTENTS);
	SET_VARSIZE(image, VARHDRSZ + BLCKSZ);
	if (fetch_block(&target, block, &pin))
	{
		memcpy(VARDATA(image), frame_page(pin.frame), BLCKSZ);
		pool_unpin(pin);
	}
	else
		read_server_page(target.pages.relation, block, VARDATA(image));
	target_close(&target);
	PG_RETURN_BYTEA_P(image);
}

Datum
buffers_sql_pin(PG_FUNCTION_ARGS)
{
	BlockNumber block;
	Target target;
	PoolPin pin;

	pool_attach();
	block = block_argument(PG_GETARG_INT64(1));
	target = target_open(PG_GETARG_OID(0), ACCESS_SELECT);
	if (!fetch_block(&target, block, &pin))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("block %u of relation \"%s\" cannot be pinned", block,
				   RelationGetRelationName(target.pages.relation)),
			errdetail(
				"The pool does not keep a page that is new or was never written to WAL."));
	target_close(&target);
	session_keep_pin(pin);
	PG_RETURN_INT32((int32) frame_number(pin.frame));
}

Datum
buffers_sql_unpin(PG_FUNCTION_ARGS)
{
	int32 frame = PG_GETARG_INT32(0);

	pool_attach();
	if (!session_unpin((FrameNo) frame))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this session holds no pin on frame %d", frame),
				errhint("Unpin a frame once for each time buffers.pin() returned it."));
	PG_RETURN_VOID();
}

Datum
buffers_sql_drop_relation(PG_FUNCTION_ARGS)
{
	BlockNumber first;
	Target target;
	uint64 pages;

	pool_attach();
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	first = first_block_argument(fcinfo);
	target = target_open(PG_GETARG_OID(0), ACCESS_OWN);
	pages = pool_discard(&target.pages.key, first);
	target_close(&target);
	PG_RETURN_INT64((int64) pages);
}

Datum
buffers_sql_drop_all(PG_FUNCTION_ARGS)
{
	pool_attach();
	PG_RETURN_INT64((int64) pool_discard_clean());
}
