/*
 * btree.h
 *		A cursor over the entries of a B-tree that lie in a range of keys.
 *
 * It takes the place of the index's own scan for the commonest scan keys, and is faster
 * because it compares inline and reads hot pages from copies.  It goes in one direction,
 * takes no predicate locks, and serves one MVCC snapshot, which outlives it.
 */
#ifndef BUFFERS_BTREE_BTREE_H
#define BUFFERS_BTREE_BTREE_H

#include "access/itup.h"
#include "access/sdir.h"
#include "access/skey.h"

#include "page/page.h"

#define BTREE_PREFETCH_KEYS 16

typedef struct BtreeCursor BtreeCursor;

/* Leaves that are likely to be in the processor's cache already.  It begins as zeros. */
typedef struct RecentLeaves
{
	BlockNumber blocks[512];
} RecentLeaves;

/* The sorted elements of a key's array, and where a scan is among them. */
typedef struct BtreeList
{
	const Datum *elements;
	int count;
	int current;
	int step; /* 1 or -1 */
} BtreeList;

typedef struct BtreeScanOptions
{
	ScanDirection direction;
	bool index_only;    /* btree_entry() will be called */
	PageCounts *counts; /* gets the cursor's visits */
	uint64 *searches;   /* gets its descents, unless NULL */

	/* While reads are slow, this is called before each descent for an array's element. */
	void (*before_element)(void *argument, BtreeList list);
	void *argument;
} BtreeScanOptions;

#pragma GCC visibility push(hidden)

/*
 * Returns a cursor in the current memory context, or NULL if only the index's own scan
 * can serve these keys.  The keys outlive the cursor, which reads their arguments
 * whenever a scan begins.  Caller holds a lock on the index.
 */
extern BtreeCursor *btree_open(Relation index, const ScanKeyData *keys, int nkeys,
							   BtreeScanOptions options);

/*
 * Returns the heap TID of the next entry.  At the end it returns NULL, and the call after
 * that begins a new scan.
 */
extern const ItemPointerData *btree_next(BtreeCursor *cursor);

/* The same for all the entries of the next leaf that has any.  Returns their number. */
extern int btree_next_leaf(BtreeCursor *cursor, const ItemPointerData **tids);

/* Returns how many more TIDs btree_next() has at hand, and where.  Reads no page. */
extern int btree_upcoming(const BtreeCursor *cursor, const ItemPointerData **tids);

/*
 * Prefetches for later scans that begin with these values of the first column, at most
 * BTREE_PREFETCH_KEYS.  A uuid is given as by uuid_prefix_at().  Guesses the first heap
 * TID of some of them, and returns their number.
 */
extern int btree_prefetch_keys(const BtreeCursor *cursor, const int64 *keys, int nkeys,
							   ItemPointerData *tids);

/* Is the first column an ascending integer of four or eight bytes, or a uuid? */
extern bool btree_has_numeric_order(Relation index);

/* Is the index known to have three levels or more, and so hundreds of leaves? */
extern bool btree_is_deep(Relation index);

/*
 * Prefetches what the server will touch to insert such keys into an index of which both
 * hold.  Returns how many leaves were in a buffer, and seemed not to be in the cache.
 */
extern int btree_prefetch_insertions(Relation index, const int64 *keys, int nkeys,
									 RecentLeaves *recent);

/* Returns the columns of the current entry of an index-only scan. */
extern IndexTuple btree_entry(const BtreeCursor *cursor);

/*
 * The same for a later entry of the leaf, or NULL.  "position" is 0 for the next, and is
 * moved on for the one after.
 */
extern IndexTuple btree_later_entry(const BtreeCursor *cursor, int *position);

/* Notes that no transaction can see the current entry's row, to mark it dead later. */
extern void btree_note_dead(BtreeCursor *cursor);

/*
 * Ends a scan early: marks dead entries, and releases all pins.  The next call for an
 * entry begins a new scan.  The index may be closed, if it is still locked.
 */
extern void btree_stop(BtreeCursor *cursor);

#pragma GCC visibility pop

#endif
