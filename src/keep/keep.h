/*
 * keep.h
 *		Keeps chosen relations in shared_buffers.  See docs/keep.md.
 */
#ifndef BUFFERS_KEEP_H
#define BUFFERS_KEEP_H

#include "nodes/pg_list.h"

typedef struct KeptRelation
{
	Oid relid;
	uint64 pages;
	uint64 resident_pages;
} KeptRelation;

#pragma GCC visibility push(hidden)

extern void keep_init(void);
extern void keep_reserve(void);
extern void keep_start_up(void);

/* These three need the library preloaded, and leave privileges to the caller. */
extern uint64 keep_add(Oid relid);  /* returns the relation's pages */
extern bool keep_remove(Oid relid); /* returns whether it was listed */
extern List *keep_report(void);     /* of KeptRelation, for this database */

/* A statement has written to the list, as a restore does.  Needs no preloading. */
extern void keep_list_written(void);

#pragma GCC visibility pop

#endif
