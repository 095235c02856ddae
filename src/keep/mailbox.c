/*
 * mailbox.c
 *		Messages to the keeper, from backends and from loaders.
 *
 * A primary's keeper exits when nothing is listed, and the next request starts another.
 * While one is registered the postmaster restarts it, also after a crash.  A crash clears
 * "summoned" though, so a second one may start, and leaves at once.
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
	bool summoned;     /* a keeper is running or about to */
	Latch *keeper;     /* NULL unless one is running */
	bool lacks_worker; /* no loader has started, or the latest did not; needs no lock */
	int old_lists;     /* databases with the list of 1.1; needs no lock */
	Requests requests;
	Oid visited; /* the database that "report" is about */
	Report report;
} Mailbox;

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
		mailbox->lacks_worker = !is_after_crash;
		is_after_crash = true;
	}
	LWLockRegisterTranche(mailbox->lock.tranche, "BuffersKeeper");
}

/* Was the library preloaded? */
bool
mailbox_is_ready(void)
{
	return mailbox != NULL;
}

/* Returns false if the request is there already.  Caller holds the lock. */
static bool
add_request(Requests *requests)
{
	for (int i = 0; i < requests->count; i++)
		if (requests->databases[i] == MyDatabaseId)
			return false;
	if (requests->count < (int) lengthof(requests->databases))
		requests->databases[requests->count++] = MyDatabaseId;
	else
		requests->overflowed = true;
	return true;
}

/* Asks for a visit to this database.  Returns false if no keeper can be started. */
bool
mailbox_request_visit(void)
{
	BackgroundWorker keeper = keeper_description(false);
	bool summoned;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	if (add_request(&mailbox->requests) && mailbox->keeper != NULL)
		SetLatch(mailbox->keeper);
	if (!mailbox->summoned)
		mailbox->summoned = RegisterDynamicBackgroundWorker(&keeper, NULL);
	summoned = mailbox->summoned;
	LWLockRelease(&mailbox->lock);
	return summoned;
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
		mailbox->summoned = true;
	}
	LWLockRelease(&mailbox->lock);
	return is_first;
}

Requests
mailbox_take_requests(void)
{
	Requests requests;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	requests = mailbox->requests;
	mailbox->requests = (Requests){0};
	LWLockRelease(&mailbox->lock);
	return requests;
}

/* Returns whether the keeper may exit for good, which it then must. */
bool
mailbox_close(void)
{
	bool is_empty;

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	is_empty = mailbox->requests.count == 0;
	if (is_empty)
	{
		mailbox->keeper = NULL;
		mailbox->summoned = false;
	}
	LWLockRelease(&mailbox->lock);
	return is_empty;
}

void
mailbox_put_report(const Report *report)
{
	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	mailbox->visited = MyDatabaseId;
	mailbox->report = *report;
	LWLockRelease(&mailbox->lock);
}

/* Call when the database's loader has exited. */
Report
mailbox_take_report(Oid database)
{
	Report report = {.outcome = OUTCOME_FAILED};

	LWLockAcquire(&mailbox->lock, LW_EXCLUSIVE);
	if (mailbox->visited == database)
		report = mailbox->report;
	mailbox->visited = InvalidOid;
	LWLockRelease(&mailbox->lock);
	return report;
}

/* Takes no lock, so the answer may be just out of date. */
bool
mailbox_has_keeper(void)
{
	return mailbox->summoned;
}

void
mailbox_note_loader_start(bool succeeded)
{
	mailbox->lacks_worker = !succeeded;
}

/*
 * Is there no slot for a keeper, or none for a loader?  It can seem so just after a
 * start.
 */
bool
mailbox_lacks_worker(void)
{
	return mailbox->lacks_worker;
}

void
mailbox_count_old_lists(int count)
{
	mailbox->old_lists = count;
}

int
mailbox_old_lists(void)
{
	return mailbox->old_lists;
}
