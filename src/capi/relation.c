/*
 * relation.c
 *		The C API's calls on a whole relation.  None depends on the pool's size.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "capi/internal.h"

void
source_flush(BuffersRelation relation)
{
	PoolKey key = client_enter_relation(relation);
	PoolWalk walk = {.key = &key};
	FrameSighting batch[POOL_WALK_BATCH];
	int seen;

	/* Even a lock in another relation could deadlock with a second flush. */
	if (page_any_locked())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot flush a relation while holding a page lock"));

	/* A page stays dirty until its write has ended, so we miss no write in flight. */
	while ((seen = pool_walk_next(&walk, batch)) > 0)
		for (int i = 0; i < seen; i++)
		{
			CHECK_FOR_INTERRUPTS();
			if (batch[i].dirty)
				transfer_write_if_dirty(&key, batch[i].block);
		}
	source_sync(relation);
}

void
source_sync(BuffersRelation relation)
{
	PoolKey key = client_enter_relation(relation);

	/* The client may have changed its storage itself, so a sync is always owed. */
	ledger_note_write(&key);
	ledger_sync(&key);
}

void
source_truncate(BuffersRelation relation, BlockNumber blocks)
{
	PoolKey key = client_enter_relation(relation);

	/* Stopping half way would leave a mixture of new pages and older stored ones. */
	HOLD_INTERRUPTS();
	pool_discard(&key, blocks);
	RESUME_INTERRUPTS();
}

void
source_drop(BuffersRelation relation)
{
	PoolKey key = client_enter_relation(relation);

	source_truncate(relation, 0);
	ledger_forget(&key);
}
