/*
 * internal.h
 *		What the files of src/drop share.
 *
 * To remove or shorten a relation, the server scans all of shared_buffers.  But while
 * InRecovery is set it believes the fork sizes that are cached in an SMgrRelation, and
 * looks up just those blocks.  This directory leads it onto that path.
 *
 * A file's size is no proof of which buffers exist, since the file can be cut or deleted
 * from outside.  A buffer past its end would outlive the lookups, and then bring rows
 * back or fail checkpoints.  Only a pass over the buffer descriptors finds it.  So there
 * always is a pass, but it serves many relations:
 *
 *	removal on a primary	transaction.c, removal.c	the pass comes after: cleaner.c
 *	truncation by VACUUM	vacuum.c, tail.c, truncate.c	it comes before: census.c
 *	removal in replay	replay.c			likewise
 *	removal without a cleaner	removal.c		likewise
 */
#ifndef BUFFERS_DROP_INTERNAL_H
#define BUFFERS_DROP_INTERNAL_H

#include <sys/stat.h>

#include "access/tableam.h"
#include "miscadmin.h"

#include "compat/storage.h"
#include "drop/drop.h"
#include "testing/hooks.h"

/* The server scans for this many blocks or more, whatever it knows of their files. */
#define DROP_SCAN_THRESHOLD (NBuffers / 32)

/* A removal measures only the first segment of each fork. */
#define DROP_BLOCK_LIMIT Min(DROP_SCAN_THRESHOLD, RELSEG_SIZE)

/*
 * Measuring takes system calls for each relation, while one scan serves them all.  Past
 * this many in a transaction, the scan can be the cheaper.
 */
#define DROP_RELATION_LIMIT Max(NBuffers / 2048, 16)

typedef struct ForkSizes
{
	BlockNumber blocks[MAX_FORKNUM + 1];
} ForkSizes;

#pragma GCC visibility push(hidden)

/* drop.c */
extern DropOutcome drop_obstacle(void);
extern void drop_discard_tail(Storage storage, BlockNumber first_block);
extern void drop_discard_all(const Storage *doomed, int count);
extern void drop_discard_database(Oid database);

/* counts.c */
extern void drop_init_counts(void);
extern void drop_count(DropOutcome outcome, int relations);

/* files.c */
extern bool drop_stat_segment(Storage storage, ForkNumber fork, BlockNumber segment,
							  struct stat *status);
extern BlockNumber drop_map_blocks(ForkNumber fork, BlockNumber table_blocks);
extern int64 drop_total_blocks(const ForkSizes *sizes, int count);
extern void drop_raise_maps(ForkSizes *sizes);
extern void drop_cache_sizes(const Storage *doomed, int count, const ForkSizes *sizes);

/* removal.c */
extern bool drop_prepare_removal(const Storage *doomed, int count);

/* cleaner.c */
extern void cleaner_init(void);
extern bool cleaner_is_running(void);
extern DropOutcome cleaner_enqueue(const Storage *doomed, int count);
extern void cleaner_hurry(void);
extern void cleaner_note_subscription(void);

/* census.c */
extern void census_init(void);
extern void census_spoil_all(void);
extern DropOutcome census_obstacle(Storage storage);
extern void census_take(void);
extern bool census_covers(Storage storage, BlockNumber blocks);
extern void census_raise(Storage storage, ForkSizes *sizes);

/* heap_methods.c */
extern TableAmRoutine drop_server_heap; /* the methods as they were before ours */

extern const char *drop_wrap_heap_methods(void);

/* vacuum.c */
extern void drop_relation_vacuum(Relation table, struct VacuumParams *params,
								 BufferAccessStrategy strategy);
extern uint64 drop_relation_size(Relation table, ForkNumber fork);

/* tail.c */
extern DropOutcome tail_cut(Relation table, BufferAccessStrategy strategy,
							BlockNumber *blocks);

/* truncate.c */
extern DropOutcome drop_truncate(Relation rel, BlockNumber blocks);

/* summary.c */
extern void summary_hold_back(bool verbose);
extern void summary_stop_holding(void);
extern void summary_send(BlockNumber blocks_before, BlockNumber blocks_after);

/* transaction.c, replay.c, utility.c */
extern void drop_hook_transactions(void);
extern void drop_hook_replay(void);
extern void drop_hook_utility(void);

#pragma GCC visibility pop

#endif
