/*
 * btree.h
 *		A cursor over the entries of a B-tree that match some scan keys.
 *
 * It reads a leaf's matches all at once, and holds nothing of the server's between calls.
 * It serves one MVCC snapshot, which must live as long as it does.
 */
#ifndef BUFFERS_BTREE_BTREE_H
#define BUFFERS_BTREE_BTREE_H

#include "btree/range.h"

/* What goes with each heap TID of a batch. */
typedef struct Match
{
	OffsetNumber offset; /* the entry's place on its leaf */
	uint16 tuple_at;     /* where Batch.tuples holds its key */
	uint16 searches;     /* that the server would have begun since the match before */
	uint8 leaf;          /* in Batch.leaves */
	bool dead;           /* no transaction can see the row */
} Match;

#define BATCH_LEAVES 16
#define BATCH_TUPLE_BYTES (BLCKSZ + BLCKSZ / 4)

/* The matches of one leaf or of a few, in the order of the scan that read them. */
typedef struct Batch
{
	int count;
	int capacity;
	ItemPointerData *tids;
	Match *matches;
	char *tuples; /* with CURSOR_TUPLES */
	Size tuples_used;
	int64 searches; /* the sum of its matches' */
	bool has_dead;
	uint8 dead_leaf; /* the leaf of those dead matches */
	int nleaves;
	PageWitness leaves[BATCH_LEAVES];
} Batch;

typedef enum Move
{
	MOVE_START,   /* the cursor is nowhere, and begins the scan */
	MOVE_SIBLING, /* to the next leaf */
	MOVE_DESCEND, /* from the root, to the current range */
	MOVE_STEP,    /* likewise, to the next range of the series */
	MOVE_END,
} Move;

/* How the scan goes on from the leaf that was read last. */
typedef struct Course
{
	Side toward;
	Move move;
	BlockNumber leaf;
	BlockNumber left; /* its siblings as of that reading */
	BlockNumber right;
	bool first_leaf; /* since the last descent */
	bool hopeful;    /* the range may lie far past the sibling */
	int64 counted;   /* the series_position() that the searches have reached */
} Course;

/* Options. */
#define CURSOR_TUPLES 0x01     /* keep the entries' columns */
#define CURSOR_REVERSIBLE 0x02 /* it may turn round, or be marked and restored */

/* The most keys that btree_foresee() takes. */
#define FORESEEN_KEYS 16

typedef struct BtreeCursor
{
	Batch *batch;
	int at; /* the current match */
	Course course;
	int64 searches; /* that no match carries yet */
	int wanted;     /* matches that the caller may well ask for */

	Pages pages;
	Range range;
	uint8 options;
	bool stepwise; /* each range of the series gets its own descent */
	bool trust_dead_marks;

	BlockNumber root; /* P_NONE if unknown */
	uint32 root_level;
	PoolPin root_pin;   /* no frame if we keep none */
	uint8 root_trust;   /* descents until we validate that copy again */
	bool leaf_was_copy; /* in the last descent */

	int foreseen; /* the first column's first element that has not been */

	/* The mark.  Its batch is set aside only when the cursor leaves that. */
	int marked_at; /* negative if there is none */
	bool mark_is_aside;
	Course marked_course;
	Batch *aside;

	Batch first_batch;
} BtreeCursor;

typedef enum CursorStep
{
	STEP_END,
	STEP_SAME_BATCH,
	STEP_NEW_BATCH,
} CursorStep;

#pragma GCC visibility push(hidden)

/* cursor.c */
extern const char *btree_refusal(Relation index, const ScanKeyData *keys, int nkeys);
extern void btree_open(BtreeCursor *cursor, Relation index, const ScanKeyData *keys,
					   int nkeys, uint8 options);
extern void btree_close(BtreeCursor *cursor);
extern bool btree_next_batch(BtreeCursor *cursor, Side toward);
extern void btree_mark(BtreeCursor *cursor);
extern bool btree_restore(BtreeCursor *cursor);

/* foresee.c */
extern bool btree_can_foresee(const BtreeCursor *cursor);
extern int btree_foresee(const BtreeCursor *cursor, const int64 *keys, int nkeys,
						 ItemPointerData *tids);

/* kill.c */
extern void btree_kill(BtreeCursor *cursor);

#pragma GCC visibility pop

/* Marks the dead entries that the caller has noted.  Caller holds no buffer lock. */
static pg_attribute_always_inline void
btree_leave_batch(BtreeCursor *cursor)
{
	if (unlikely(cursor->batch->has_dead))
		btree_kill(cursor);
}

/* The next step begins a scan, with the scan keys' arguments of that moment. */
static pg_attribute_always_inline void
btree_restart(BtreeCursor *cursor)
{
	btree_leave_batch(cursor);
	cursor->batch->count = 0;
	cursor->course.move = MOVE_START;
	cursor->searches = 0;
	cursor->marked_at = -1;
}

/* Moves to the next match toward one end.  After STEP_END, the next step starts anew. */
static pg_attribute_always_inline CursorStep
btree_step(BtreeCursor *cursor, Side toward)
{
	int at = cursor->at + toward * cursor->course.toward;

	if ((uint32) at < (uint32) cursor->batch->count)
	{
		cursor->at = at;
		if (unlikely(cursor->batch->has_dead) &&
			cursor->batch->matches[at].leaf != cursor->batch->dead_leaf)
			btree_kill(cursor);
		return STEP_SAME_BATCH;
	}
	return btree_next_batch(cursor, toward) ? STEP_NEW_BATCH : STEP_END;
}

/* The current match's row is dead to every transaction. */
static inline void
btree_note_dead(BtreeCursor *cursor)
{
	cursor->batch->matches[cursor->at].dead = true;
	cursor->batch->dead_leaf = cursor->batch->matches[cursor->at].leaf;
	cursor->batch->has_dead = cursor->trust_dead_marks;
}

/* With CURSOR_TUPLES: the current entry, without its posting list. */
static inline IndexTuple
btree_tuple(const BtreeCursor *cursor)
{
	void *tuple = cursor->batch->tuples + cursor->batch->matches[cursor->at].tuple_at;

	return tuple;
}

/* Is a match's leaf still as it was read, so that VACUUM has removed nothing from it? */
static inline bool
btree_leaf_is_unchanged(const BtreeCursor *cursor, const Match *match)
{
	return page_is_unchanged(cursor->pages.tag, cursor->batch->leaves[match->leaf],
							 false);
}

#endif
