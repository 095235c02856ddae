/*
 * platform.h
 *		The servers and processors that buffers is built for, and wait events.
 */
#ifndef BUFFERS_COMPAT_PLATFORM_H
#define BUFFERS_COMPAT_PLATFORM_H

#include "port/atomics.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "buffers supports PostgreSQL 15 to 18 only"
#elif PG_VERSION_NUM < 150008 || (PG_VERSION_NUM >= 160000 && PG_VERSION_NUM < 160004)
#error "buffers needs at least release 15.8 or 16.4 of this major version"
#endif

#if defined(PG_HAVE_ATOMIC_U64_SIMULATION) ||                                            \
	!defined(PG_HAVE_8BYTE_SINGLE_COPY_ATOMICITY)
#error "buffers needs a processor with 64-bit atomic operations"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h" /* part of postgres.h before */
#endif

/* Before 17, every extension waits under the one event "Extension". */
static inline uint32
compat_wait_event(const char *name)
{
#if PG_VERSION_NUM >= 170000
	return WaitEventExtensionNew(name);
#else
	return PG_WAIT_EXTENSION;
#endif
}

#endif
