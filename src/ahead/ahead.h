/*
 * ahead.h
 *		Reads ahead for B-tree searches whose keys are known before their turn.
 *
 * A Feed has the rows that are to come.  A Lookahead takes keys from one, descends for
 * them, and advises the kernel of their leaves and rows.  A supplier joins the two, and
 * tells the Lookahead of each search that really begins.
 *
 * All of it is only advice.  It looks at private images of pages, so it holds no pin or
 * lock on one, and calls no function that could fail or that a user wrote.  Suppliers act
 * only while reads_are_slow(), and with no buffer lock held.
 */
#ifndef BUFFERS_AHEAD_AHEAD_H
#define BUFFERS_AHEAD_AHEAD_H

#include "nodes/execnodes.h"

#include "page/page.h"

typedef struct Feed Feed;

struct Feed
{
	/* Goes back to the row in use.  NULL if the feed cannot tell which that is. */
	void (*restart)(Feed *feed);

	/* Moves to the next row.  False if none is at hand, which may change. */
	bool (*advance)(Feed *feed);

	/* Gives a column of the row just moved to.  False if that is not known. */
	bool (*column)(Feed *feed, AttrNumber number, NullableDatum *value);

	bool has_doubts; /* some of its rows may be dropped before they are used */
	bool is_seeking; /* for the row in use, so it may pass over pages in no buffer */
};

/* The leading columns of an index by which its searches go. */
typedef struct KeyShape
{
	int ncolumns;
	int nequal;     /* any column after these only says where a range begins */
	bool from_end;  /* a search goes to the last of the entries that equal its key */
	bool has_nulls; /* a key with a NULL is searched for, too */
	Oid types[INDEX_MAX_KEYS];
	AttrNumber columns[INDEX_MAX_KEYS]; /* of the feed */
} KeyShape;

typedef struct LookaheadOptions
{
	Feed *feed;   /* may be NULL; a column that it lacks is taken from the present key */
	bool is_sure; /* each of the feed's rows will be searched for, unless all stops */
	bool is_routed;     /* a partition sees only its own keys; the feed has its columns */
	bool wants_one_row; /* a search is likely to end at its first row */
	int64 limit;        /* all is likely to stop after so many searches, unless 0 */
} LookaheadOptions;

typedef struct Lookahead Lookahead;

/* A copy of a page that may be torn or damaged, and a tuple that lies within it. */
typedef struct PageImage
{
	PGAlignedBlock page;
	BlockNumber block; /* InvalidBlockNumber if it has no page */
	const char *data;
	const char *end;
	const bits8 *nulls; /* NULL if the tuple has none */
	int ncolumns;
} PageImage;

/* The feed of one row, which a slot has. */
typedef struct SlotFeed
{
	Feed feed;
	TupleTableSlot *slot;
} SlotFeed;

/* Returns the feed of the rows that a node's scan slot will have, or NULL. */
typedef Feed *(*ScanFeedOpener)(PlanState *node);

#pragma GCC visibility push(hidden)

/* lookahead.c */
extern Lookahead *lookahead_open(Relation index, Relation table, const KeyShape *shape,
								 LookaheadOptions options);
extern void lookahead_reopen(Lookahead *lookahead, Relation index, Relation table);
extern bool lookahead_step(Lookahead *lookahead, const NullableDatum *key,
						   bool fetches_rows);
extern void lookahead_run(Lookahead *lookahead, const NullableDatum *present);
extern bool lookahead_finds_cached(Lookahead *lookahead, const NullableDatum *key);
extern void lookahead_find_more_rows(Lookahead *lookahead);
extern int lookahead_rows(const Lookahead *lookahead, ItemPointerData *tids, int room);

/* image.c */
extern bool image_load(PageImage *image, Pages *pages, BlockNumber block);
extern int image_last_item(const PageImage *image);
extern const HeapTupleHeaderData *image_go_to_row(PageImage *image, int offset,
												  bool follows_redirect);
extern bool image_column(const PageImage *image, TupleDesc columns, AttrNumber number,
						 NullableDatum *value);

/* conditions.c */
extern bool conditions_may_hold(const List *conditions, Feed *row, const EState *estate);

/* plan_feed.c */
extern ScanFeedOpener open_scan_feed;
extern PlanState *trace_column(PlanState *node, const Expr *expression,
							   AttrNumber *column, bool *has_doubts);
extern Feed *plan_feed_open(PlanState *node, Expr **columns, int ncolumns,
							const KeyShape *shape);
extern Feed *scan_columns_feed_open(ScanState *scan, const KeyShape *shape);

/* node_feeds.c */
extern SlotFeed slot_feed(TupleTableSlot *slot);

/* relations.c */
extern Relation open_if_free(Oid relation);
extern void close_and_unlock(Relation relation);

/* writes.c */
extern void writes_watch(ModifyTableState *node);

/* inserts.c */
extern void inserts_init(const bool *is_on);

/* foreign_keys.c */
extern void foreign_key_check_begins(Relation index, Relation table,
									 const KeyShape *shape, const NullableDatum *key);

#pragma GCC visibility pop

#endif
