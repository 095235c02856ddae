/*
 * internal.h
 *		What the files of src/drop share.  docs/drop.md has the rules.
 */
#ifndef BUFFERS_DROP_INTERNAL_H
#define BUFFERS_DROP_INTERNAL_H

#include "access/tableam.h"

#include "compat/storage.h"
#include "testing/hooks.h"

#pragma GCC visibility push(hidden)

/* drop.c */
extern bool drop_fast; /* buffers.fast_drop */

extern void drop_count(bool probed, int relations);
extern bool drop_prepare_removal(const Storage *doomed, int count);
extern void drop_discard_tail(Storage storage, BlockNumber first_block);
extern void drop_discard_all(const Storage *doomed, int count);
extern void drop_discard_database(Oid database);

/* sizes.c */
typedef enum Removal
{
	REMOVAL_PROBE,    /* true sizes are cached: the server looks each block up */
	REMOVAL_SCAN,     /* sizes are in doubt: those cached make the server scan */
	REMOVAL_UNCHANGED /* nothing is cached: the server acts as it does alone */
} Removal;

extern Removal drop_cache_sizes(const Storage *doomed, int count);
extern bool drop_sizes_are_exact(Storage storage);
extern bool drop_has_buffer(Storage storage, ForkNumber fork, BlockNumber block);

/* The server scans for this many blocks or more, whatever it knows of their files. */
#define DROP_SCAN_THRESHOLD (NBuffers / 32)

/* truncate.c */
extern bool drop_can_truncate(Relation rel);
extern void drop_truncate(Relation rel, BlockNumber blocks);
extern void drop_note_truncation(Relation rel, BlockNumber blocks, bool probed);

/* heap_methods.c */
extern TableAmRoutine drop_server_heap; /* the methods as they were before ours */

extern void drop_hook_heap(void);

/* vacuum.c */
extern void drop_relation_vacuum(Relation table, struct VacuumParams *params,
								 BufferAccessStrategy strategy);
extern uint64 drop_relation_size(Relation table, ForkNumber fork);

/* tail.c */
typedef struct Tail
{
	Relation table;
	BufferAccessStrategy strategy;
	int message_level;
	BlockNumber blocks; /* the table's size, as VACUUM found it or the last cut left it */
	bool yielded;       /* the last cut stopped early, for a lock waiter */
} Tail;

extern void tail_cut(Tail *tail);
extern void tail_finish(Tail *tail, BlockNumber blocks_before);

/* summary.c */
extern void summary_hold_back(bool verbose);
extern void summary_stop_holding(void);
extern void summary_send(BlockNumber blocks_before, BlockNumber blocks_after);

/* in_place.c */
extern void drop_truncate_in_place(Relation table);

/* utility.c */
extern bool drop_truncate_ends_quietly(void);

/* transaction.c, replay.c, utility.c */
extern void drop_hook_transactions(void);
extern void drop_hook_replay(void);
extern void drop_hook_utility(void);

#pragma GCC visibility pop

#endif
