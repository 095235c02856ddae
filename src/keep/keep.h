/*
 * keep.h
 *		Keeps chosen relations in shared_buffers.  See docs/keep.md and keep-design.md.
 */
#ifndef BUFFERS_KEEP_H
#define BUFFERS_KEEP_H

#include "nodes/pg_list.h"

/* What the list holds of a relation. */
typedef struct KeptName
{
	NameData schema;
	NameData relation;
} KeptName;

typedef struct KeptRelation
{
	Oid listed;
	Oid relid; /* the listed relation, or one of its partitions */
	uint64 pages;
	uint64 resident_pages;
	uint64 allowed_pages; /* as many of its pages as the allowance has room for */
} KeptRelation;

/* Keeping, across all databases. */
typedef struct KeepStatus
{
	const char *inactive_reason; /* a phrase, or NULL while relations are being kept */
	uint64 allowance_pages;      /* buffers.max_keep_percent of shared_buffers */
	uint64 wanted_pages; /* the size of all listed relations, if any may be kept */
	uint64 used_pages;   /* as much of that as the allowance holds */
	int old_lists; /* the databases that keep nothing until the extension is updated */
} KeepStatus;

#pragma GCC visibility push(hidden)

extern void keep_init(void);

/* Needs the library preloaded.  Reads shared memory only. */
extern KeepStatus keep_status(void);

/* These three need the library preloaded, and leave privileges to the caller. */
extern uint64 keep_add(Oid relid);            /* returns the relation's pages */
extern bool keep_remove(Oid relid);           /* returns whether it was listed */
extern List *keep_report(bool of_partitions); /* of KeptRelation, for this database */

/* The rows of the view buffers.keep_list.  None of these needs the library preloaded. */
extern List *keep_list_read(void);                  /* of KeptName */
extern bool keep_list_insert(const KeptName *name); /* returns whether it was new */
extern bool keep_list_delete(const KeptName *name); /* returns whether it was listed */

/* A statement has written to the list by itself, as a restore does. */
extern void keep_list_written(void);

#pragma GCC visibility pop

#endif
