/*
 * lookups.h
 *		Serves the sequential, index and bitmap scans of ordinary queries.
 */
#ifndef BUFFERS_EXECUTOR_LOOKUPS_H
#define BUFFERS_EXECUTOR_LOOKUPS_H

#include "executor/execdesc.h"

#pragma GCC visibility push(hidden)

/* The setting buffers.lookups. */
extern bool lookups_enabled;

/* Defines the settings.  Called at preload. */
extern void lookup_init(void);

/* Returns why no scan of this session is served, or NULL. */
extern const char *lookups_why_inactive(void);

/*
 * Takes over the scan nodes of a query that the executor has just started.  With "serve"
 * false, this execution runs the stock code and is not counted.
 *
 * Returns whether the query has work for us: whether anything of ours runs in it, or
 * would if "serve" were true.  buffers.gains measures no other execution.
 */
extern bool lookups_start(QueryDesc *query, bool serve);

#pragma GCC visibility pop

#endif
