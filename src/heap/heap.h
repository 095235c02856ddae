/*
 * heap.h
 *		The visitor, which turns row IDs and block numbers into a scan's rows.
 *
 * It is on at most one page of the table at a time.  It pins that page by the cheapest
 * way, prunes it, decides what the snapshot sees, takes predicate locks, tests the scan's
 * leading conditions, keeps the table's statistics, and points the scan's slot at each
 * row. What it is told of pages to come only makes it faster.
 */
#ifndef BUFFERS_HEAP_HEAP_H
#define BUFFERS_HEAP_HEAP_H

#include "access/sdir.h"
#include "nodes/execnodes.h"
#include "storage/predicate.h"

#include "page/page.h"

typedef struct Visitor Visitor;

/* A row that an index leads to, or a whole page. */
typedef struct RowId
{
	BlockNumber block;
	OffsetNumber offset; /* InvalidOffsetNumber for a whole page */
	bool recheck;        /* the index condition must be tested on the row */

	/* What prefetching has learnt of the page.  A source leaves these zero. */
	bool is_absent; /* it is not in shared_buffers */
	Buffer guess;   /* from pages_guess() */
} RowId;

typedef enum RowResult
{
	ROW_FOUND,     /* the slot has a row, which has yet to pass the node's filter */
	ROW_QUALIFIED, /* the slot has a row that has passed it */
	ROW_REJECTED,  /* there is a visible row, but it fails the filter */
	ROW_NONE,
	ROW_DEAD, /* there is none, for any transaction */
} RowResult;

static inline bool
row_is_in_slot(RowResult row)
{
	return row == ROW_FOUND || row == ROW_QUALIFIED;
}

static inline bool
row_is_visible(RowResult row)
{
	return row_is_in_slot(row) || row == ROW_REJECTED;
}

/* Each kind has the rules of the server's scan of that name. */
typedef enum ScanKind
{
	SCAN_INDEX,
	SCAN_BITMAP,
	SCAN_SEQUENTIAL,
} ScanKind;

typedef struct VisitorOptions
{
	ScanKind kind;
	ScanState *node;      /* has the table, an MVCC snapshot and the filter */
	TupleTableSlot *slot; /* one for buffer heap tuples */
	PageCounts *counts;

	/*
	 * Nothing copies the slot to another of its kind, which would share its tuple and its
	 * pin.  Then the slot needs no pin of its own, and can point into a copy of a page.
	 */
	bool slot_is_only_read;
} VisitorOptions;

/* Where an integer of four or eight bytes, or a uuid, lies in a row, after its header. */
typedef struct PeekedColumn
{
	int offset;
	int length;
} PeekedColumn;

#pragma GCC visibility push(hidden)

/* Returns a visitor in the current memory context, which must be the query's. */
extern Visitor *visitor_open(VisitorOptions options);

/* The visitor's access to the table, for prefetching. */
extern Pages *visitor_pages(Visitor *visitor);

/* How many bytes of a row the query has been reading; 0 if it looks at none. */
extern uint32 visitor_reach(const Visitor *visitor);

/*
 * Notes that the node's filter has rejected a row.  After a few, the visitor tests what
 * it can of that filter itself, for as long as that saves time.
 */
extern void visitor_note_rejection(Visitor *visitor);

/*
 * Fetches the visible version of the first of "count" rows, for an index scan.  The
 * caller is likely to ask for the others next, in their order.
 */
extern RowResult visitor_fetch(Visitor *visitor, const RowId *rows, int count);

/*
 * Goes to the page of "count" rows, for a bitmap or sequential scan.  "buffer" is that
 * page if the caller has pinned it for the visitor, else InvalidBuffer.  "following" is
 * where the scan's next whole page is likely to be, or NULL.
 */
extern void visitor_enter(Visitor *visitor, const RowId *rows, int count, Buffer buffer,
						  const char *following);

/* These return that page's first and next row that is not rejected, or ROW_NONE. */
extern RowResult visitor_first(Visitor *visitor, ScanDirection direction);
extern RowResult visitor_next(Visitor *visitor, ScanDirection direction);

/*
 * Gives up to "wanted" of the rows that are left on that page, and returns their number.
 */
extern int visitor_upcoming(const Visitor *visitor, RowId *rows, int wanted);

/* Empties the slot, and releases the page.  The table may be closed. */
extern void visitor_leave(Visitor *visitor);

/* The same at the end of a scan, after which the filter's parameters may change. */
extern void visitor_stop(Visitor *visitor);

/* peek.c */
extern bool column_is_peekable(Relation table, AttrNumber number, PeekedColumn *peeked);
extern int peek_at_column(const Pages *table, const RowId *rows, int count,
						  PeekedColumn column, int64 *values);

#pragma GCC visibility pop

/* Is the transaction SERIALIZABLE, and its snapshot not yet known to be safe? */
static inline bool
transaction_locks_predicates(void)
{
	return ShareSerializableXact() != NULL;
}

#endif
