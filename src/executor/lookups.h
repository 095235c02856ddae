/*
 * lookups.h
 *		Serves B-tree equality lookups from the pool.
 */
#ifndef BUFFERS_LOOKUP_LOOKUP_H
#define BUFFERS_LOOKUP_LOOKUP_H

#pragma GCC visibility push(hidden)

/* Defines the settings and installs the executor hook.  Called at preload. */
extern void lookup_init(void);

#pragma GCC visibility pop

#endif
