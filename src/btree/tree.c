/*
 * tree.c
 *		Descends to a leaf, and steps from a leaf to its siblings.
 *
 * These follow the rules of the server's nbtree/README.  A split moves keys only to the
 * right, and so does the deletion of a page.  A deleted page keeps its right link, and is
 * not reused while a snapshot that could have seen a link to it lives.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "btree/tree.h"
#include "compat/scan.h"

/* A left sibling that has split more often than this is quicker found from its right. */
#define MAX_HOPS 4

/*
 * Goes to a page.  Only a sound, live page has a copy, so the server checks all others.
 */
static pg_attribute_always_inline BTPageOpaque
enter(Tree *tree, BlockNumber block, bool is_leaf, PinnedPage *pinned)
{
	Buffer guess = tree->prefetched;

	CHECK_FOR_INTERRUPTS();
	tree->prefetched = InvalidBuffer;
	if (guess != InvalidBuffer)
		pages_pin_prefetched(&tree->pages, block, guess, pinned);
	else if (is_leaf && pages_seem_absent(&tree->pages))
		pages_read(&tree->pages, block, pinned);
	else
		pages_pin(&tree->pages, block,
				  is_leaf ? tree->copies_leaves : tree->copies_inner_pages, pinned);
	if (pinned->buffer != InvalidBuffer)
	{
		_bt_lockbuf(tree->pages.relation, pinned->buffer, BT_READ);
		_bt_checkpage(tree->pages.relation, pinned->buffer);
	}
	return BTPageGetOpaque(pinned->page);
}

static pg_attribute_always_inline void
leave(const Tree *tree, PinnedPage *pinned)
{
	tree_unlock(tree, pinned);
	pages_unpin(pinned);
}

/* Goes on to the right sibling of a page that must have one. */
static BTPageOpaque
move_right(Tree *tree, bool is_leaf, PinnedPage *pinned)
{
	BlockNumber right = BTPageGetOpaque(pinned->page)->btpo_next;

	if (right == P_NONE)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("fell off the end of index \"%s\"",
					   RelationGetRelationName(tree->pages.relation)));
	leave(tree, pinned);
	return enter(tree, right, is_leaf, pinned);
}

/*
 * Goes to the root.  False if the index is empty.  The one that the relation cache
 * remembers will do while it is alive and alone on its level; otherwise the server reads
 * the metapage, and remembers the new one.
 */
static pg_attribute_always_inline bool
enter_root(Tree *tree, PinnedPage *pinned)
{
	const BTMetaPageData *meta = tree->pages.relation->rd_amcache;
	int64 reads_before;
	Buffer root;

	if (likely(meta != NULL))
	{
		uint32 level = meta->btm_fastlevel;
		BTPageOpaque opaque = enter(tree, meta->btm_fastroot, level == 0, pinned);

		if (likely(!P_IGNORE(opaque) && opaque->btpo_level == level &&
				   P_LEFTMOST(opaque) && P_RIGHTMOST(opaque)))
			return true;
		leave(tree, pinned);
	}

	reads_before = server_reads();
	root = compat_btree_root(tree->pages.relation);
	pages_note_reads(&tree->pages, reads_before);
	if (BufferIsValid(root))
		pages_adopt(&tree->pages, root, pinned);
	return BufferIsValid(root);
}

/*
 * Goes to the live leaf on which a cut lies, and returns the offset of its first item
 * that follows the cut; see search_page().  If the index is empty, it returns
 * InvalidOffsetNumber and is on no page.
 */
int
tree_descend(Tree *tree, const Range *range, const Cut *cut, PinnedPage *leaf)
{
	KeySpan span = {0};

	tree->parent = P_NONE;
	tree->leaves_advised = 0;
	tree->prefetched = InvalidBuffer;
	if (!enter_root(tree, leaf))
		return InvalidOffsetNumber;
	for (;;)
	{
		Page page = leaf->page;
		BTPageOpaque opaque = BTPageGetOpaque(page);
		bool child_is_leaf = opaque->btpo_level == 1;
		BlockNumber child;
		int offset;

		if (unlikely(P_IGNORE(opaque)))
		{
			move_right(tree, P_ISLEAF(opaque), leaf);
			continue;
		}

		/* Only a cut that follows all items can have been moved away by a split. */
		offset = search_page(range, cut, page, &span);
		if (unlikely(offset > (int) PageGetMaxOffsetNumber(page)) &&
			page_precedes(range, cut, page))
		{
			move_right(tree, P_ISLEAF(opaque), leaf);
			continue;
		}
		if (P_ISLEAF(opaque))
			return offset;

		child = BTreeTupleGetDownLink(tuple_at(page, offset - 1));
		tree->parent = leaf->block;
		leave(tree, leaf);
		STOP_POINT("descent-child-chosen");
		enter(tree, child, child_is_leaf, leaf);
	}
}

/*
 * Prefetches the sibling that the caller is likely to step to from "leaf".  That step
 * then reads the original, since a copy would only be colder.
 */
void
tree_prefetch_sibling(Tree *tree, Page leaf, ScanDirection direction)
{
	BTPageOpaque opaque = BTPageGetOpaque(leaf);
	BlockNumber sibling =
		ScanDirectionIsForward(direction) ? opaque->btpo_next : opaque->btpo_prev;

	if (sibling == P_NONE || !PART_IS_ON(PART_PREFETCH))
		return;
	tree->prefetched = pages_guess(&tree->pages, sibling);
	if (tree->prefetched == InvalidBuffer)
		return;
	__builtin_prefetch(guessed_page(tree->prefetched) + BLCKSZ - 1);
	prefetch_line_pointers_like(guessed_page(tree->prefetched), leaf);
}

/*
 * Goes to the first live leaf at or after "right".  That is the right link as of when the
 * caller read its leaf: what a later split put in between, it has already taken.
 */
void
tree_step_right(Tree *tree, BlockNumber right, PinnedPage *leaf)
{
	BTPageOpaque opaque;

	STOP_POINT("leaf-step-right");
	opaque = enter(tree, right, true, leaf);
	while (P_IGNORE(opaque))
		opaque = move_right(tree, true, leaf);
}

/* Goes to the page at or just right of "left" that links to "origin", if there is one. */
static bool
find_left_sibling(Tree *tree, BlockNumber origin, BlockNumber left, PinnedPage *leaf)
{
	BTPageOpaque opaque = enter(tree, left, true, leaf);

	for (int hops = 0; P_ISDELETED(opaque) || opaque->btpo_next != origin; hops++)
	{
		if (P_RIGHTMOST(opaque) || hops == MAX_HOPS)
		{
			leave(tree, leaf);
			return false;
		}
		opaque = move_right(tree, true, leaf);
	}
	return true;
}

/*
 * Goes to the nearest live leaf left of "origin", whose left link was "left" when the
 * caller read it.  False if there is none.  Each round but the first follows a split or a
 * deletion.
 */
bool
tree_step_left(Tree *tree, BlockNumber origin, BlockNumber left, PinnedPage *leaf)
{
	while (left != P_NONE)
	{
		BTPageOpaque opaque;

		STOP_POINT("leaf-step-left");
		if (find_left_sibling(tree, origin, left, leaf))
		{
			opaque = BTPageGetOpaque(leaf->page);
			if (!P_IGNORE(opaque))
				return true;
		}
		else
		{
			/* A deleted origin has passed its keys to the right: go on from there. */
			opaque = enter(tree, origin, true, leaf);
			while (P_ISDELETED(opaque))
				opaque = move_right(tree, true, leaf);
			if (leaf->block == origin && opaque->btpo_prev == left)
				ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
						errmsg("could not find left sibling of block %u in index \"%s\"",
							   origin, RelationGetRelationName(tree->pages.relation)));
		}
		origin = leaf->block;
		left = opaque->btpo_prev;
		leave(tree, leaf);
	}
	return false;
}
