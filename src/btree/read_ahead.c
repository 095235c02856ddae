/*
 * read_ahead.c
 *		Advises the kernel of the leaves that a scan is coming to.
 *
 * Leaves that follow each other are scattered over the file, and each names only the
 * next. But their parent lists them in order.  We read it with pages_peek(), which cannot
 * fail, because the stock scan would not read it at all.  So nothing on it can be
 * trusted: each position is kept within the page, and a wrong block number costs one
 * piece of advice.
 */
#include "postgres.h"

#include "btree/tree.h"

static BlockNumber
downlink_at(const PGAlignedBlock *parent, int offset)
{
	ItemIdData item = unlocked_line_pointer(parent->data, (uint32) offset);
	IndexTupleData tuple;

	memcpy(&tuple, parent->data + Min(ItemIdGetOffset(&item), BLCKSZ - sizeof(tuple)),
		   sizeof(tuple));
	return ItemPointerGetBlockNumberNoCheck(&tuple.t_tid);
}

/*
 * Advises the children of tree->parent that come after tree->last_advised, or all of them
 * if that is P_NONE, until "distance" are under way.  If they run out first, makes the
 * parent's sibling the parent.
 */
static void
advise_children(Tree *tree, ScanDirection direction, int distance)
{
	PGAlignedBlock parent;
	BTPageOpaqueData opaque;
	int first;
	int last;

	if (!pages_peek(&tree->pages, tree->parent, &parent))
	{
		tree->parent = P_NONE;
		return;
	}
	memcpy(&opaque, parent.data + BLCKSZ - MAXALIGN(sizeof(opaque)), sizeof(opaque));
	first = P_FIRSTDATAKEY(&opaque);
	last = Min((int) PageGetMaxOffsetNumber(parent.data), MaxIndexTuplesPerPage);

	for (int offset = ScanDirectionIsForward(direction) ? first : last;
		 offset >= first && offset <= last; offset += direction)
	{
		BlockNumber child = downlink_at(&parent, offset);

		if (tree->last_advised != P_NONE)
		{
			if (child == tree->last_advised)
				tree->last_advised = P_NONE;
			continue;
		}
		pages_advise(&tree->pages, child);
		if (++tree->leaves_advised >= distance)
		{
			tree->last_advised = child;
			return;
		}
	}

	/* If we were not among its children, we are likely to be among its sibling's. */
	tree->parent =
		ScanDirectionIsForward(direction) ? opaque.btpo_next : opaque.btpo_prev;
}

/*
 * Call this as a scan is about to step to "leaf", while reads are slow.  Caller holds no
 * buffer lock.
 */
void
tree_read_ahead(Tree *tree, BlockNumber leaf, ScanDirection direction)
{
	int distance = pages_advice_distance(&tree->pages);

	if (tree->leaves_advised > 0)
		tree->leaves_advised--;
	else
		tree->last_advised = leaf;

	/* A disk takes a burst of requests with less overhead than a trickle. */
	if (tree->leaves_advised > distance / 2)
		return;
	for (int parents = 0; parents < 2; parents++)
		if (tree->parent != P_NONE && tree->leaves_advised < distance)
			advise_children(tree, direction, distance);
}
