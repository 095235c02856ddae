/*
 * scout.c
 *		Overlaps the descents for a list of integers.
 *
 * The upper levels are in the processor's cache, and the leaves are not.  So the scout
 * goes as far as their parents for the next few elements, and prefetches the leaves
 * together.  It keeps their block numbers, as any reader of the tree may for a while.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "btree/visit.h"

/* The leaf on which the range begins, or P_NONE if the root is the only page. */
static pg_attribute_always_inline BlockNumber
find_leaf(BtreeCursor *cursor, Shape shape, float4 *share, int64 *leaf_ends)
{
	Visit visit;

	if (!visit_root(cursor, &visit))
		return P_NONE;
	while (visit.flags & COPY_LIVE_INNER)
	{
		IndexTuple next;
		BlockNumber block =
			read_inner(&cursor->range, shape, SIDE_LOW, &visit, share, &next);
		bool found = (visit.flags & COPY_ABOVE_LEAVES) &&
					 block != BTPageGetOpaque(visit.page)->btpo_next;

		if (found && next != NULL && !IndexTupleHasNulls(next))
			*leaf_ends = first_integer(next, shape);
		leave_page(&visit);
		if (found)
			return block;
		CHECK_FOR_INTERRUPTS();
		visit = visit_page(cursor, block);
	}
	leave_page(&visit);
	return P_NONE;
}

/* Finds the leaves of the list's next elements.  Changes the range's "low". */
static pg_attribute_always_inline void
find_leaves(BtreeCursor *cursor, Shape shape)
{
	Range *range = &cursor->range;
	const Condition *list = range->conditions;
	int limit = Min(cursor->wanted, SCOUT_LEAVES);
	int64 leaf_ends = PG_INT64_MIN;

	for (int i = list->current; i < list->nelements && cursor->nscouted < limit; i++)
	{
		Scouted *scouted = &cursor->scouted[cursor->nscouted];

		range->low = integer_of(list->elements[i].value, list->comparer.right_width);
		if (range->low < leaf_ends)
			continue;
		scouted->element = i;
		scouted->block = find_leaf(cursor, shape, &scouted->share, &leaf_ends);
		if (scouted->block == P_NONE)
			break;
		pages_prefetch_place(&cursor->pages, scouted->block);
		cursor->nscouted++;
	}
}

/* The item that a search of this leaf will try first.  "page" is not locked. */
static int
likely_item(const char *page, float4 share)
{
	const volatile void *start = page;
	const volatile PageHeaderData *header = start;
	int items =
		(header->pd_lower - (int) SizeOfPageHeaderData) / (int) sizeof(ItemIdData);

	return P_FIRSTKEY + (int) ((share < 0 ? 0.5F : share) * (float4) (items - 1));
}

static void
prefetch_leaves(const BtreeCursor *cursor)
{
	const char *pages[SCOUT_LEAVES];
	int items[SCOUT_LEAVES];

	for (int i = 0; i < cursor->nscouted; i++)
		pages[i] = pages_prefetch_header(&cursor->pages, cursor->scouted[i].block);
	for (int i = 0; i < cursor->nscouted; i++)
		if (pages[i] != NULL)
		{
			const char *image =
				pages_likely_image(&cursor->pages, cursor->scouted[i].block, pages[i]);

			items[i] = likely_item(pages[i], cursor->scouted[i].share);
			pages[i] = image;
			__builtin_prefetch(image);
			__builtin_prefetch(image + BLCKSZ - 1);
			pages_prefetch_line_pointer(image, items[i]);
		}
	for (int i = 0; i < cursor->nscouted; i++)
		if (pages[i] != NULL)
		{
			ItemIdData item = *unlocked_line_pointer(pages[i], items[i]);
			ItemIdData high_key = *unlocked_line_pointer(pages[i], P_HIKEY);

			__builtin_prefetch(pages[i] + ItemIdGetOffset(&high_key) % BLCKSZ);
			for (int line = -1; line <= 1; line++)
				__builtin_prefetch(pages[i] +
								   (ItemIdGetOffset(&item) + 64U * line) % BLCKSZ);
		}
}

/*
 * For a forward scan of a series whose shape is not SHAPE_ANY: a leaf at or left of the
 * one where the current range begins.  False if the caller must descend itself.
 */
bool
btree_scout(BtreeCursor *cursor, BlockNumber *block, float4 *share)
{
	Range *range = &cursor->range;
	const Condition *list = range->conditions;
	const Scouted *scouted;

	if (range->nconditions > 1 || cursor->wanted == 1 || cursor->root_level == 0 ||
		!PART_IS_ON(PART_PREFETCH))
		return false;
	while (cursor->next_scouted < cursor->nscouted &&
		   cursor->scouted[cursor->next_scouted].element < list->current)
		cursor->next_scouted++;

	if (cursor->next_scouted == cursor->nscouted)
	{
		cursor->nscouted = cursor->next_scouted = 0;
		if (range->shape == SHAPE_INT4)
			find_leaves(cursor, SHAPE_INT4);
		else
			find_leaves(cursor, SHAPE_INT8);
		range_settle(range);
		prefetch_leaves(cursor);
		STOP_POINT("leaves-scouted");
	}

	scouted = &cursor->scouted[cursor->next_scouted];
	if (cursor->next_scouted == cursor->nscouted || scouted->element != list->current)
		return false;
	*block = scouted->block;
	*share = scouted->share;
	return true;
}
