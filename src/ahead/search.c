/*
 * search.c
 *		Finds where a key belongs on the image of a B-tree's page.
 *
 * This follows _bt_compare() and _bt_binsrch(), which cannot be given a page that has not
 * been checked.  It does not move right after a split: a wrong page costs one read.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "ahead/internal.h"

/*
 * Keeps those leading columns of the shape that can be compared harmlessly.  False if
 * there is none.
 */
bool
searcher_init(Searcher *searcher, Relation index, const KeyShape *shape)
{
	int count = 0;

	searcher->comparisons = palloc(sizeof(FmgrInfo) * (Size) shape->ncolumns);
	for (; count < shape->ncolumns; count++)
	{
		Oid stored = index->rd_opcintype[count];
		Oid function = get_opfamily_proc(index->rd_opfamily[count], stored,
										 shape->types[count], BTORDER_PROC);

		/* An enum's labels are in the order of their OIDs, unless one came between. */
		if (function == F_ENUM_CMP)
			function = F_BTOIDCMP;
		if (!function_is_harmless(function))
			break;
		fmgr_info(function, &searcher->comparisons[count]);
	}
	searcher->shape = *shape;
	searcher->shape.ncolumns = count;
	searcher->shape.nequal = Min(shape->nequal, count);
	return count > 0;
}

static const BTPageOpaqueData *
special_space(const Searcher *searcher)
{
	const void *place =
		searcher->image.page.data + BLCKSZ - MAXALIGN(sizeof(BTPageOpaqueData));

	return place;
}

/* Returns the page at which descents begin, or P_NONE. */
BlockNumber
search_root(Searcher *searcher)
{
	const void *contents = searcher->image.page.data + MAXALIGN(SizeOfPageHeaderData);
	const BTMetaPageData *meta = contents;

	return image_load(&searcher->image, &searcher->pages, BTREE_METAPAGE) &&
				   meta->btm_magic == BTREE_MAGIC
			   ? meta->btm_fastroot
			   : P_NONE;
}

/*
 * Returns a negative number if an item comes before the key in its first "ncolumns", and
 * a positive one if it comes after it or cannot be read.
 */
static int
compare_item(Searcher *searcher, int offset, const NullableDatum *key, int ncolumns)
{
	Relation index = searcher->pages.relation;
	TupleDesc columns = RelationGetDescr(index);
	const IndexTupleData *entry =
		image_go_to_entry(&searcher->image, offset, columns->natts);
	bool is_pivot = !P_ISLEAF(special_space(searcher));
	int stored = columns->natts;

	if (entry == NULL)
		return 1;
	if (is_pivot && (entry->t_info & INDEX_ALT_TID_MASK))
		stored = entry->t_tid.ip_posid & BT_OFFSET_MASK;

	for (int i = 0; i < Min(ncolumns, stored); i++)
	{
		int16 options = index->rd_indoption[i];
		NullableDatum value;
		int order;

		if (!image_column(&searcher->image, columns, (AttrNumber) (i + 1), &value) ||
			!value_is_plain(value, TupleDescAttr(columns, i)->attlen))
			return 1;
		if (value.isnull || key[i].isnull)
			order = (value.isnull - key[i].isnull) *
					(options & INDOPTION_NULLS_FIRST ? -1 : 1);
		else
		{
			order = DatumGetInt32(FunctionCall2Coll(&searcher->comparisons[i],
													index->rd_indcollation[i],
													value.value, key[i].value));
			if (options & INDOPTION_DESC)
				INVERT_COMPARE_RESULT(order);
		}
		if (order != 0)
			return order;
	}

	/* What has been cut off a separator is lower than any value. */
	return is_pivot && (stored < ncolumns ||
						(stored == ncolumns &&
						 !(entry->t_tid.ip_posid & BT_PIVOT_HEAP_TID_ATTR)))
			   ? -1
			   : 0;
}

/* Returns the first item from "low" on that follows the place where a search begins. */
static int
bisect(Searcher *searcher, int low, const NullableDatum *key)
{
	int high = image_last_item(&searcher->image) + 1;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = compare_item(searcher, middle, key, searcher->shape.ncolumns);

		if (order < 0 || (order == 0 && searcher->shape.from_end))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Returns the child of a page to which the key leads, or P_NONE, and says whether that is
 * a leaf.  A leaf is its own child.
 */
BlockNumber
search_child(Searcher *searcher, BlockNumber block, const NullableDatum *key,
			 bool *is_leaf)
{
	const BTPageOpaqueData *special = special_space(searcher);
	const IndexTupleData *entry;

	*is_leaf = false;
	if (!image_load(&searcher->image, &searcher->pages, block) || P_IGNORE(special))
		return P_NONE;
	*is_leaf = special->btpo_level <= 1;
	if (P_ISLEAF(special))
		return block;
	entry = image_go_to_entry(&searcher->image,
							  bisect(searcher, P_FIRSTDATAKEY(special) + 1, key) - 1, 0);
	return entry != NULL ? ItemPointerGetBlockNumberNoCheck(&entry->t_tid) : P_NONE;
}

/* Gives up to "room" of the heap TIDs of an entry, and returns their number. */
static int
tids_of_entry(const Searcher *searcher, const IndexTupleData *entry,
			  ItemPointerData *tids, int room)
{
	Size length = (Size) (searcher->image.end - (const char *) entry);
	Size start = ItemPointerGetBlockNumberNoCheck(&entry->t_tid);
	Size stored = entry->t_tid.ip_posid & BT_OFFSET_MASK;
	Size count = Min(stored, (Size) room);

	if (!(entry->t_info & INDEX_ALT_TID_MASK))
	{
		*tids = entry->t_tid;
		return 1;
	}
	if (start + stored * sizeof(ItemPointerData) > length)
		return 0;
	if (searcher->shape.from_end)
		start += (stored - count) * sizeof(ItemPointerData);
	memcpy(tids, (const char *) entry + start, count * sizeof(ItemPointerData));
	return (int) count;
}

/* Gives up to "room" of a search's first rows on a leaf, and returns how many. */
int
search_rows(Searcher *searcher, BlockNumber leaf, const NullableDatum *key,
			ItemPointerData *tids, int room)
{
	const BTPageOpaqueData *special = special_space(searcher);
	int step = searcher->shape.from_end ? -1 : 1;
	int count = 0;
	int first;

	if (!image_load(&searcher->image, &searcher->pages, leaf) || !P_ISLEAF(special))
		return 0;
	first = P_FIRSTDATAKEY(special);
	for (int offset = bisect(searcher, first, key) - searcher->shape.from_end;
		 count < room && offset >= first &&
		 compare_item(searcher, offset, key, searcher->shape.nequal) == 0;
		 offset += step)
	{
		ItemIdData pointer =
			unlocked_line_pointer(searcher->image.page.data, (uint32) offset);

		if (!ItemIdIsDead(&pointer))
			count +=
				tids_of_entry(searcher, image_go_to_entry(&searcher->image, offset, 0),
							  tids + count, room - count);
	}
	return count;
}
