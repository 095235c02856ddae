/*
 * internal.h
 *		What the files of src/ahead share with each other only.
 */
#ifndef BUFFERS_AHEAD_INTERNAL_H
#define BUFFERS_AHEAD_INTERNAL_H

#include "access/itup.h"

#include "ahead/ahead.h"

/* Searches the pages of one B-tree, in their images. */
typedef struct Searcher
{
	Pages pages;
	KeyShape shape;
	FmgrInfo *comparisons; /* of an entry's column with a key's */
	PageImage image;
} Searcher;

#pragma GCC visibility push(hidden)

/* search.c */
extern bool searcher_init(Searcher *searcher, Relation index, const KeyShape *shape);
extern BlockNumber search_root(Searcher *searcher);
extern BlockNumber search_child(Searcher *searcher, BlockNumber block,
								const NullableDatum *key, bool *is_leaf);
extern int search_rows(Searcher *searcher, BlockNumber leaf, const NullableDatum *key,
					   ItemPointerData *tids, int room);

/* image.c */
extern const IndexTupleData *image_go_to_entry(PageImage *image, int offset,
											   int ncolumns);

/* conditions.c */
extern bool function_is_harmless(Oid function);
extern bool value_is_plain(NullableDatum value, int16 length);
extern bool value_at_hand(const Expr *expression, Feed *row, const EState *estate,
						  NullableDatum *value);

/* node_feeds.c */
extern Feed *node_feed_open(PlanState *node, List **kept);

/* relations.c */
extern List *partition_bounds(Relation table);
extern bool index_is_plain_btree(Relation index);
extern KeyShape shape_of_entries(Relation index);
extern bool key_of_row(Feed *row, const KeyShape *shape, NullableDatum *key);

/* inserts.c */
extern bool row_is_advised; /* each leaf of the row that is being written has been */
extern void inserts_watch(Relation index);

/* copy_prefetch.c */
extern void prefetch_for_copy(IndexInfo *info, Relation index, Relation table,
							  const ItemPointerData *tid, NullableDatum key);

/* foreign_keys.c */
extern bool has_foreign_key_triggers(Relation table, CmdType command);
extern void written_rows_make_room(void);
extern void written_rows_add(Oid table, ItemPointerData row, CmdType command);
extern void written_rows_add_from(Oid table, BlockNumber first);

#pragma GCC visibility pop

#endif
