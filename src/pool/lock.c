/*
 * lock.c
 *		Waits for one of our LWLocks.
 *
 * They are held for less time than it takes to go to sleep and be woken, which is what
 * the server does at once.  So a waiter first stands back, for longer each time, and
 * leaves the lock's cache line to its holder.  The tries are few: the holder may have
 * lost its processor.
 */
#include "postgres.h"

#include "storage/s_lock.h"

#include "pool/pool.h"

/* In processor pauses.  Together they take a few microseconds. */
#define FIRST_BACKOFF 16
#define LAST_BACKOFF 128

/* Takes a lock that was just found taken, and counts it if we had to sleep. */
void
pool_wait_for_lock(LWLock *lock, LWLockMode mode)
{
	for (int backoff = FIRST_BACKOFF; backoff <= LAST_BACKOFF; backoff *= 2)
	{
		for (int i = 0; i < backoff; i++)
			SPIN_DELAY();
		if (LWLockConditionalAcquire(lock, mode))
			return;
	}
	if (!LWLockAcquire(lock, mode))
		pool_count(COUNTER_LOCK_WAITS, 1);
}
