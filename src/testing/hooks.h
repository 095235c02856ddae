/*
 * hooks.h
 *		Assertions and stop points.  Both exist in test builds only.
 *
 * Packaged servers are built without their own assertions, so ours cannot
 * depend on USE_ASSERT_CHECKING.
 */
#ifndef BUFFERS_TESTING_HOOKS_H
#define BUFFERS_TESTING_HOOKS_H

#ifdef BUFFERS_TESTING

#pragma GCC visibility push(hidden)

/* Pauses here if a test has asked this backend to.  Raises no error. */
extern void stop_point(const char *name);

/* Called once by _PG_init when the library is preloaded. */
extern void testing_init(void);

#pragma GCC visibility pop

#define STOP_POINT(name) stop_point(name)
#define BUFFERS_ASSERT(condition)                                                        \
	do                                                                                   \
	{                                                                                    \
		if (unlikely(!(condition)))                                                      \
			elog(PANIC, "buffers: assertion \"%s\" failed at %s:%d", #condition,         \
				 __FILE__, __LINE__);                                                    \
	} while (0)

#else

#define STOP_POINT(name) ((void) 0)
#define BUFFERS_ASSERT(condition) ((void) sizeof(condition))
#define testing_init() ((void) 0)

#endif

#endif
