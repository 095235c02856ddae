/*
 * walk.c
 *		Gets to the root, and from a leaf to its siblings, while the tree changes.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "btree/visit.h"

/* A left sibling that has split more often than this is quicker found from its right. */
#define MAX_HOPS 4

/* Pins, share-locks and checks the server's page, for visit_page(). */
Buffer
btree_lock_page(BtreeCursor *cursor, BlockNumber block, CopyProbe probe)
{
	Buffer buffer = pages_pin_buffer(&cursor->pages, block, NULL);

	__builtin_prefetch(BufferGetPage(buffer) + BLCKSZ - sizeof(BTPageOpaqueData));
	_bt_lockbuf(cursor->pages.relation, buffer, BT_READ);
	_bt_checkpage(cursor->pages.relation, buffer);
	if (likely(!P_IGNORE(BTPageGetOpaque(BufferGetPage(buffer)))))
		pages_offer(&cursor->pages, buffer, block, true, probe);
	else
		pages_pass_over();
	return buffer;
}

/* A remembered root will do while it is alive and alone on its level. */
static bool
is_still_root(const BtreeCursor *cursor, const Visit *visit)
{
	BTPageOpaque opaque = BTPageGetOpaque(visit->page);

	return (visit->flags & COPY_RIGHTMOST) && P_LEFTMOST(opaque) &&
		   opaque->btpo_level == cursor->root_level;
}

/*
 * See visit_root().  A copy of the root stays pinned for the next descent while the
 * backend has slots to spare.
 */
bool
btree_visit_root_afresh(BtreeCursor *cursor, Visit *visit)
{
	Buffer buffer;

	pool_unpin_if_held(&cursor->root_pin);
	if (cursor->root != P_NONE)
	{
		visit_page(cursor, visit, cursor->root);
		if (is_still_root(cursor, visit))
		{
			visit->kept = is_copy(visit) && pool_has_slots_to_spare();
			if (visit->kept)
				cursor->root_pin = visit->pin;
			return true;
		}
		leave_page(visit);
	}

	cursor->root = P_NONE;
	buffer = compat_btree_root(cursor->pages.relation);
	if (!BufferIsValid(buffer))
		return false;
	cursor->root = BufferGetBlockNumber(buffer);
	cursor->root_level = BTPageGetOpaque(BufferGetPage(buffer))->btpo_level;
	pages_count_read(&cursor->pages, buffer);
	pages_pass_over();
	visit_buffer(visit, buffer, cursor->root);
	return true;
}

/* The right sibling of a page that must have one, as a half-dead or deleted page does. */
BlockNumber
btree_right_of(const BtreeCursor *cursor, const Visit *visit)
{
	BTPageOpaque opaque = BTPageGetOpaque(visit->page);

	if (P_RIGHTMOST(opaque))
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("fell off the end of index \"%s\"",
					   RelationGetRelationName(cursor->pages.relation)));
	return opaque->btpo_next;
}

static void
go_to(BtreeCursor *cursor, Visit *visit, BlockNumber block)
{
	leave_page(visit);
	CHECK_FOR_INTERRUPTS();
	visit_page(cursor, visit, block);
}

/* Visits the page at or just right of "block" whose right link leads to "origin". */
static bool
find_page_before(BtreeCursor *cursor, Visit *visit, BlockNumber block, BlockNumber origin)
{
	visit_page(cursor, visit, block);
	for (int hops = 0;; hops++)
	{
		BTPageOpaque opaque = BTPageGetOpaque(visit->page);

		if (!P_ISDELETED(opaque) && opaque->btpo_next == origin)
			return true;
		if (P_RIGHTMOST(opaque) || hops == MAX_HOPS)
			break;
		go_to(cursor, visit, opaque->btpo_next);
	}
	leave_page(visit);
	return false;
}

/*
 * Visits the page, live or half-dead, that is now left of "origin", where "left" once
 * was.  False if there is none.  A deleted origin has passed its keys to the right, so
 * the first page there that is not deleted takes its place.  Each round but the first
 * follows a split or a deletion.
 */
static bool
visit_left_of(BtreeCursor *cursor, Visit *visit, BlockNumber origin, BlockNumber left)
{
	while (left != P_NONE)
	{
		BlockNumber tried = left;

		STOP_POINT("leaf-step-left");
		CHECK_FOR_INTERRUPTS();
		if (find_page_before(cursor, visit, left, origin))
			return true;

		visit_page(cursor, visit, origin);
		while (P_ISDELETED(BTPageGetOpaque(visit->page)))
			go_to(cursor, visit, btree_right_of(cursor, visit));
		left = BTPageGetOpaque(visit->page)->btpo_prev;
		if (visit->block == origin && left == tried)
			ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
					errmsg("could not find left sibling of block %u in index \"%s\"",
						   origin, RelationGetRelationName(cursor->pages.relation)));
		origin = visit->block;
		leave_page(visit);
	}
	return false;
}

/*
 * Visits the next live leaf on the cursor's course.  False if there is none.  To the
 * right that is the sibling as of our reading: what a later split put in between, we
 * have already taken.
 */
bool
btree_visit_sibling(BtreeCursor *cursor, Visit *visit)
{
	const Course *course = &cursor->course;
	BlockNumber origin = course->leaf;
	BlockNumber left = course->left;

	if (course->toward == SIDE_HIGH)
	{
		if (course->right == P_NONE)
			return false;
		STOP_POINT("leaf-step-right");
		visit_page(cursor, visit, course->right);
		while (!(visit->flags & COPY_LIVE_LEAF))
			go_to(cursor, visit, btree_right_of(cursor, visit));
		return true;
	}

	while (visit_left_of(cursor, visit, origin, left))
	{
		if (visit->flags & COPY_LIVE_LEAF)
			return true;
		origin = visit->block;
		left = BTPageGetOpaque(visit->page)->btpo_prev;
		leave_page(visit);
	}
	return false;
}
