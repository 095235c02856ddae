/*
 * page.c
 *		The C API's calls on one page: pins, content locks and the dirty flag.
 */
#include "postgres.h"

#include "capi/internal.h"

typedef struct PageLock
{
	PoolPin pin; /* the one it was taken through */
	LWLockMode mode;
} PageLock;

/*
 * The content locks that we took, at most one for a frame.  An abort releases LWLocks
 * behind our back, so an entry counts only while the server says that we hold it.
 */
static PageLock locks[BUFFERS_MAX_LOCKS];
static int nlocks;

static pg_noinline void
report_misuse(const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("invalid use of the buffers C API: %s", problem));
}

static inline BuffersPin
handle_of(PoolPin pin)
{
	return (BuffersPin){.frame = pin.frame, .record = pin.record, .serial = pin.serial};
}

/* Begins every call of the API that is given a pin. */
static pg_attribute_always_inline PoolPin
enter_with_pin(BuffersPin handle)
{
	PoolPin pin = {
		.frame = handle.frame, .record = handle.record, .serial = handle.serial};

	client_enter();
	if (unlikely(!pool_pin_is_held(pin)))
		report_misuse("the pin is not held");
	return pin;
}

/* Our lock on a frame, or NULL. */
static pg_attribute_always_inline PageLock *
lock_on(Frame *frame)
{
	for (int i = nlocks - 1; i >= 0; i--)
		if (locks[i].pin.frame == frame)
			return LWLockHeldByMe(&frame->content_lock) ? &locks[i] : NULL;
	return NULL;
}

static pg_attribute_always_inline PageLock *
required_lock_on(Frame *frame)
{
	PageLock *lock = lock_on(frame);

	if (unlikely(lock == NULL))
		report_misuse("the page is not locked");
	return lock;
}

/* Also forgets the locks that an abort has released. */
bool
page_any_locked(void)
{
	for (int i = nlocks - 1; i >= 0; i--)
		if (!LWLockHeldByMe(&locks[i].pin.frame->content_lock))
			locks[i] = locks[--nlocks];
	return nlocks > 0;
}

/* Leaves only real locks in the list, and room for one more. */
static pg_attribute_always_inline void
reserve_lock(void)
{
	if (unlikely(nlocks > 0) && page_any_locked() && nlocks == BUFFERS_MAX_LOCKS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot lock more than %d pages at once", BUFFERS_MAX_LOCKS));
}

/* Needs reserve_lock(). */
static pg_attribute_always_inline void
take_lock(PoolPin pin, LWLockMode mode)
{
	if (unlikely(lock_on(pin.frame) != NULL))
		report_misuse("the page is already locked by this process");
	pool_lock(&pin.frame->content_lock, mode);
	locks[nlocks++] = (PageLock){.pin = pin, .mode = mode};
}

static pg_noinline BuffersPin
pin_after_miss(PoolKey key, BlockNumber block)
{
	PoolPin pin;

	if (!transfer_fetch(&key, block, &pin))
		transfer_read(pin);
	return handle_of(pin);
}

BuffersPin
page_pin(BuffersRelation relation, BlockNumber block)
{
	PoolKey key = client_enter_relation(relation);
	PoolPin pin;

	if (unlikely(!pool_pin(&key, block, &pin)))
		return pin_after_miss(key, block);
	pool_hit(pin.frame);
	return handle_of(pin);
}

BuffersPin
page_pin_zeroed(BuffersRelation relation, BlockNumber block)
{
	PoolKey key = client_enter_relation(relation);
	PoolPin pin;
	bool found;

	reserve_lock();
	found = transfer_fetch(&key, block, &pin);

	/* Nobody has locked a frame that is still to be filled, so then this cannot fail. */
	take_lock(pin, LW_EXCLUSIVE);
	memset(frame_page(pin.frame), 0, BLCKSZ);
	pool_mark_dirty(pin.frame);
	if (!found)
		pool_finish_load(pin);
	return handle_of(pin);
}

char *
page_lock(BuffersPin handle, BuffersLockMode mode)
{
	PoolPin pin = enter_with_pin(handle);

	if (unlikely(mode != BUFFERS_LOCK_SHARED && mode != BUFFERS_LOCK_EXCLUSIVE))
		report_misuse("the lock mode is neither shared nor exclusive");
	reserve_lock();
	take_lock(pin, mode == BUFFERS_LOCK_SHARED ? LW_SHARED : LW_EXCLUSIVE);
	return frame_page(pin.frame);
}

char *
page_bytes(BuffersPin handle)
{
	return frame_page(required_lock_on(enter_with_pin(handle).frame)->pin.frame);
}

void
page_mark_dirty(BuffersPin handle)
{
	Frame *frame = enter_with_pin(handle).frame;

	if (unlikely(required_lock_on(frame)->mode != LW_EXCLUSIVE))
		report_misuse("the page is not locked exclusively");
	pool_mark_dirty(frame);
}

void
page_unlock(BuffersPin handle)
{
	Frame *frame = enter_with_pin(handle).frame;
	PageLock *lock = required_lock_on(frame);

	if (lock != &locks[--nlocks])
		*lock = locks[nlocks];
	LWLockRelease(&frame->content_lock);
}

void
page_unpin(BuffersPin handle)
{
	PoolPin pin = enter_with_pin(handle);
	const PageLock *lock = lock_on(pin.frame);

	if (unlikely(lock != NULL) && lock->pin.record == pin.record)
		report_misuse("the page is still locked");
	pool_unpin(pin);
}
