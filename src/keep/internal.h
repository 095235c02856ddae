/*
 * internal.h
 *		What the files of src/keep/ share.
 *
 * Each database has a list of names.  A short-lived loader connects to the database,
 * turns the names into files, gives each file a share of the server-wide allowance, and
 * reads what is missing.  The one keeper raises the usage counts of the files' buffers.
 * It starts a loader only when a list, a listed relation or a file's size has changed,
 * or a page has gone.
 */
#ifndef BUFFERS_KEEP_INTERNAL_H
#define BUFFERS_KEEP_INTERNAL_H

#include "access/transam.h"
#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "postmaster/bgworker.h"
#include "storage/itemptr.h"
#include "utils/snapshot.h"

#include "base/buffer_search.h"
#include "keep/keep.h"

/* The most tables, indexes and partitions with pages that a server keeps. */
#define KEEP_MAX_FILES 10000

/* The keeper also watches empty files, for growth. */
#define KEEP_MAX_WATCHED (2 * KEEP_MAX_FILES)

/* A database's list. */
typedef struct KeepList
{
	Oid relid; /* of buffers.keep_list */
	Oid schema;
	Oid extension;
} KeepList;

/* A stored name. */
typedef struct StoredName
{
	KeptName name;
	ItemPointerData row;
	Oid procedure;
	bool is_unsettled; /* under a dirty snapshot: it is being added or removed */
} StoredName;

/* Appends a copy of an entry that a scan under this snapshot has just returned. */
static inline List *
append_entry(List *entries, StoredName entry, Snapshot snapshot)
{
	entry.is_unsettled =
		snapshot != NULL && snapshot->snapshot_type == SNAPSHOT_DIRTY &&
		(TransactionIdIsValid(snapshot->xmin) || TransactionIdIsValid(snapshot->xmax));
	return lappend(entries,
				   memcpy(palloc(sizeof(StoredName)), &entry, sizeof(StoredName)));
}

/* What the names of a list stand for now. */
typedef struct Listing
{
	List *relids;
	int names; /* a name may have no relation, as during a restore */
	bool is_unsettled;
} Listing;

/* The main fork of a relation. */
typedef struct KeptFile
{
	Storage storage; /* first, for storage_compare() */
	Oid relid;
	BlockNumber pages;
	BlockNumber relation_pages; /* of the whole listed relation that it is part of */
	BlockNumber share;          /* this many leading blocks are kept */
	BlockNumber assured;        /* its size when it last had room for all its pages */
	uint32 added_in;      /* the version of the shares in which keep() added it, or 0 */
	bool is_invalid;      /* an index that must not be read */
	TimestampTz retry_at; /* a load has failed; none is tried before this time */
} KeptFile;

static inline bool
file_can_be_loaded(const KeptFile *file, TimestampTz now)
{
	return !file->is_invalid && file->retry_at <= now;
}

/* Sorted by storage, without duplicates. */
typedef struct KeptSet
{
	KeptFile *files;
	int count;
} KeptSet;

/* What a sweep found of one file in shared_buffers. */
typedef struct Residency
{
	BlockNumber resident; /* of all its pages */
	BlockNumber held;     /* of its share */
	bits8 *present;       /* one bit for each block of its share */
} Residency;

/* What the server would keep in all. */
typedef struct Demand
{
	uint64 pages;
	int files; /* that have pages */
} Demand;

/* A set of OIDs, one bit for each remainder, so it can seem to hold others too. */
#define RELATION_SET_WORDS 64

typedef struct RelationSet
{
	uint64 words[RELATION_SET_WORDS];
} RelationSet;

static inline void
relation_set_add(RelationSet *set, Oid relid)
{
	set->words[relid / 64 % RELATION_SET_WORDS] |= UINT64CONST(1) << relid % 64;
}

static inline void
relation_set_fill(RelationSet *set)
{
	memset(set, 0xFF, sizeof(RelationSet));
}

/* How a loader's visit ended. */
typedef enum Outcome
{
	OUTCOME_FAILED,
	OUTCOME_UNREADABLE, /* it failed on a file, which the next visit will skip */
	OUTCOME_EMPTY,      /* the database has no list, or an empty one */
	OUTCOME_OLD_LIST,   /* it has the table of release 1.1, which is not obeyed */
	OUTCOME_DONE,       /* all that can be loaded now is loaded */
	OUTCOME_UNSETTLED,  /* the same, but a transaction is changing the list */
	OUTCOME_UNWATCHED,  /* the same, but the keeper would miss some changes */
	OUTCOME_UNFINISHED, /* its time ran out */
} Outcome;

typedef struct Report
{
	Outcome outcome;
	RelationSet relations; /* a change to one of these calls for another visit */
} Report;

/* The databases whose lists have been changed. */
typedef struct Requests
{
	Oid databases[16];
	int count;
	bool overflowed;
} Requests;

PGDLLEXPORT void buffers_keeper_main(Datum argument);
PGDLLEXPORT void buffers_loader_main(Datum argument);

#pragma GCC visibility push(hidden)

/* How the name of each entry's procedure begins. */
#define ENTRY_PREFIX "kept_entry_"

/* entries.c */
extern List *entries_read(const KeepList *list, const KeptName *name, Snapshot snapshot);
extern void entries_insert(const KeepList *list, const KeptName *name);
extern void entries_forget_dependencies(const StoredName *entry);

/* list.c */
extern bool list_find(KeepList *list);
extern Oid list_find_old_table(void);
extern KeptName list_name(const char *schema, const char *relation);
extern List *list_names(const KeepList *list);
extern Listing list_resolve(const KeepList *list, bool uncommitted);
extern bool list_has(const KeepList *list, const KeptName *name, Snapshot snapshot);
extern bool list_add(const KeepList *list, const KeptName *name);
extern bool list_remove(const KeepList *list, const KeptName *name);
extern void list_clear(const KeepList *list);
extern void list_lock_relation_name(Oid relid);
extern KeptName list_lock_name(Oid schema, const char *relation);
extern void list_rename_schema(const KeepList *list, Oid schema, const char *to);

/* ddl.c */
extern void ddl_begin(const Node *statement);
extern void ddl_follow_drops(void);
extern void ddl_end(void);
extern bool ddl_needs_watching(const Node *statement);

/* restores.c */
extern bool restore_adds_entry(Node *statement);
extern bool restore_drops_missing_entry(Node *statement);

/* old_dumps.c */
extern void old_dumps_init(void);
extern bool old_dump_switches_triggers(Node *statement);
extern bool old_dump_copies_as_replica(Node *statement);

/* utility.c */
extern void utility_init(void);

/* files.c */
extern const char *files_obstacle(Form_pg_class form);
extern BlockNumber files_size(Storage storage);
extern KeptSet files_of(List *relids, RelationSet *relations);
extern int files_compare_relations(const KeptFile *a, const KeptFile *b);
extern KeptFile *files_find(KeptSet set, Storage storage);
extern Demand files_demand(KeptSet set);

/* shares.c */
extern int keep_percent;
extern Size shares_bytes(void);
extern void shares_attach(void);
extern uint64 shares_allowance(void);
extern uint32 shares_version(void);
extern Demand shares_demand(void);
extern bool shares_add(KeptSet set, Demand *demand);
extern void shares_remove(KeptSet set);
extern bool shares_replace(Oid database, KeptSet own, uint32 version);
extern void shares_divide(bool all_are_known);
extern uint64 shares_of(KeptSet set);
extern void shares_copy(KeptSet *copy, uint32 *version);
extern void shares_set_retry(Storage storage, TimestampTz retry_at);

/* mailbox.c */
extern Size mailbox_bytes(void);
extern void mailbox_attach(void);
extern bool mailbox_is_ready(void);
extern bool mailbox_has_keeper(void);
extern void mailbox_note_loader_start(bool succeeded);
extern bool mailbox_lacks_worker(void);
extern void mailbox_count_old_lists(int count);
extern int mailbox_old_lists(void);
extern bool mailbox_request_visit(void);
extern bool mailbox_open(void);
extern Requests mailbox_take_requests(void);
extern bool mailbox_close(void);
extern void mailbox_put_report(const Report *report);
extern Report mailbox_take_report(Oid database);

/* sweep.c */
extern void sweep_raise(Buffer buffer);
extern Residency *sweep_residency(KeptSet set);
extern bool sweep_behind_hand(KeptSet set);

/* schedule.c */
extern void schedule_announce_list(void);
extern void schedule_init(void);
extern void schedule_take_news(void);
extern void schedule_note_change(Oid oid);
extern Oid schedule_next(TimestampTz *due);
extern bool schedule_begin_visit(Oid oid);
extern void schedule_end_visit(Oid oid, const Report *report);
extern void schedule_postpone(Oid database);
extern bool schedule_all_visited(void);
extern bool schedule_is_empty(void);

/* keeper.c */
extern BackgroundWorker keeper_description(bool at_start);

/* loader.c */
extern BackgroundWorker loader_description(Oid database);
extern bool loader_lock_visit(Oid database);
extern void loader_unlock_visit(Oid database);
extern void loader_shut_out(Oid database);

#pragma GCC visibility pop

#endif
