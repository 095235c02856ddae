/*
 * workers.h
 *		How the postmaster's list of background workers differs between majors.
 */
#ifndef BUFFERS_COMPAT_WORKERS_H
#define BUFFERS_COMPAT_WORKERS_H

#include "postmaster/bgworker.h"
#include "postmaster/bgworker_internals.h"

/* Returns how many workers are registered so far.  Only the postmaster knows. */
static inline int
compat_registered_workers(void)
{
	int count = 0;
#if PG_VERSION_NUM >= 180000
	dlist_iter iterator;

	dlist_foreach (iterator, &BackgroundWorkerList)
		count++;
#else
	for (slist_node *node = BackgroundWorkerList.head.next; node; node = node->next)
		count++;
#endif
	return count;
}

#endif
