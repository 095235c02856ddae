/*
 * batch.h
 *		The matches that a cursor has taken from one leaf, in the order of its scan.
 *
 * All of a leaf's matches are taken at once, as in the stock scan.  That is what lets the
 * cursor let go of the leaf, and never meet an entry twice after a split.
 */
#ifndef BUFFERS_BTREE_BATCH_H
#define BUFFERS_BTREE_BATCH_H

#include "access/nbtree.h"

#include "page/page.h"

/* What goes with each heap TID.  Those of one posting list have the same "offset". */
typedef struct Match
{
	OffsetNumber offset; /* the entry's place on the leaf */
	uint16 entry;        /* where Batch.entries holds its columns */
	bool is_dead;        /* no transaction can see the row */
} Match;

typedef struct Batch
{
	int count;
	int capacity;
	ItemPointerData *tids;
	Match *matches;
	char *entries; /* BLCKSZ bytes for an index-only scan, else NULL */
	Size entries_used;
	bool skips_dead; /* entries that are marked LP_DEAD are left out */
	MemoryContext memory;
} Batch;

#pragma GCC visibility push(hidden)

extern void batch_add(Batch *batch, Page page, int first, int end,
					  ScanDirection direction);
extern bool batch_mark_dead(const Batch *batch, Buffer leaf);

#pragma GCC visibility pop

#endif
