/*
 * internal.h
 *		What the files of src/keep/ share.
 *
 * Each database has a list of names.  A short-lived loader connects to the database,
 * turns the names into files, gives each file a share of the server-wide allowance, and
 * reads what is missing.  The one keeper starts the loaders in turn, and between their
 * visits raises the usage counts of the files' buffers.
 */
#ifndef BUFFERS_KEEP_INTERNAL_H
#define BUFFERS_KEEP_INTERNAL_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "postmaster/bgworker.h"

#include "compat/storage.h"

/* The most tables, indexes and partitions with pages that a server keeps. */
#define KEEP_MAX_FILES 10000

/* The main fork of a relation. */
typedef struct KeptFile
{
	Storage storage; /* first, for files_compare() */
	Oid relid;
	BlockNumber pages;
	BlockNumber share;    /* this many leading blocks are kept */
	TimestampTz retry_at; /* a load has failed; none is tried before this time */
} KeptFile;

/* Sorted by storage, without duplicates. */
typedef struct KeptSet
{
	KeptFile *files;
	int count;
} KeptSet;

/* What a sweep found of one file in shared_buffers. */
typedef struct Census
{
	BlockNumber resident; /* of all its pages */
	bits8 *present;       /* one bit for each block of its share */
} Census;

/* What the server would keep in all. */
typedef struct Demand
{
	uint64 pages;
	int files;
} Demand;

/* How a loader's visit ended. */
typedef enum Outcome
{
	OUTCOME_FAILED,
	OUTCOME_EMPTY,      /* the database has no list, or an empty one */
	OUTCOME_DONE,       /* all that can be loaded now is loaded */
	OUTCOME_UNFINISHED, /* its time ran out */
} Outcome;

/* Which databases have had their lists changed. */
typedef struct Request
{
	Oid database; /* or InvalidOid */
	bool all;
} Request;

PGDLLEXPORT void buffers_keeper_main(Datum argument);
PGDLLEXPORT void buffers_loader_main(Datum argument);

#pragma GCC visibility push(hidden)

/* list.c */
extern Oid list_table(void);
extern List *list_relations(Oid list, bool uncommitted, bool *any_rows);
extern bool list_has(Oid list, const char *schema, const char *name);
extern void list_add(Oid list, const char *schema, const char *name);
extern bool list_remove(Oid list, const char *schema, const char *name);
extern void list_rename_schema(Oid list, const char *from, const char *to);

/* ddl.c */
extern void ddl_init(void);

/* files.c */
extern const char *files_obstacle(Form_pg_class form);
extern KeptSet files_of(List *relids);
extern int files_compare(const void *a, const void *b);
extern KeptFile *files_find(KeptSet set, Storage storage);
extern uint64 files_pages(KeptSet set);

/* shares.c */
extern int keep_percent;
extern Size shares_bytes(void);
extern void shares_attach(void);
extern uint64 shares_allowance(void);
extern Demand shares_demand(KeptSet own);
extern uint64 shares_wanted(void);
extern void shares_assign(Oid database, KeptSet own);
extern void shares_copy(KeptSet *copy, uint64 *version);
extern void shares_set_retry(Storage storage, TimestampTz retry_at);

/* mailbox.c */
extern Size mailbox_bytes(void);
extern void mailbox_attach(void);
extern bool mailbox_is_ready(void);
extern bool mailbox_has_keeper(void);
extern bool mailbox_request_visit(void);
extern void mailbox_tell_standbys(void);
extern bool mailbox_open(void);
extern Request mailbox_take_request(void);
extern bool mailbox_close(void);
extern void mailbox_put_outcome(Outcome outcome);
extern Outcome mailbox_take_outcome(Oid database);

/* sweep.c */
extern void sweep_raise(Buffer buffer);
extern Census *sweep_census(KeptSet set);
extern void sweep_behind_hand(KeptSet set);

/* keeper.c */
extern BackgroundWorker keeper_description(bool at_start);

/* loader.c */
extern BackgroundWorker loader_description(Oid database);
extern bool loader_would_obstruct(Oid database);

#pragma GCC visibility pop

#endif
