/*
 * transaction.c
 *		Removing relations at the end of a transaction or subtransaction.
 *
 * With interrupts held, the server writes the commit or abort record, calls the
 * transaction callbacks, releases resources in three phases, and then calls
 * smgrDoPendingDeletes().  We make that call at the end of the last phase, with
 * sizes cached and InRecovery set, and the server's own finds nothing left.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlogutils.h"
#include "catalog/storage.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/resowner.h"

#include "drop/internal.h"

/*
 * The resource owner of the (sub)transaction whose outcome is on record and
 * whose files have not gone yet, or NULL.
 */
static ResourceOwner ending_owner;

/* Is InRecovery set, and by us? */
static bool posing_as_recovery;

static void
stop_posing_as_recovery(void)
{
	if (posing_as_recovery)
		InRecovery = posing_as_recovery = false;
}

/*
 * Have the server remove the pending relations by their cached sizes.  Under
 * this call only smgrnblocks_cached() reads InRecovery.  Anything else that saw
 * it set would skip WAL or trust outdated sizes.  A FATAL passes PG_FINALLY by,
 * but aborts the transaction before it does anything else with relations.
 *
 * The caller holds interrupts.
 */
static void
remove_by_cached_sizes(bool is_commit)
{
	BUFFERS_ASSERT(InterruptHoldoffCount > 0 && !InRecovery);

	PG_TRY();
	{
		InRecovery = posing_as_recovery = true;
		smgrDoPendingDeletes(is_commit);
	}
	PG_FINALLY();
	{
		stop_posing_as_recovery();
	}
	PG_END_TRY();
}

/*
 * The list is read here and no earlier, because it must be exactly the one that
 * the server acts on.  It leaves out temporary relations, which are in neither
 * shared_buffers nor the pool.  The caller holds interrupts.
 */
static pg_noinline void
remove_pending_relations(bool is_commit)
{
	Storage *doomed;
	int count = smgrGetPendingDeletes(is_commit, &doomed);
	bool by_lookups;

	BUFFERS_ASSERT(InterruptHoldoffCount > 0);
	if (count == 0)
		return;

	drop_discard_all(doomed, count);
	by_lookups = drop_prepare_removal(doomed, count);
	pfree(doomed);
	if (by_lookups)
		remove_by_cached_sizes(is_commit);
}

/*
 * This also runs for every portal that is dropped, with is_commit set, in the
 * middle of a transaction: acting then would remove files before the commit.
 * It runs for the children of the ending owner too, ahead of their parent.
 */
static void
on_resource_release(ResourceReleasePhase phase, bool is_commit, bool is_top_level,
					void *arg)
{
	if (CurrentResourceOwner != ending_owner || phase != RESOURCE_RELEASE_AFTER_LOCKS)
		return;

	ending_owner = NULL;
	if (!IsTransactionState())
		remove_pending_relations(is_commit);
}

/*
 * COMMIT PREPARED and ROLLBACK PREPARED offer no hook.  But a prepared
 * transaction keeps everyone out of the relations that it created or dropped,
 * so clearing the pool now, for either outcome, keeps it clear.
 */
static void
discard_before_prepare(bool for_commit)
{
	Storage *doomed;
	int count = smgrGetPendingDeletes(for_commit, &doomed);

	if (count == 0)
		return;

	drop_discard_all(doomed, count);
	pfree(doomed);
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	if (unlikely(zero_damaged_pages))
		census_spoil_all();

	switch (event)
	{
		case XACT_EVENT_COMMIT:
			/* The server refuses to commit a removal without a transaction ID. */
			if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
				ending_owner = TopTransactionResourceOwner;
			break;
		case XACT_EVENT_ABORT:
			stop_posing_as_recovery();
			ending_owner = TopTransactionResourceOwner;
			break;
		case XACT_EVENT_PRE_PREPARE:
			discard_before_prepare(true);
			discard_before_prepare(false);
			break;
		default:
			break;
	}
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subxact,
						SubTransactionId parent, void *arg)
{
	if (unlikely(zero_damaged_pages))
		census_spoil_all();

	if (event == SUBXACT_EVENT_ABORT_SUB)
	{
		stop_posing_as_recovery();
		ending_owner = CurTransactionResourceOwner;
	}
}

void
drop_hook_transactions(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
	RegisterResourceReleaseCallback(on_resource_release, NULL);
}
