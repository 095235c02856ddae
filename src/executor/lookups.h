/*
 * lookups.h
 *		Serves index and bitmap scans, and the nested loops over them.
 */
#ifndef BUFFERS_EXECUTOR_LOOKUPS_H
#define BUFFERS_EXECUTOR_LOOKUPS_H

#pragma GCC visibility push(hidden)

/* Defines the settings and installs the executor hook.  Called at preload. */
extern void lookup_init(void);

#pragma GCC visibility pop

#endif
