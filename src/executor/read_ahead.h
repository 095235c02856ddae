/*
 * read_ahead.h
 *		What served scans supply to the read-ahead for known keys.
 */
#ifndef BUFFERS_EXECUTOR_READ_AHEAD_H
#define BUFFERS_EXECUTOR_READ_AHEAD_H

#include "ahead/ahead.h"
#include "btree/btree.h"
#include "executor/node.h"

/* The searches of a scan in one index. */
typedef struct IndexSearches
{
	Relation index;
	const ScanKeyData *keys;
	int nkeys;
	const List *conditions; /* the plan's, one for each key */
	bool is_backward;
	bool fetches_rows;
} IndexSearches;

#pragma GCC visibility push(hidden)

/* scan_keys.c.  Call the first two only while reads are slow. */
extern void read_ahead_of_search(ServedNode *served, const IndexSearches *searches);
extern void read_ahead_in_list(ServedNode *served, const IndexSearches *searches,
							   BtreeList list);
extern void read_ahead_whole_list(ServedNode *served, const IndexSearches *searches);
extern int64 limit_above(const ServedNode *served);
extern Lookahead *lookahead_of(const ServedNode *served);

/* scan_feed.c */
extern Feed *scan_feed_open(PlanState *node);

#pragma GCC visibility pop

#endif
