/*
 * btree.h
 *		Finds a key's entries in a B-tree, one leaf at a time.
 */
#ifndef BUFFERS_LOOKUP_BTREE_H
#define BUFFERS_LOOKUP_BTREE_H

#include "btree/key.h"
#include "page/page.h"

/* One heap TID of a matching entry. */
typedef struct Match
{
	ItemPointerData tid;
	OffsetNumber offset; /* the entry's place on its leaf */
	uint16 tuple_at;     /* where BtreeCursor.tuples holds its key */
	bool dead;           /* no transaction can see the row */
} Match;

#define CURSOR_INLINE_MATCHES 4

/* Holds nothing of the server's between calls.  It serves one snapshot. */
typedef struct BtreeCursor
{
	Pages pages;
	SearchKey key;
	BlockNumber root; /* P_NONE if unknown */
	uint32 root_level;
	PoolPin root_pin; /* no frame if we keep none */
	bool trust_dead_marks;

	/* What we took from the current leaf. */
	int nmatches;
	int capacity;
	Match *matches;
	BlockNumber next_leaf; /* P_NONE if no match lies further right */
	PageWitness leaf;
	char *tuples; /* NULL unless the scan is index-only */

	Match inline_matches[CURSOR_INLINE_MATCHES];
} BtreeCursor;

typedef enum BtreeSearch
{
	SEARCH_DONE,      /* the cursor is on the first leaf that can match */
	SEARCH_NULL_KEY,  /* the cursor is at its end */
	SEARCH_POOL_FULL, /* the cursor is at its end, and the server should search */
} BtreeSearch;

#pragma GCC visibility push(hidden)

/* btree.c */
extern void btree_open(BtreeCursor *cursor, Relation index, const ScanKeyData *keys,
					   int nkeys, bool want_tuples);
extern void btree_release(BtreeCursor *cursor);
extern BtreeSearch btree_search(BtreeCursor *cursor);
extern void btree_step_right(BtreeCursor *cursor);

/* kill.c */
extern void btree_kill(BtreeCursor *cursor, int first, int end);

#pragma GCC visibility pop

#endif
