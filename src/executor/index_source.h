/*
 * index_source.h
 *		The entries of an Index Scan or an Index Only Scan, one at a time.
 *
 * They come from our B-tree cursor where that can serve, and otherwise from the index's
 * own scan.  Either way the index is on the entry whose row is being fetched, as in the
 * stock scan, so it searches no further and marks the same entries dead.
 */
#ifndef BUFFERS_EXECUTOR_INDEX_SOURCE_H
#define BUFFERS_EXECUTOR_INDEX_SOURCE_H

#include "access/genam.h"
#include "access/relscan.h"
#include "pgstat.h"

#include "btree/btree.h"
#include "executor/node.h"

/* Where the keys of a scan inside a nested loop come from; see join_keys.c. */
typedef struct JoinKeys
{
	const ServedNode *outer; /* NULL until it has been looked for */
	bool are_unknown;
	PeekedColumn column;
	int left; /* searches that have been prefetched for */
} JoinKeys;

typedef struct IndexSource
{
	BtreeCursor *cursor; /* NULL if "scan" gives the entries */
	IndexScanDesc scan;  /* the node's; with a cursor, NULL or unused */
	Relation index;
	ScanDirection order; /* the index's direction when the plan runs forward */
	ScanState *node;
	ServedNode *served;
	bool has_one_list;         /* of the scan's keys, just one has an array */
	struct Ordering *ordering; /* for ordered_scan.c */
	JoinKeys join_keys;
} IndexSource;

#pragma GCC visibility push(hidden)

extern bool index_type_is_served(Oid access_method);
extern void index_source_begin(ServedNode *served);
extern void index_source_end(ServedNode *served);
extern const ItemPointerData *next_of_own_scan(const IndexSource *source);
extern IndexTuple index_source_later_entry(const IndexSource *source, int *position);

/* join_keys.c */
extern void prefetch_join_keys(ServedNode *served);

#pragma GCC visibility pop

static pg_attribute_always_inline ScanDirection
index_source_direction(const IndexSource *source)
{
	return source->order * source->node->ps.state->es_direction;
}

/* Moves to the next entry, and returns its heap TID, or NULL at the end. */
static pg_attribute_always_inline const ItemPointerData *
index_source_next(const IndexSource *source)
{
	const ItemPointerData *tid;

	CHECK_FOR_INTERRUPTS();
	if (source->cursor == NULL)
		return next_of_own_scan(source);
	tid = btree_next(source->cursor);
	if (likely(tid != NULL))
		pgstat_count_index_tuples(source->index, 1);
	return tid;
}

static pg_attribute_always_inline bool
index_source_needs_recheck(const IndexSource *source)
{
	return source->cursor == NULL && source->scan->xs_recheck;
}

/* Fetches the current entry's row, and tells the index if it is dead. */
static pg_attribute_always_inline RowResult
index_source_fetch(ServedNode *served, const ItemPointerData *tid)
{
	const IndexSource *source = served->index;
	RowResult row = stream_fetch(served->stream, tid, index_source_needs_recheck(source));

	if (likely(row_is_visible(row)))
		pgstat_count_heap_fetch(source->index);
	else if (row == ROW_DEAD && source->cursor != NULL)
		btree_note_dead(source->cursor);
	else if (row == ROW_DEAD)
		source->scan->kill_prior_tuple = !source->scan->xactStartedInRecovery;
	return row;
}

#endif
