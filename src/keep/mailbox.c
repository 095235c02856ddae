/*
 * mailbox.c
 *		Messages to the keeper, from backends and from loaders.
 *
 * A primary's keeper exits when nothing is listed, and the next request starts another.
 * While one is registered the postmaster restarts it, also after a crash.  A crash clears
 * "is_summoned" though, so a second one may start, and leaves at once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "keep/internal.h"

typedef struct Mailbox
{
	LWLock lock;       /* protects the rest; BackgroundWorkerLock is acquired under it */
	KeeperState state; /* of which only "is_summoned" is written under the lock */
	Latch *keeper;     /* NULL unless one is running */
	Oid requested;     /* the database to visit, ALL_DATABASES or InvalidOid */
	Oid visited;       /* the database that "visit" is about */
	Visit visit;
} Mailbox;

KeeperState *keeper_state;

static Mailbox *mailbox;

Size
mailbox_bytes(void)
{
	return sizeof(Mailbox);
}

/* Caller holds AddinShmemInitLock. */
void
mailbox_attach(void)
{
	static bool is_after_crash;
	bool found;

	mailbox = ShmemInitStruct("buffers keeper's mailbox", sizeof(Mailbox), &found);
	if (!found)
	{
		memset(mailbox, 0, sizeof(Mailbox));
		LWLockInitialize(&mailbox->lock, LWLockNewTrancheId());

		/* A keeper that had left with nothing to keep is not started again. */
		mailbox->state.lacks_worker = !is_after_crash;
		is_after_crash = true;
	}
	LWLockRegisterTranche(mailbox->lock.tranche, "BuffersKeeper");
	keeper_state = &mailbox->state;
}

/* Asks for a visit to this database.  Returns false if no keeper can be started. */
bool
mailbox_request_visit(void)
{
	bool has_keeper;

	if (keeper_must_yield())
		return false;
	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	if (OidIsValid(mailbox->requested) && mailbox->requested != MyDatabaseId)
		mailbox->requested = ALL_DATABASES;
	else
		mailbox->requested = MyDatabaseId;
	if (mailbox->keeper != NULL)
		SetLatch(mailbox->keeper);
	has_keeper = keeper_state->is_summoned = keeper_state->is_summoned || keeper_start();
	LWLockRelease(&mailbox->lock);
	return has_keeper;
}

static void
on_keeper_exit(int code, Datum argument)
{
	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	if (mailbox->keeper == MyLatch)
		mailbox->keeper = NULL;
	LWLockRelease(&mailbox->lock);
}

/* Makes this process the keeper, unless there is one. */
bool
mailbox_open(void)
{
	bool is_first;

	on_shmem_exit(on_keeper_exit, 0);
	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	is_first = mailbox->keeper == NULL;
	if (is_first)
	{
		mailbox->keeper = MyLatch;
		keeper_state->is_summoned = true;
	}
	LWLockRelease(&mailbox->lock);
	return is_first;
}

Oid
mailbox_take_request(void)
{
	Oid requested;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	requested = mailbox->requested;
	mailbox->requested = InvalidOid;
	LWLockRelease(&mailbox->lock);
	return requested;
}

/* Ends the keeper for good, unless a request has come that it must attend to. */
void
mailbox_close(bool despite_requests)
{
	bool may_leave;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	may_leave = despite_requests || !OidIsValid(mailbox->requested);
	if (may_leave)
	{
		mailbox->keeper = NULL;
		keeper_state->is_summoned = false;
	}
	LWLockRelease(&mailbox->lock);
	if (may_leave)
		proc_exit(0);
}

void
mailbox_put_visit(Visit visit)
{
	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	mailbox->visited = MyDatabaseId;
	mailbox->visit = visit;
	LWLockRelease(&mailbox->lock);
}

/* Call when the database's loader has exited. */
Visit
mailbox_take_visit(Oid database)
{
	Visit visit;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	visit = mailbox->visited == database ? mailbox->visit
										 : (Visit){.outcome = OUTCOME_FAILED};
	mailbox->visited = InvalidOid;
	LWLockRelease(&mailbox->lock);
	return visit;
}
