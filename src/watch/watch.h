/*
 * watch.h
 *		An object access hook that is in place only while a command runs.
 *
 * Such a hook taxes every query, and from version 17 on it disables the search path
 * cache.
 */
#ifndef BUFFERS_WATCH_WATCH_H
#define BUFFERS_WATCH_WATCH_H

#include "catalog/objectaccess.h"

typedef struct AccessWatch
{
	object_access_hook_type hook; /* which must call "next", if there is one */
	object_access_hook_type next;
	bool is_chained;
} AccessWatch;

static inline void
watch_begin(AccessWatch *watch)
{
	if (watch->is_chained)
		return;
	watch->next = object_access_hook;
	object_access_hook = watch->hook;
	watch->is_chained = true;
}

/* If the command has loaded a library that chained onto the hook, that stays for good. */
static inline void
watch_end(AccessWatch *watch)
{
	if (object_access_hook != watch->hook)
		return;
	object_access_hook = watch->next;
	watch->is_chained = false;
}

#endif
