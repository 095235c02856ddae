/*
 * internal.h
 *		What the files of src/drop share.  docs/drop.md has the rules.
 */
#ifndef BUFFERS_DROP_INTERNAL_H
#define BUFFERS_DROP_INTERNAL_H

#include "compat/storage.h"

#pragma GCC visibility push(hidden)

/* drop.c */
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

/* vacuum.c */
extern void drop_discard_vacuumed_tails(void);

/* transaction.c, replay.c, utility.c */
extern void drop_hook_transactions(void);
extern void drop_hook_replay(void);
extern void drop_hook_utility(void);

#pragma GCC visibility pop

#endif
