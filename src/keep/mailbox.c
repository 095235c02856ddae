/*
 * mailbox.c
 *		Messages to the keeper, from backends, from loaders and from the primary.
 *
 * A primary's keeper exits when nothing is listed, and the next request starts another.
 * While one is registered the postmaster restarts it, also after a crash.  A crash clears
 * "summoned" though, so a second one may start, and leaves at once.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_shdescription.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/inval.h"

#include "keep/internal.h"

/*
 * No code of ours runs when a standby replays a change to a list.  But an invalidation of
 * a shared catalog travels in the commit record, and reaches a process that is connected
 * to no database.  This catalog is seldom invalidated otherwise, and cheap to reopen.
 */
#define SIGNAL_CATALOG SharedDescriptionRelationId

typedef struct Mailbox
{
	LWLock lock;   /* protects the rest; BackgroundWorkerLock is acquired under it */
	bool summoned; /* a keeper is running or about to */
	Latch *keeper; /* NULL unless one is running */
	Request request;
	Oid visited; /* the database that "outcome" is about */
	Outcome outcome;
} Mailbox;

static Mailbox *mailbox;
static bool primary_signalled;

Size
mailbox_bytes(void)
{
	return sizeof(Mailbox);
}

/* Caller holds AddinShmemInitLock. */
void
mailbox_attach(void)
{
	bool found;

	mailbox = ShmemInitStruct("buffers keeper's mailbox", sizeof(Mailbox), &found);
	if (!found)
	{
		memset(mailbox, 0, sizeof(Mailbox));
		LWLockInitialize(&mailbox->lock, LWLockNewTrancheId());
	}
	LWLockRegisterTranche(mailbox->lock.tranche, "BuffersKeeper");
}

/* Was the library preloaded? */
bool
mailbox_is_ready(void)
{
	return mailbox != NULL;
}

/* Asks for a visit to this database.  Returns false if no keeper can be started. */
bool
mailbox_request_visit(void)
{
	BackgroundWorker keeper = keeper_description(false);
	Request *request = &mailbox->request;
	bool summoned;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	if (OidIsValid(request->database) && request->database != MyDatabaseId)
		request->all = true;
	request->database = MyDatabaseId;
	if (mailbox->keeper != NULL)
		SetLatch(mailbox->keeper);
	if (!mailbox->summoned)
		mailbox->summoned = RegisterDynamicBackgroundWorker(&keeper, NULL);
	summoned = mailbox->summoned;
	LWLockRelease(&mailbox->lock);
	return summoned;
}

/* Makes each standby's keeper look at the lists, once this transaction is replayed. */
void
mailbox_tell_standbys(void)
{
	CacheInvalidateRelcacheByRelid(SIGNAL_CATALOG);
}

/* InvalidOid means that invalidations were lost. */
static void
on_invalidation(Datum argument, Oid relid)
{
	if (relid == SIGNAL_CATALOG || !OidIsValid(relid))
		primary_signalled = true;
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
	if (RecoveryInProgress())
		CacheRegisterRelcacheCallback(on_invalidation, 0);

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	is_first = mailbox->keeper == NULL;
	if (is_first)
	{
		mailbox->keeper = MyLatch;
		mailbox->summoned = true;
	}
	LWLockRelease(&mailbox->lock);
	return is_first;
}

/* The primary's signals are among them once the keeper has started a transaction. */
Request
mailbox_take_request(void)
{
	Request request;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	request = mailbox->request;
	mailbox->request = (Request){0};
	LWLockRelease(&mailbox->lock);
	request.all |= primary_signalled;
	primary_signalled = false;
	return request;
}

/* Returns whether the keeper may exit for good, which it then must. */
bool
mailbox_close(void)
{
	bool is_empty;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	is_empty = !OidIsValid(mailbox->request.database) && !primary_signalled;
	if (is_empty)
	{
		mailbox->keeper = NULL;
		mailbox->summoned = false;
	}
	LWLockRelease(&mailbox->lock);
	return is_empty;
}

void
mailbox_put_outcome(Outcome outcome)
{
	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	mailbox->visited = MyDatabaseId;
	mailbox->outcome = outcome;
	LWLockRelease(&mailbox->lock);
}

/* Call when the database's loader has exited. */
Outcome
mailbox_take_outcome(Oid database)
{
	Outcome outcome;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	outcome = mailbox->visited == database ? mailbox->outcome : OUTCOME_FAILED;
	mailbox->visited = InvalidOid;
	LWLockRelease(&mailbox->lock);
	return outcome;
}

bool
mailbox_has_keeper(void)
{
	return mailbox->summoned;
}
