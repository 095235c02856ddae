/*
 * hooks.h
 *		Assertions and stop points, for test builds, and switches, for benchmark builds.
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

/* The parts that a benchmark build can switch off, to show what each gives. */
#define PART_COPIES 0x01
#define PART_LOCATED 0x02
#define PART_PREFETCH 0x04
#define PART_CURSOR 0x08
#define PART_INTERPOLATION 0x10
#define PART_ROW_LIST 0x20
#define PART_FILTER 0x40
#define PART_DEFORM 0x80
#define PART_JOIN_KEYS 0x100
#define PART_CHAINS 0x200
#define PART_KEYS 0x400

#ifdef BUFFERS_BENCH

#pragma GCC visibility push(hidden)
extern int enabled_parts;
extern void parts_init(void);
#pragma GCC visibility pop

#define PART_IS_ON(part) likely((enabled_parts & (part)) != 0)

#else

#define PART_IS_ON(part) true
#define parts_init() ((void) 0)

#endif

#endif
