/*
 * internal.h
 *		What the files of src/keep/ share.
 *
 * docs/keep-design.md says how the list, the keeper and its loaders work together.
 */
#ifndef BUFFERS_KEEP_INTERNAL_H
#define BUFFERS_KEEP_INTERNAL_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "postmaster/bgworker.h"
#include "storage/itemptr.h"
#include "utils/snapshot.h"

#include "base/buffer_search.h"
#include "keep/keep.h"

/* The most tables, indexes and partitions with pages that a server keeps. */
#define KEEP_MAX_FILES 10000

/* The keeper also watches empty files for growth, as far as it has room for them. */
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
} StoredName;

/* The main fork of a relation. */
typedef struct KeptFile
{
	Storage storage; /* first, for storage_compare() */
	Oid relid;
	Oid member; /* the same, or for TOAST data its table or partition */
	BlockNumber pages;
	BlockNumber relation_pages; /* of the whole listed relation that it is part of */
	BlockNumber share;          /* this many leading blocks are kept */
	int64 newness;              /* of its partition: see partition_newness() */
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

/* How a loader's visit ended. */
typedef enum Outcome
{
	OUTCOME_FAILED,
	OUTCOME_UNREADABLE, /* it failed on a file, which the next visit will skip */
	OUTCOME_EMPTY,      /* the database has no list, or an empty one */
	OUTCOME_OLD_LIST,   /* it has the table of release 1.1, which is not obeyed */
	OUTCOME_DONE,       /* all that can be loaded now is loaded */
	OUTCOME_UNSETTLED,  /* the same, but a transaction is changing the list */
	OUTCOME_UNFINISHED, /* its time ran out */
} Outcome;

/* What a loader tells the keeper. */
typedef struct Visit
{
	Outcome outcome;
	Oid highest_relid; /* no change to a relation with a higher OID bears on the list */
} Visit;

/* What the keeper shows of itself.  Read without a lock, it may be just out of date. */
typedef struct KeeperState
{
	bool is_summoned;  /* a keeper is running or about to */
	bool lacks_worker; /* no loader has started, or there is no slot for the next */
	int old_lists;     /* the databases with OUTCOME_OLD_LIST */
} KeeperState;

/* In place of a database's OID. */
#define ALL_DATABASES OID_MAX

/* On a standby, replay pauses if the primary has the higher setting. */
#define WORKER_HINT "Raise \"max_worker_processes\", on standbys first."

PGDLLEXPORT void buffers_keeper_main(Datum argument);
PGDLLEXPORT void buffers_loader_main(Datum argument);

#pragma GCC visibility push(hidden)

/* How the name of each entry's procedure begins. */
#define ENTRY_PREFIX "kept_entry_"

/* entries.c */
extern List *entries_read(const KeepList *list, const KeptName *name, Snapshot snapshot);
extern bool entries_exist(const KeepList *list);
extern void entries_insert(const KeepList *list, const KeptName *name);
extern bool entries_delete(const KeepList *list, const KeptName *name);

/* list.c */
extern bool list_find(KeepList *list);
extern bool list_find_nonempty(KeepList *list);
extern Oid list_find_old_table(void);
extern KeptName list_name(const char *schema, const char *relation);
extern List *list_names(const KeepList *list);
extern List *list_resolve(List *names);
extern bool list_add(const KeepList *list, const KeptName *name);

/* locks.c */
extern HeapTuple read_catalog_row(Oid class, Oid object, Snapshot snapshot);
extern KeptName lock_name_of_relation(Oid relid);
extern KeptName lock_name_in_schema(Oid schema, const char *relation);
extern void lock_await_rename(Oid class, Oid object);
extern void lock_list_for_change(void);
extern bool lock_list_is_changing(void);
extern bool lock_visit(Oid database);
extern void unlock_visit(Oid database);
extern bool lock_visit_is_in_the_way(void);
extern void lock_out_loaders(Oid database);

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
extern KeptSet files_of(List *relids);
extern int files_compare_claims(const void *left, const void *right);
extern KeptFile *files_find(KeptSet set, Storage storage);
extern Demand files_demand(KeptSet set);

/* partitions.c */
extern List *partition_tree(Oid relid);
extern List *partition_leaves(Oid relid);
extern int64 partition_newness(Oid relid);

/* shares.c */
extern int keep_percent;
extern Size shares_bytes(void);
extern void shares_attach(void);
extern uint64 shares_allowance(void);
extern uint32 shares_version(void);
extern Demand shares_demand(void);
extern bool shares_add(KeptSet set, Demand *demand);
extern void shares_remove(KeptSet set);
extern void shares_replace(Oid database, KeptSet own, uint32 version);
extern void shares_divide(void);
extern uint64 shares_of(KeptSet set);
extern void shares_copy(KeptSet *copy, uint32 *version);
extern void shares_set_retry(Storage storage, TimestampTz retry_at);

/* mailbox.c */
extern KeeperState *keeper_state; /* NULL unless the library is preloaded */
extern Size mailbox_bytes(void);
extern void mailbox_attach(void);
extern bool mailbox_request_visit(void);
extern bool mailbox_open(void);
extern Oid mailbox_take_request(void);
extern void mailbox_close(bool despite_requests);
extern void mailbox_put_visit(Visit visit);
extern Visit mailbox_take_visit(Oid database);

/* sweep.c */
extern void sweep_raise(Buffer buffer);
extern Residency *sweep_residency(KeptSet set);
extern bool sweep_behind_hand(KeptSet set);

/* schedule.c */
extern void schedule_announce_list(void);
extern void schedule_init(void);
extern void schedule_take_news(void);
extern void schedule_note_change(Oid oid);
extern Oid schedule_next(TimestampTz *first_due, bool *is_empty);
extern bool schedule_begin_visit(Oid oid);
extern void schedule_end_visit(Oid oid, Visit visit);
extern void schedule_postpone(Oid database);

/* beacon.c */
extern void beacon_raise(void);
extern bool beacon_has_moved(void);

/* keeper.c */
extern void keeper_register(void);
extern bool keeper_must_yield(void);
extern void keeper_yield_if_needed(void);
extern bool keeper_start(void);

/* loader.c */
extern bool loader_start(Oid database, BackgroundWorkerHandle **handle);

#pragma GCC visibility pop

#endif
