/*
 * tree.h
 *		Moves from page to page of a B-tree while other backends split and delete them.
 *
 * Each function leaves the caller on one page, which is a pinned copy or a pinned and
 * share-locked buffer.  The two are as good as each other: the tree's protocol lets a
 * reader stall for any time between pages while its snapshot lives, and a validated copy
 * shows what a share lock would have shown at that moment.
 */
#ifndef BUFFERS_BTREE_TREE_H
#define BUFFERS_BTREE_TREE_H

#include "btree/range.h"
#include "page/page.h"

typedef struct Tree
{
	Pages pages;
	bool copies_inner_pages; /* the scan may read copies of these */
	bool copies_leaves;
	Buffer prefetched; /* a guess at the next page, or InvalidBuffer */

	/* For read-ahead.c.  These only steer, and may be out of date. */
	BlockNumber parent; /* of the last leaf that was advised, or descended to */
	BlockNumber last_advised;
	int leaves_advised; /* that the scan has yet to come to */
} Tree;

#pragma GCC visibility push(hidden)

/* tree.c */
extern int tree_descend(Tree *tree, const Range *range, const Cut *cut, PinnedPage *leaf);
extern void tree_prefetch_sibling(Tree *tree, Page leaf, ScanDirection direction);
extern void tree_step_right(Tree *tree, BlockNumber right, PinnedPage *leaf);
extern bool tree_step_left(Tree *tree, BlockNumber origin, BlockNumber left,
						   PinnedPage *leaf);

/* prefetch.c */
extern int tree_prefetch_keys(const Tree *tree, InlineType type, const int64 *keys,
							  int nkeys, ItemPointerData *tids);

/* read_ahead.c */
extern void tree_read_ahead(Tree *tree, BlockNumber leaf, ScanDirection direction);

#pragma GCC visibility pop

/*
 * The kernel reads ahead of consecutive blocks itself, and in larger pieces.  In an index
 * that was built in one go, only an inner page now and then comes between two leaves.
 */
static inline bool
follows_in_file(BlockNumber leaf, BlockNumber next)
{
	return next - leaf <= 2;
}

/* Releases the lock on the page that the caller is on, and keeps the pin. */
static pg_attribute_always_inline void
tree_unlock(const Tree *tree, const PinnedPage *pinned)
{
	if (pinned->buffer != InvalidBuffer)
		_bt_unlockbuf(tree->pages.relation, pinned->buffer);
}

#endif
