/*
 * btree.c
 *		The descent, and the reading of leaves.
 *
 * A validated copy is what a reader with a share lock would have seen at that
 * moment, and the tree's protocol lets a reader stall for any time between pages as
 * long as its snapshot lives.  So this is an ordinary descent with move-right, which
 * reads each page from a copy or, failing that, from the server's buffer.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "btree/btree.h"

/* Collated text: so few items are cheaper to test for equality than to halve. */
#define EQUALITY_SCAN_ITEMS 24

/* Integers: an inner page with so few separators is not worth a search. */
#define COUNTED_ITEMS 8

/* A page that we may read: a pinned copy, or a share-locked server buffer. */
typedef struct Visit
{
	Page page;
	uint8 flags;   /* COPY_* */
	Buffer buffer; /* InvalidBuffer for a copy */
	PoolPin pin;   /* has no frame for a server buffer */
	bool kept;     /* the pin is the cursor's, and outlasts the visit */
} Visit;

static pg_attribute_always_inline bool
is_copy(const Visit *visit)
{
	return visit->pin.frame != NULL;
}

void
btree_open(BtreeCursor *cursor, Relation index, const ScanKeyData *keys, int nkeys,
		   bool want_tuples)
{
	const BTMetaPageData *meta = index->rd_amcache;

	cursor->pages = pages_open(index);
	cursor->root_pin.frame = NULL;
	cursor->root = meta != NULL ? meta->btm_fastroot : P_NONE;
	cursor->root_level = meta != NULL ? meta->btm_fastlevel : 0;

	/* A standby gets the primary's LP_DEAD marks, which ignore its own snapshots. */
	cursor->trust_dead_marks = !TransactionStartedDuringRecovery();
	cursor->matches = cursor->inline_matches;
	cursor->capacity = CURSOR_INLINE_MATCHES;
	cursor->tuples = want_tuples ? palloc(BLCKSZ) : NULL;
	key_prepare(&cursor->key, index, keys, nkeys);
}

/* Lets go of the root.  After an error the resource owner may have done so already. */
void
btree_release(BtreeCursor *cursor)
{
	pool_unpin_if_held(&cursor->root_pin);
}

static pg_attribute_always_inline IndexTuple
item_at(Page page, int offset)
{
	return (IndexTuple) PageGetItem(page, PageGetItemId(page, offset));
}

static pg_attribute_always_inline Visit
visit_buffer(Buffer buffer)
{
	Page page = BufferGetPage(buffer);

	return (Visit){.page = page, .flags = guide_page_flags(page), .buffer = buffer};
}

static pg_noinline Buffer
read_from_server(const BtreeCursor *cursor, BlockNumber block, CopyProbe probe)
{
	Buffer buffer = _bt_getbuf(cursor->pages.relation, block, BT_READ);

	pool_count(COUNTER_MISSES, 1);
	copy_offer(&cursor->pages, buffer, true, probe);
	return buffer;
}

static pg_attribute_always_inline Visit
visit_copy(PoolPin pin, bool kept)
{
	return (Visit){.page = frame_page(pin.frame),
				   .flags = copy_info(pin.frame)->flags,
				   .buffer = InvalidBuffer,
				   .pin = pin,
				   .kept = kept};
}

/* False only if the caller "may_give_up", the page is absent and the pool all pinned. */
static pg_attribute_always_inline bool
visit_page(const BtreeCursor *cursor, BlockNumber block, bool may_give_up, Visit *visit)
{
	PoolPin pin;
	CopyProbe probe = copy_probe(&cursor->pages, block, &pin);

	if (likely(probe == COPY_CURRENT))
	{
		*visit = visit_copy(pin, false);
		if (likely(visit->flags & (COPY_LIVE_LEAF | COPY_LIVE_INNER)))
			return true;

		/* Deleted or damaged: the server's checks tell which. */
		pool_unpin(pin);
		probe = COPY_OUTDATED;
	}
	else if (probe == COPY_ABSENT && may_give_up && pool_seems_exhausted())
		return false;
	*visit = visit_buffer(read_from_server(cursor, block, probe));
	return true;
}

static pg_attribute_always_inline void
leave_page(const BtreeCursor *cursor, const Visit *visit)
{
	if (unlikely(!is_copy(visit)))
		_bt_relbuf(cursor->pages.relation, visit->buffer);
	else if (!visit->kept)
		pool_unpin(visit->pin);
}

/* A remembered root will do while it is alive and alone on its level. */
static pg_attribute_always_inline bool
is_still_root(const BtreeCursor *cursor, const Visit *visit)
{
	BTPageOpaque opaque = BTPageGetOpaque(visit->page);

	return (visit->flags & COPY_RIGHTMOST) && P_LEFTMOST(opaque) &&
		   opaque->btpo_level == cursor->root_level;
}

/*
 * Visits the root.  A copy of it stays pinned for the next lookup while the backend
 * has slots to spare, and is validated at each visit like any other.
 */
static pg_noinline BtreeSearch
visit_root_afresh(BtreeCursor *cursor, Visit *visit)
{
	Buffer buffer;

	btree_release(cursor);
	if (cursor->root != P_NONE)
	{
		if (!visit_page(cursor, cursor->root, true, visit))
			return SEARCH_POOL_FULL;
		if (is_still_root(cursor, visit))
		{
			visit->kept = is_copy(visit) && pool_has_slots_to_spare();
			if (visit->kept)
				cursor->root_pin = visit->pin;
			return SEARCH_DONE;
		}
		leave_page(cursor, visit);
	}

	cursor->root = P_NONE;
	buffer = compat_btree_root(cursor->pages.relation);
	if (BufferIsValid(buffer))
	{
		cursor->root = BufferGetBlockNumber(buffer);
		cursor->root_level = BTPageGetOpaque(BufferGetPage(buffer))->btpo_level;
		pool_count(COUNTER_MISSES, 1);
		*visit = visit_buffer(buffer);
	}
	return SEARCH_DONE;
}

static pg_attribute_always_inline bool
key_is_after(const SearchKey *key, KeyShape shape, Page page, bool leaf, int offset)
{
	IndexTuple tuple = item_at(page, offset);

	return (leaf ? key_compare(key, shape, tuple, key->ncolumns)
				 : key_compare_pivot(key, shape, tuple)) > 0;
}

static pg_attribute_always_inline bool
key_matches(const SearchKey *key, KeyShape shape, IndexTuple tuple)
{
	return key_is_collated_text(key, shape)
			   ? key_equals_text(key, tuple)
			   : key_compare(key, shape, tuple, key->ncolumns) == 0;
}

/*
 * The first item from "low" to "high" - 1 that the key is not after, else "high".
 * On a leaf with no match, it may return a later item.
 */
static pg_attribute_always_inline int
search_page(const SearchKey *key, KeyShape shape, const Visit *visit, bool leaf, int low,
			int high)
{
	Page page = visit->page;
	bool by_equality = leaf && key_is_collated_text(key, shape);

	/* Counting has no branch to mispredict. */
	if (shape != SHAPE_ANY && !leaf && high - low <= COUNTED_ITEMS)
	{
		int before = 0;

		for (int offset = low; offset < high; offset++)
			before += key_is_after(key, shape, page, leaf, offset);
		return low + before;
	}

	/* Try the guide's guess, then move away from it in doubling steps. */
	if (is_copy(visit) && copy_info(visit->pin.frame)->items_per_key > 0 &&
		(shape != SHAPE_ANY || key->columns[0].kind == KEY_INTEGER))
	{
		int guess = low + guide_guess(copy_info(visit->pin.frame),
									  key->columns[0].integer, high - 1 - low, leaf);
		int step = 1;

		guide_prefetch(copy_info(visit->pin.frame), page, guess);

		if (key_is_after(key, shape, page, leaf, guess))
		{
			for (low = guess + 1; low + step <= high &&
								  key_is_after(key, shape, page, leaf, low + step - 1);
				 step *= 2)
				low += step;
			high = Min(high, low + step - 1);
		}
		else
		{
			for (high = guess;
				 high - step >= low && !key_is_after(key, shape, page, leaf, high - step);
				 step *= 2)
				high -= step;
			low = Max(low, high - step + 1);
		}
	}

	while (high - low > (by_equality ? EQUALITY_SCAN_ITEMS : 0))
	{
		int middle = (low + high) / 2;

		if (key_is_after(key, shape, page, leaf, middle))
			low = middle + 1;
		else
			high = middle;
	}
	while (by_equality && low < high && !key_equals_text(key, item_at(page, low)))
		low++;
	return low;
}

static pg_noinline void
grow_matches(BtreeCursor *cursor)
{
	if (cursor->matches != cursor->inline_matches)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("a leaf of index \"%s\" has more entries than fit a page",
					   RelationGetRelationName(cursor->pages.relation)));
	cursor->matches = MemoryContextAlloc(GetMemoryChunkContext(cursor->key.columns),
										 sizeof(Match) * MaxTIDsPerBTreePage);
	cursor->capacity = MaxTIDsPerBTreePage;
	memcpy(cursor->matches, cursor->inline_matches, sizeof(cursor->inline_matches));
}

static pg_attribute_always_inline void
add_match(BtreeCursor *cursor, const ItemPointerData *tid, int offset, Size tuple_at)
{
	if (unlikely(cursor->nmatches == cursor->capacity))
		grow_matches(cursor);
	cursor->matches[cursor->nmatches++] = (Match){
		.tid = *tid, .offset = (OffsetNumber) offset, .tuple_at = (uint16) tuple_at};
}

/* Takes all of a leaf's matches at once, and notes whether more can follow. */
static pg_attribute_always_inline void
read_leaf(BtreeCursor *cursor, KeyShape shape, const Visit *visit, BlockNumber block)
{
	const SearchKey *key = &cursor->key;
	Page page = visit->page;
	bool rightmost = (visit->flags & COPY_RIGHTMOST) != 0;
	int end = PageGetMaxOffsetNumber(page) + 1;
	int offset =
		search_page(key, shape, visit, true, rightmost ? P_HIKEY : P_FIRSTKEY, end);
	Size used = 0;

	for (; offset < end && key_matches(key, shape, item_at(page, offset)); offset++)
	{
		IndexTuple tuple = item_at(page, offset);
		Size size = IndexTupleSize(tuple);

		if (unlikely(ItemIdIsDead(PageGetItemId(page, offset))) &&
			cursor->trust_dead_marks)
			continue;
		if (likely(!BTreeTupleIsPosting(tuple)))
			add_match(cursor, &tuple->t_tid, offset, used);
		else
		{
			size = BTreeTupleGetPostingOffset(tuple);
			for (int i = 0; i < BTreeTupleGetNPosting(tuple); i++)
				add_match(cursor, BTreeTupleGetPostingN(tuple, i), offset, used);
		}
		if (cursor->tuples != NULL)
		{
			memcpy(cursor->tuples + used, tuple, size);
			used += MAXALIGN(size);
		}
	}

	/* This covers both a run of equal keys and a split that moved our key away. */
	if (unlikely(offset >= end) && !rightmost &&
		key_compare_pivot(key, shape, item_at(page, P_HIKEY)) >= 0)
		cursor->next_leaf = BTPageGetOpaque(page)->btpo_next;

	if (likely(is_copy(visit)))
		cursor->leaf = copy_witness(visit->pin.frame, block);
	else
		cursor->leaf = (PageWitness){.version = server_page_version(visit->buffer),
									 .buffer = visit->buffer,
									 .block = block};
}

/* Where to go from an inner page: to a child, or right if the page has split. */
static pg_attribute_always_inline BlockNumber
read_inner(const SearchKey *key, KeyShape shape, const Visit *visit)
{
	Page page = visit->page;
	bool rightmost = (visit->flags & COPY_RIGHTMOST) != 0;
	int end = PageGetMaxOffsetNumber(page) + 1;

	/* The first item has no key: it stands for everything below the second. */
	int offset = search_page(key, shape, visit, false,
							 (rightmost ? P_HIKEY : P_FIRSTKEY) + 1, end);

	if (!rightmost && unlikely(offset >= end) &&
		key_compare_pivot(key, shape, item_at(page, P_HIKEY)) > 0)
		return BTPageGetOpaque(page)->btpo_next;
	return BTreeTupleGetDownLink(item_at(page, offset - 1));
}

/* A half-dead or deleted page has passed its keys to its right sibling. */
static pg_noinline BlockNumber
skip_dead_page(const BtreeCursor *cursor, Page page)
{
	if (P_RIGHTMOST(BTPageGetOpaque(page)))
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("fell off the end of index \"%s\"",
					   RelationGetRelationName(cursor->pages.relation)));
	return BTPageGetOpaque(page)->btpo_next;
}

/* Goes down and right from a visited page, and reads the first live leaf. */
static pg_attribute_always_inline BtreeSearch
descend(BtreeCursor *cursor, KeyShape shape, Visit visit, BlockNumber block,
		bool may_give_up)
{
	while (!(visit.flags & COPY_LIVE_LEAF))
	{
		block = likely(visit.flags & COPY_LIVE_INNER)
					? read_inner(&cursor->key, shape, &visit)
					: skip_dead_page(cursor, visit.page);
		leave_page(cursor, &visit);
		STOP_POINT("descent-child-chosen");
		CHECK_FOR_INTERRUPTS();
		if (!visit_page(cursor, block, may_give_up, &visit))
			return SEARCH_POOL_FULL;
	}
	read_leaf(cursor, shape, &visit, block);
	leave_page(cursor, &visit);
	STOP_POINT("leaf-read");
	return SEARCH_DONE;
}

static pg_attribute_always_inline BtreeSearch
search(BtreeCursor *cursor, KeyShape shape)
{
	Frame *root = cursor->root_pin.frame;
	Visit visit;

	if (!key_load(&cursor->key, shape))
		return SEARCH_NULL_KEY;
	if (likely(root != NULL && copy_is_current(&cursor->pages, root, cursor->root)))
	{
		pool_hit(root);
		visit = visit_copy(cursor->root_pin, true);
	}
	else
	{
		Visit fresh;

		if (visit_root_afresh(cursor, &fresh) == SEARCH_POOL_FULL)
			return SEARCH_POOL_FULL;
		if (cursor->root == P_NONE)
			return SEARCH_DONE; /* the index is empty */
		visit = fresh;
	}
	return descend(cursor, shape, visit, cursor->root, true);
}

/* Starts a lookup of the scan keys' current arguments. */
BtreeSearch
btree_search(BtreeCursor *cursor)
{
	cursor->nmatches = 0;
	cursor->next_leaf = P_NONE;
	if (cursor->key.shape == SHAPE_INT4)
		return search(cursor, SHAPE_INT4);
	if (cursor->key.shape == SHAPE_INT8)
		return search(cursor, SHAPE_INT8);
	return search(cursor, SHAPE_ANY);
}

/*
 * Moves on to "next_leaf".  That is the sibling as of our reading: what a later split
 * put in between, we have already taken.
 */
void
btree_step_right(BtreeCursor *cursor)
{
	BlockNumber block = cursor->next_leaf;
	Visit visit;

	STOP_POINT("leaf-step-right");
	cursor->nmatches = 0;
	cursor->next_leaf = P_NONE;
	if (visit_page(cursor, block, false, &visit))
		descend(cursor, SHAPE_ANY, visit, block, false);
}
