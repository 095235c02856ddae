/*
 * leaf.c
 *		Fills a batch: descends or steps to leaves, takes their matches, sets the course.
 *
 * It also counts searches as the server does, for pg_stat_*.idx_scan.  Up to 16 that is
 * one for each combination of the arrays' elements.  From 17 on it is one for each
 * descent, so we descend where the server would.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "btree/visit.h"

/* Collated text: so few items are cheaper to test for equality than to halve. */
#define EQUALITY_SCAN_ITEMS 24

#define FIRST_CAPACITY 16

/* Makes room for "count" more matches. */
static pg_noinline void
grow_batch(BtreeCursor *cursor, int count)
{
	Batch *batch = cursor->batch;
	int capacity = Max(Max(4 * batch->capacity, FIRST_CAPACITY), batch->count + count);
	Match *matches =
		MemoryContextAlloc(GetMemoryChunkContext(cursor->range.conditions),
						   (sizeof(Match) + sizeof(ItemPointerData)) * (Size) capacity);
	void *tids = matches + capacity;

	if (batch->matches != NULL)
	{
		memcpy(matches, batch->matches, sizeof(Match) * (Size) batch->count);
		memcpy(tids, batch->tids, sizeof(ItemPointerData) * (Size) batch->count);
		pfree(batch->matches);
	}
	batch->matches = matches;
	batch->tids = tids;
	batch->capacity = capacity;
}

static pg_attribute_always_inline void
reserve(BtreeCursor *cursor, int count)
{
	if (unlikely(cursor->batch->count + count > cursor->batch->capacity))
		grow_batch(cursor, count);
}

/* Keeps an entry's columns.  A batch begins no leaf once it has a page's worth. */
static pg_attribute_always_inline uint16
keep_tuple(BtreeCursor *cursor, IndexTuple tuple)
{
	Batch *batch = cursor->batch;
	Size at = batch->tuples_used;
	Size size = BTreeTupleIsPosting(tuple) ? BTreeTupleGetPostingOffset(tuple)
										   : IndexTupleSize(tuple);

	batch->tuples_used += MAXALIGN(size);
	if (unlikely(batch->tuples_used > BATCH_TUPLE_BYTES))
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("a leaf of index \"%s\" has more entries than fit a page",
					   RelationGetRelationName(cursor->pages.relation)));
	if (size == 2 * sizeof(uint64))
		memcpy(batch->tuples + at, tuple, 2 * sizeof(uint64));
	else
		memcpy(batch->tuples + at, tuple, size);
	return (uint16) at;
}

/*
 * Takes the matches among the items "from" to "to" - 1, which are within the range.  A
 * posting list goes in ascending order in either direction, as in the stock scan.
 */
static pg_attribute_always_inline void
take_items(BtreeCursor *cursor, Side toward, Page page, int from, int to)
{
	Batch *batch = cursor->batch;
	int first_match = batch->count;
	int offset = toward == SIDE_HIGH ? from : to - 1;
	Match match = {.leaf = (uint8) batch->nleaves};

	reserve(cursor, to - from);
	for (int left = to - from; left > 0; left--, offset += toward)
	{
		IndexTuple tuple = item_at(page, offset);

		if (unlikely(ItemIdIsDead(PageGetItemId(page, offset))) &&
			cursor->trust_dead_marks)
			continue;
		if (cursor->range.has_filters && !range_filters_pass(&cursor->range, tuple))
			continue;
		match.offset = (OffsetNumber) offset;
		if (cursor->options & CURSOR_TUPLES)
			match.tuple_at = keep_tuple(cursor, tuple);
		if (likely(!BTreeTupleIsPosting(tuple)))
		{
			batch->tids[batch->count] = tuple->t_tid;
			batch->matches[batch->count++] = match;
		}
		else
		{
			int count = BTreeTupleGetNPosting(tuple);

			reserve(cursor, count + left);
			memcpy(&batch->tids[batch->count], BTreeTupleGetPosting(tuple),
				   sizeof(ItemPointerData) * (Size) count);
			for (int i = 0; i < count; i++)
				batch->matches[batch->count + i] = match;
			batch->count += count;
		}
	}

	if (batch->count > first_match)
	{
		uint16 searches = (uint16) Min(cursor->searches, PG_UINT16_MAX);

		batch->matches[first_match].searches = searches;
		batch->searches += searches;
		cursor->searches -= searches;
	}
}

/* The series has moved to another range, or run out. */
static void
count_combinations(BtreeCursor *cursor, bool ended)
{
	Course *course = &cursor->course;
	int64 position;

	if (!COMPAT_SEARCH_PER_COMBINATION)
		return;
	if (ended)
		position = course->toward == SIDE_HIGH ? cursor->range.combinations - 1 : 0;
	else
		position = series_position(&cursor->range);
	cursor->searches += Max((position - course->counted) * course->toward, 0);
	course->counted = position;
}

/* Is the first column of a leaf tuple the argument of a lookup of collated text? */
static pg_attribute_always_inline bool
equals_text(const Range *range, IndexTuple tuple)
{
	Condition *only = range->conditions;

	if (unlikely(IndexTupleHasNulls(tuple)))
		return range_place_any(range, SIDE_LOW, tuple, ALL_COLUMNS) == PLACE_WITHIN &&
			   range_place_any(range, SIDE_HIGH, tuple, ALL_COLUMNS) == PLACE_WITHIN;
	return text_equals(&only->comparer, PointerGetDatum(tuple + 1), only->argument);
}

/* The items of a leaf that are yet to be read: "first" to "end" - 1. */
typedef struct Unread
{
	int first;
	int end;
} Unread;

/*
 * Takes the current range's matches from the unread items, and leaves unread those that
 * lie past it.  "descended" says that the range may start anywhere among them.
 */
static pg_attribute_always_inline void
read_range(BtreeCursor *cursor, Shape shape, Side toward, const Visit *visit,
		   Unread *unread, bool descended, float4 share)
{
	const Range *range = &cursor->range;
	Page page = visit->page;
	int first = unread->first;
	int end = unread->end;
	int from;
	int to;

	if (toward == SIDE_LOW)
	{
		to = descended
				 ? search_page(range, shape, SIDE_HIGH, visit, false, first, end, share)
				 : search_from(range, shape, SIDE_HIGH, page, false, first, end, end - 1);
		from = search_from(range, shape, SIDE_LOW, page, false, first, to, to - 1);
		unread->end = from;
	}
	else if (shape == SHAPE_ANY && range->is_lookup && descended &&
			 range->conditions->comparer.kind == COMPARE_TEXT)
	{
		/* With no match, this ends on some item past the range, or at the page's end. */
		from = search_by_halves(range, shape, SIDE_LOW, page, false, first, end,
								EQUALITY_SCAN_ITEMS);
		to = Min(from + EQUALITY_SCAN_ITEMS, end);
		while (from < to && !equals_text(range, item_at(page, from)))
			from++;
		for (to = from; to < end && equals_text(range, item_at(page, to));)
			to++;
		unread->first = to;
	}
	else
	{
		from = descended
				   ? search_page(range, shape, SIDE_LOW, visit, false, first, end, share)
				   : search_from(range, shape, SIDE_LOW, page, false, first, end, first);
		/* Most lookups find one entry, or none. */
		to = from;
		while (to < end && to - from < 2 &&
			   range_end_follows(range, shape, SIDE_HIGH, item_at(page, to), false))
			to++;
		if (to - from == 2)
			to = search_from(range, shape, SIDE_HIGH, page, false, to, end, to);
		unread->first = to;
	}
	if (from < to)
		take_items(cursor, toward, page, from, to);
}

/* The last key that a scan meets on a leaf that has a sibling ahead, else NULL. */
static pg_attribute_always_inline IndexTuple
final_key(const Course *course, const Visit *visit)
{
	if (course->toward == SIDE_HIGH)
		return course->right == P_NONE ? NULL : item_at(visit->page, P_HIKEY);
	return course->left == P_NONE ||
				   first_data_item(visit) > (int) PageGetMaxOffsetNumber(visit->page)
			   ? NULL
			   : item_at(visit->page, first_data_item(visit));
}

/* Where a leaf's final key lies from the near end of the range: PLACE_WITHIN if none. */
static Place
place_of_final_key(const BtreeCursor *cursor, const Visit *visit)
{
	Side toward = cursor->course.toward;
	IndexTuple final = final_key(&cursor->course, visit);

	if (final == NULL)
		return PLACE_WITHIN;
	return range_place(&cursor->range, SHAPE_ANY, -toward, final, toward == SIDE_HIGH);
}

/*
 * The current range has ended before "past", a tuple of this leaf or its high key.  Goes
 * to the next range that can match.  True if that may begin on this leaf; else sets the
 * next move.
 */
static pg_noinline bool
turn_series(BtreeCursor *cursor, const Visit *visit, IndexTuple past, bool is_pivot)
{
	Course *course = &cursor->course;
	Range *range = &cursor->range;
	Place place;

	if (!series_skip_to(range, course->toward, past,
						is_pivot ? columns_kept(range, past) : ALL_COLUMNS))
	{
		course->move = MOVE_END;
		return false;
	}
	count_combinations(cursor, false);
	place = place_of_final_key(cursor, visit);
	if (place != PLACE_BEYOND)
	{
		course->hopeful = place == PLACE_TIED_SHORT;
		return true;
	}
	course->hopeful = COMPAT_TRIES_SIBLING_FIRST && !course->first_leaf;
	course->move = course->hopeful ? MOVE_SIBLING : MOVE_DESCEND;
	return false;
}

/* Takes all of a live leaf's matches, and sets the next move. */
static pg_attribute_always_inline void
read_leaf(BtreeCursor *cursor, Shape shape, Side toward, const Visit *visit,
		  bool descended, float4 share)
{
	Course *course = &cursor->course;
	Range *range = &cursor->range;
	Page page = visit->page;
	Unread unread = {first_data_item(visit), PageGetMaxOffsetNumber(page) + 1};

	for (;; descended = false)
	{
		IndexTuple past;
		bool is_pivot = false;

		read_range(cursor, shape, toward, visit, &unread, descended, share);
		if (likely(unread.first < unread.end))
			past = item_at(page, toward == SIDE_HIGH ? unread.first : unread.end - 1);
		else if (toward == SIDE_LOW ? P_LEFTMOST(BTPageGetOpaque(page))
									: (visit->flags & COPY_RIGHTMOST) != 0)
			past = NULL;
		else
		{
			/* This covers both a range that goes on and a split that moved it away. */
			past = item_at(page, P_HIKEY);
			is_pivot = true;
			if (toward == SIDE_LOW ||
				range_end_follows(range, shape, SIDE_HIGH, past, true))
			{
				course->move = MOVE_SIBLING;
				return;
			}
		}

		course->move = cursor->stepwise ? MOVE_STEP : MOVE_END;
		if (likely(!range->has_series) || cursor->stepwise || past == NULL ||
			!turn_series(cursor, visit, past, is_pivot))
			return;
	}
}

/* Was it in vain to try the sibling for the next range of a series? */
static pg_noinline bool
hope_was_vain(BtreeCursor *cursor, const Visit *visit)
{
	cursor->course.hopeful = false;
	return place_of_final_key(cursor, visit) >=
		   (COMPAT_TRIES_SIBLING_FIRST ? PLACE_TIED_SHORT : PLACE_BEYOND);
}

static pg_attribute_always_inline void
note_links(Course *course, const Visit *visit)
{
	BTPageOpaque opaque = BTPageGetOpaque(visit->page);

	course->leaf = visit->block;
	course->left = opaque->btpo_prev;
	course->right = opaque->btpo_next;
}

/* Reads a live leaf, and ends the visit. */
static pg_attribute_always_inline void
read_and_leave(BtreeCursor *cursor, Shape shape, Side toward, const Visit *visit,
			   bool descended, float4 share)
{
	Course *course = &cursor->course;
	Batch *batch = cursor->batch;
	int before = batch->count;

	/* The links are in a cache line of their own, which a lookup seldom needs. */
	bool needs_links = cursor->range.has_series || (cursor->options & CURSOR_REVERSIBLE);

	BUFFERS_ASSERT((visit->flags & COPY_LIVE_LEAF) && batch->nleaves < BATCH_LEAVES);
	if (needs_links)
		note_links(course, visit);
	course->first_leaf = descended;
	if (!descended && course->hopeful && hope_was_vain(cursor, visit))
		course->move = MOVE_DESCEND;
	else
		read_leaf(cursor, shape, toward, visit, descended, share);
	if (!needs_links && course->move == MOVE_SIBLING)
		note_links(course, visit);

	if (batch->count > before)
		batch->leaves[batch->nleaves++] =
			is_copy(visit) ? copy_witness(visit->pin.frame, visit->block)
						   : (PageWitness){.version = server_page_version(visit->buffer),
										   .buffer = visit->buffer,
										   .block = visit->block};
	leave_page(visit);
	STOP_POINT("leaf-read");
}

/* Has a split moved this end of the range off a live leaf, to the right? */
static pg_attribute_always_inline bool
has_moved_right(const Range *range, Shape shape, Side side, const Visit *visit)
{
	return !(visit->flags & COPY_RIGHTMOST) &&
		   range_end_follows(range, shape, side, item_at(visit->page, P_HIKEY), true);
}

/* Goes down and right to the leaf where the current range begins, and reads that. */
static pg_attribute_always_inline void
descend(BtreeCursor *cursor, Shape shape, Side toward)
{
	const Range *range = &cursor->range;
	float4 share = NO_SHARE;
	BlockNumber block;
	Visit visit;

	cursor->course.hopeful = false;
	if (shape != SHAPE_ANY && range->has_series)
		btree_foresee_series(cursor);
	if (!visit_root(cursor, &visit))
	{
		cursor->course.move = MOVE_END;
		return;
	}

	/* A forward scan finds out about a split as it reads the leaf. */
	while (!(visit.flags & COPY_LIVE_LEAF) ||
		   (toward == SIDE_LOW && has_moved_right(range, shape, SIDE_HIGH, &visit)))
	{
		block = likely(visit.flags & COPY_LIVE_INNER)
					? read_inner(range, shape, -toward, &visit, &share,
								 !cursor->leaf_was_copy)
					: btree_right_of(cursor, &visit);
		leave_page(&visit);
		STOP_POINT("descent-child-chosen");
		CHECK_FOR_INTERRUPTS();
		visit_page(cursor, &visit, block);
	}
	cursor->leaf_was_copy = is_copy(&visit);
	read_and_leave(cursor, shape, toward, &visit, true, share);
}

/* The three below are compiled apart, to keep the usual descent small. */
static pg_noinline void
descend_backward(BtreeCursor *cursor)
{
	if (cursor->range.shape == SHAPE_INT4)
		descend(cursor, SHAPE_INT4, SIDE_LOW);
	else if (cursor->range.shape == SHAPE_INT8)
		descend(cursor, SHAPE_INT8, SIDE_LOW);
	else
		descend(cursor, SHAPE_ANY, SIDE_LOW);
}

static pg_noinline void
go_to_sibling(BtreeCursor *cursor)
{
	Visit visit;

	if (!btree_visit_sibling(cursor, &visit))
		cursor->course.move = cursor->stepwise ? MOVE_STEP : MOVE_END;
	else
		read_and_leave(cursor, SHAPE_ANY, cursor->course.toward, &visit, false, NO_SHARE);
}

/* Begins the first or the next range of a series.  False if there is none. */
static pg_noinline bool
begin_range(BtreeCursor *cursor)
{
	Course *course = &cursor->course;

	if (course->move == MOVE_START)
	{
		series_rewind(&cursor->range, course->toward);
		cursor->foreseen = course->toward == SIDE_HIGH ? 0 : PG_INT32_MAX;
	}
	else if (!series_step(&cursor->range, course->toward))
		return false;
	count_combinations(cursor, false);
	return true;
}

/* Makes the first move of a scan.  False if nothing can match. */
static pg_attribute_always_inline bool
start(BtreeCursor *cursor, Shape shape, Side toward)
{
	Range *range = &cursor->range;
	bool possible = range_load(range, shape);

	if (likely(!range->has_arrays))
	{
		cursor->searches += possible || COMPAT_SEARCH_PER_COMBINATION;
		return possible;
	}
	cursor->course.counted = toward == SIDE_HIGH ? -1 : range->combinations;
	cursor->searches += possible && !COMPAT_SEARCH_PER_COMBINATION;
	return possible && begin_range(cursor);
}

/* A batch that has a match does not wait on leaves that have none: that can take long. */
static pg_attribute_always_inline bool
batch_is_enough(const BtreeCursor *cursor, int before_last_leaf)
{
	const Batch *batch = cursor->batch;

	return batch->count > 0 &&
		   (batch->count >= cursor->wanted || batch->count == before_last_leaf ||
			batch->nleaves == BATCH_LEAVES ||
			batch->tuples_used > BATCH_TUPLE_BYTES - BLCKSZ ||
			(cursor->options & CURSOR_REVERSIBLE));
}

static pg_attribute_always_inline void
fill(BtreeCursor *cursor, Shape shape)
{
	Course *course = &cursor->course;
	int before;

	do
	{
		bool descends = true;

		before = cursor->batch->count;

		if (likely(course->move == MOVE_START))
			descends = start(cursor, shape, course->toward);
		else if (course->move == MOVE_STEP)
			descends = begin_range(cursor);
		else if (course->move == MOVE_DESCEND)
			cursor->searches += !COMPAT_SEARCH_PER_COMBINATION;
		else
		{
			CHECK_FOR_INTERRUPTS();
			go_to_sibling(cursor);
			continue;
		}

		if (unlikely(!descends))
			course->move = MOVE_END;
		else if (likely(course->toward == SIDE_HIGH))
			descend(cursor, shape, SIDE_HIGH);
		else
			descend_backward(cursor);
		CHECK_FOR_INTERRUPTS();
	} while (course->move != MOVE_END && !batch_is_enough(cursor, before));

	if (unlikely(cursor->range.has_arrays) && course->move == MOVE_END)
		count_combinations(cursor, true);
}

/*
 * Adds to the batch until it has enough, or the next move is MOVE_END, as it is not yet.
 */
void
btree_fill(BtreeCursor *cursor)
{
	if (cursor->range.shape == SHAPE_INT4)
		fill(cursor, SHAPE_INT4);
	else if (cursor->range.shape == SHAPE_INT8)
		fill(cursor, SHAPE_INT8);
	else
		fill(cursor, SHAPE_ANY);
}
