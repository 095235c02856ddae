/*
 * visitor.c
 *		Visits a table's pages for a scan.
 *
 * All that is wanted of a page is judged under one share lock, and returned afterwards
 * under the pin alone.  That is safe because what an MVCC snapshot sees never changes,
 * and because nobody can move a row on a page that is pinned.
 *
 * A copy of a page is asked only what hint bits can answer.  For any row that it leaves
 * in doubt, the visitor goes to the original.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "compat/stats.h"
#include "heap/filter.h"
#include "heap/heap.h"
#include "heap/slot.h"

/* The most of a row that is prefetched. */
#define MAX_REACH (5 * CACHE_LINE)

/* Building a Filter costs as much as it saves on this many rows that it rejects. */
#define FILTER_THRESHOLD 16

/* A filter's first balance, so that a few passing rows do not end its trial. */
#define FIRST_BALANCE ((int64) FILTER_THRESHOLD * REJECTION_SAVES)

/* The most rows of an index scan that are judged under one lock, after the first. */
#define MAX_JUDGED 64

/* The version of a row that the snapshot sees.  It holds while its page stays pinned. */
typedef struct Judged
{
	OffsetNumber row;
	OffsetNumber version; /* InvalidOffsetNumber if it sees none */
	bool all_dead;
} Judged;

struct Visitor
{
	PinnedPage pinned;
	RowSlot rows;
	Filter *filter; /* NULL if the node tests all of it */
	Snapshot snapshot;
	Oid table;
	ScanKind kind;
	bool locks_predicates;
	bool reads_copies;

	/* The filter is tried when the node has rejected "next_trial" rows. */
	int64 rejected_by_node;
	int64 next_trial;
	Filter *idle_filter; /* one that did not pay */

	/* Later rows on the page that visitor_fetch() went to. */
	Judged *judged; /* NULL until there are such */
	int next_judged;
	int njudged;

	/* The page that visitor_enter() went to. */
	bool recheck;
	int current; /* in "visible" */
	int count;
	const char *following;
	uint32 following_reach;

	ScanState *node;
	Pages pages;
	OffsetNumber visible[FLEXIBLE_ARRAY_MEMBER]; /* not for an index scan */
};

/*
 * Does the expression read xmax, cmin or cmax?  Those change in place, but not in a copy.
 */
static bool
reads_changing_column(Node *expression, void *unused)
{
	if (expression == NULL)
		return false;
	if (IsA(expression, Var))
	{
		AttrNumber column = castNode(Var, expression)->varattno;

		return column < SelfItemPointerAttributeNumber &&
			   column > TableOidAttributeNumber;
	}
	return expression_tree_walker(expression, reads_changing_column, unused);
}

static bool
node_reads_changing_column(const PlanState *node)
{
	return (node->ps_ProjInfo != NULL &&
			reads_changing_column((Node *) node->plan->targetlist, NULL)) ||
		   reads_changing_column((Node *) node->plan->qual, NULL);
}

Visitor *
visitor_open(VisitorOptions options)
{
	Relation table = options.node->ss_currentRelation;
	Visitor *visitor = palloc(
		offsetof(Visitor, visible) +
		(options.kind == SCAN_INDEX ? 0 : sizeof(OffsetNumber) * MaxHeapTuplesPerPage));

	BUFFERS_ASSERT(TTS_IS_BUFFERTUPLE(options.slot));
	*visitor = (Visitor){.rows.slot = (BufferHeapTupleTableSlot *) options.slot,
						 .rows.needs_pin = !options.slot_is_only_read,
						 .snapshot = options.node->ps.state->es_snapshot,
						 .table = RelationGetRelid(table),
						 .kind = options.kind,
						 .locks_predicates = transaction_locks_predicates(),
						 .next_trial = FILTER_THRESHOLD,
						 .node = options.node,
						 .pages = pages_open(table)};
	visitor->pages.counts = options.counts;
	visitor->reads_copies = options.kind != SCAN_SEQUENTIAL &&
							options.slot_is_only_read && !visitor->locks_predicates &&
							RelationNeedsWAL(table) &&
							!node_reads_changing_column(&options.node->ps);
	return visitor;
}

Pages *
visitor_pages(Visitor *visitor)
{
	return &visitor->pages;
}

uint32
visitor_reach(const Visitor *visitor)
{
	uint32 tested = visitor->filter != NULL ? visitor->filter->reach : 0;

	return Min(Max(visitor->rows.reach, tested), MAX_REACH);
}

/*
 * An index-only scan's filter is on the index's columns, and that of a scan in order of
 * distance is for the rows in their final order.
 */
static bool
filter_applies_to_fetched_rows(const ScanState *node)
{
	return !IsA(node, IndexOnlyScanState) &&
		   !(IsA(node, IndexScanState) &&
			 ((const IndexScanState *) node)->iss_NumOrderByKeys > 0);
}

static pg_noinline void
try_filter(Visitor *visitor)
{
	Filter *filter = visitor->idle_filter;

	if (filter == NULL && filter_applies_to_fetched_rows(visitor->node) &&
		PART_IS_ON(PART_FILTER))
	{
		MemoryContext caller =
			MemoryContextSwitchTo(visitor->node->ps.state->es_query_cxt);

		filter = filter_build(visitor->node, &visitor->rows.columns_read);
		MemoryContextSwitchTo(caller);
	}
	if (filter == NULL)
		return;
	filter_forget_parameters(filter);
	filter->balance = FIRST_BALANCE;
	visitor->filter = filter;

	/* So far the node's own test has counted as reading columns. */
	if (filter->is_whole)
	{
		slot_forget_row(&visitor->rows);
		visitor->rows.columns_read = 0;
	}
}

void
visitor_note_rejection(Visitor *visitor)
{
	if (unlikely(++visitor->rejected_by_node == visitor->next_trial))
		try_filter(visitor);
}

static pg_attribute_always_inline void
leave_page(Visitor *visitor)
{
	slot_release(&visitor->rows);
	pages_unpin(&visitor->pinned);
	visitor->count = visitor->njudged = 0;
}

/* The executor may have dropped the slot, but then it has emptied it too. */
void
visitor_leave(Visitor *visitor)
{
	leave_page(visitor);
}

void
visitor_stop(Visitor *visitor)
{
	leave_page(visitor);
	if (visitor->filter != NULL)
		filter_forget_parameters(visitor->filter);
}

static pg_attribute_always_inline bool
is_on_copy(const Visitor *visitor)
{
	return visitor->pinned.buffer == InvalidBuffer;
}

/* Prunes the original that the visitor has just pinned, if the stock scan would. */
static pg_attribute_always_inline void
prune(Visitor *visitor)
{
	if (TransactionIdIsValid(
			page_header_words(visitor->pinned.page)->header.pd_prune_xid))
		heap_page_prune_opt(visitor->pages.relation, visitor->pinned.buffer);
}

/* Goes to a row's page. */
static pg_attribute_always_inline void
go_to_page(Visitor *visitor, const RowId *row, bool copy_will_do)
{
	leave_page(visitor);
	if (row->guess != InvalidBuffer)
		pages_pin_prefetched(&visitor->pages, row->block, row->guess, &visitor->pinned);
	else if (unlikely(row->is_absent) || pages_seem_absent(&visitor->pages))
		pages_read(&visitor->pages, row->block, &visitor->pinned);
	else
		pages_pin(&visitor->pages, row->block, copy_will_do && pool_has_slots_to_spare(),
				  &visitor->pinned);
	if (!is_on_copy(visitor))
		prune(visitor);
}

/*
 * Leaves a copy for its original, because of a row that hint bits leave in doubt.  If the
 * original has a hint that the copy lacks, the copy is dropped, and the next will have
 * it.
 */
static pg_noinline void
go_to_original(Visitor *visitor, const RowId *row)
{
	bool has_hints;

	go_to_page(visitor, row, false);
	LockBuffer(visitor->pinned.buffer, BUFFER_LOCK_SHARE);
	has_hints = version_by_hints(visitor->pinned.page, row->offset, visitor->snapshot) !=
				InvalidOffsetNumber;
	LockBuffer(visitor->pinned.buffer, BUFFER_LOCK_UNLOCK);
	if (has_hints)
		copy_drop(&visitor->pages, row->block);
}

/* Returns a row's visible version, if any.  Caller has the original share-locked. */
static pg_attribute_always_inline OffsetNumber
find_version(Visitor *visitor, const RowId *row, bool *all_dead)
{
	OffsetNumber version =
		visitor->locks_predicates
			? InvalidOffsetNumber
			: version_by_hints(visitor->pinned.page, row->offset, visitor->snapshot);

	return likely(version != InvalidOffsetNumber)
			   ? version
			   : version_by_server(visitor->pages.relation, &visitor->pinned, row->offset,
								   visitor->snapshot, all_dead);
}

/*
 * Books rows that the filter has tested, and sets it aside if it has ceased to pay.  Its
 * trials come ever further apart, so in all they cost little.
 */
static pg_attribute_always_inline void
count_tested(Visitor *visitor, int rejected, bool one_passed)
{
	Filter *filter = visitor->filter;

	InstrCountFiltered1(visitor->node, rejected);
#ifdef BUFFERS_TESTING
	rows_filtered += rejected;
#endif
	filter->balance += (int64) rejected * REJECTION_SAVES;
	if (one_passed && !filter->is_whole)
		filter->balance -= filter->count;
	if (unlikely(filter->balance < 0))
	{
		visitor->idle_filter = filter;
		visitor->filter = NULL;
		visitor->next_trial = 2 * visitor->rejected_by_node;
	}
}

static pg_attribute_always_inline bool
passes(Filter *filter, Page page, OffsetNumber version)
{
	return filter_passes(
		filter, (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, version)));
}

/* Returns a version that has passed "filter", which may be NULL. */
static pg_attribute_always_inline RowResult
return_version(Visitor *visitor, const Filter *filter, OffsetNumber version)
{
	slot_store(&visitor->rows, &visitor->pinned, version, visitor->table);
	return filter != NULL && filter->is_whole ? ROW_QUALIFIED : ROW_FOUND;
}

/*
 * Judges the rows that follow the first on its page.  Caller has the page share-locked.
 *
 * The server's judgment could raise an error or take a predicate lock, so it must wait
 * until a row is sure to be asked for.  That is so, and at once, while the rows before
 * have no visible version; "is_due" says it of the first.  Otherwise hint bits must do.
 */
static pg_attribute_always_inline void
judge_later_rows(Visitor *visitor, const RowId *rows, int count, bool is_due)
{
	int njudged = 0;

	for (const RowId *row = rows + 1;
		 row < rows + Min(count, MAX_JUDGED + 1) && row->block == rows->block; row++)
	{
		Judged judged = {.row = row->offset};

		if (unlikely(is_due))
		{
			judged.version = find_version(visitor, row, &judged.all_dead);
			is_due = judged.version == InvalidOffsetNumber;
		}
		else if ((judged.version = version_by_hints(visitor->pinned.page, row->offset,
													visitor->snapshot)) ==
				 InvalidOffsetNumber)
			break;
		visitor->judged[njudged++] = judged;
	}
	visitor->next_judged = 0;
	visitor->njudged = njudged;
}

/* Returns the first row's visible version, if any, or else says if it is dead to all. */
static pg_attribute_always_inline OffsetNumber
judge_index_rows(Visitor *visitor, const RowId *rows, int count, bool *all_dead)
{
	PinnedPage *pinned = &visitor->pinned;
	bool has_neighbours =
		count > 1 && rows[1].block == rows->block && !visitor->locks_predicates;
	OffsetNumber version;

	/* A dead row's line pointer can be reused, so drop the verdicts not asked for. */
	visitor->njudged = 0;
	if (pinned->page == NULL || pinned->block != rows->block)
		go_to_page(visitor, rows, visitor->reads_copies);
	if (is_on_copy(visitor))
	{
		version = version_by_hints(pinned->page, rows->offset, visitor->snapshot);
		if (likely(version != InvalidOffsetNumber))
			return version;
		go_to_original(visitor, rows);
	}

	/*
	 * A writer that finds the lock held must sleep, so take the cache misses before it.
	 */
	if (rows->guess == InvalidBuffer)
		load_chain(pinned->page, rows->offset);
	if (has_neighbours && unlikely(visitor->judged == NULL))
		visitor->judged = MemoryContextAlloc(visitor->node->ps.state->es_query_cxt,
											 sizeof(Judged) * MAX_JUDGED);

	LockBuffer(pinned->buffer, BUFFER_LOCK_SHARE);
	version = find_version(visitor, rows, all_dead);

	/* An index-only scan may first return entries whose rows it does not fetch. */
	if (has_neighbours)
		judge_later_rows(visitor, rows, count,
						 version == InvalidOffsetNumber &&
							 !IsA(visitor->node, IndexOnlyScanState));
	LockBuffer(pinned->buffer, BUFFER_LOCK_UNLOCK);
	return version;
}

RowResult
visitor_fetch(Visitor *visitor, const RowId *rows, int count)
{
	Filter *filter = rows->recheck ? NULL : visitor->filter;
	bool all_dead = false;
	OffsetNumber version;

	if (visitor->next_judged < visitor->njudged && rows->block == visitor->pinned.block &&
		rows->offset == visitor->judged[visitor->next_judged].row)
	{
		version = visitor->judged[visitor->next_judged].version;
		all_dead = visitor->judged[visitor->next_judged++].all_dead;
	}
	else
		version = judge_index_rows(visitor, rows, count, &all_dead);
	if (unlikely(version == InvalidOffsetNumber))
		return all_dead ? ROW_DEAD : ROW_NONE;
	if (filter != NULL)
	{
		bool passed = passes(filter, visitor->pinned.page, version);

		count_tested(visitor, !passed, passed);
		if (!passed)
			return ROW_REJECTED;
	}
	return return_version(visitor, filter, version);
}

/* Lists the visible versions of a bitmap's rows on one page, and returns their number. */
static pg_attribute_always_inline int
judge_bitmap_rows(Visitor *visitor, const RowId *rows, int count)
{
	PinnedPage *pinned = &visitor->pinned;
	int found = 0;

	for (int i = 0; i < count && is_on_copy(visitor); i++)
	{
		visitor->visible[i] =
			version_by_hints(pinned->page, rows[i].offset, visitor->snapshot);
		if (unlikely(visitor->visible[i] == InvalidOffsetNumber))
			go_to_original(visitor, &rows[i]);
	}
	if (is_on_copy(visitor))
		return count;

	LockBuffer(pinned->buffer, BUFFER_LOCK_SHARE);
	for (int i = 0; i < count; i++)
	{
		visitor->visible[found] = find_version(visitor, &rows[i], NULL);
		found += visitor->visible[found] != InvalidOffsetNumber;
	}
	LockBuffer(pinned->buffer, BUFFER_LOCK_UNLOCK);
	return found;
}

/*
 * The same for a whole page.  Like the server, only a sequential scan believes that a
 * page is all-visible, and not on a standby, where the page speaks for the primary's
 * snapshots.
 */
static pg_noinline int
judge_whole_page(Visitor *visitor)
{
	Relation table = visitor->pages.relation;
	const PinnedPage *pinned = &visitor->pinned;
	Snapshot snapshot = visitor->snapshot;
	bool sequential = visitor->kind == SCAN_SEQUENTIAL;
	int flags = 0;
	int count;

	LockBuffer(pinned->buffer, BUFFER_LOCK_SHARE);
	if (sequential && PageIsAllVisible(pinned->page) && !snapshot->takenDuringRecovery)
		flags |= ALL_VISIBLE;
	if (visitor->locks_predicates)
		flags |= sequential ? CHECK_CONFLICTS : CHECK_CONFLICTS | LOCK_ROWS;

	if (flags == ALL_VISIBLE)
		count = collect_versions(table, pinned, snapshot, ALL_VISIBLE, visitor->visible);
	else if (flags == 0)
		count = collect_versions(table, pinned, snapshot, 0, visitor->visible);
	else
		count = collect_versions(table, pinned, snapshot, flags, visitor->visible);
	LockBuffer(pinned->buffer, BUFFER_LOCK_UNLOCK);

	/* If this page's rows had to be looked at, the next one's are likely to be. */
	visitor->following_reach = visitor_reach(visitor);
	if (flags != ALL_VISIBLE)
		visitor->following_reach = Max(visitor->following_reach, SizeofHeapTupleHeader);
	return count;
}

void
visitor_enter(Visitor *visitor, const RowId *rows, int count, Buffer buffer,
			  const char *following)
{
	bool is_whole = rows->offset == InvalidOffsetNumber;

	if (likely(buffer == InvalidBuffer))
		go_to_page(visitor, rows, visitor->reads_copies && !is_whole);
	else
	{
		leave_page(visitor);
		pages_adopt(&visitor->pages, buffer, &visitor->pinned);
		prune(visitor);
	}
	if (is_whole && following != NULL)
		prefetch_line_pointers_like(following, visitor->pinned.page);
	visitor->count =
		is_whole ? judge_whole_page(visitor) : judge_bitmap_rows(visitor, rows, count);

	/* A process of a parallel scan often cannot know which page to prefetch next. */
	if (is_whole && visitor->following == NULL && visitor->following_reach > 0 &&
		visitor->node->ps.plan->parallel_aware && PART_IS_ON(PART_PREFETCH))
		for (int i = 0; i < visitor->count; i++)
			prefetch_row(visitor->pinned.page, visitor->visible[i],
						 visitor->following_reach);
	visitor->following = is_whole && visitor->following_reach > 0 ? following : NULL;
	visitor->recheck = rows->recheck;
}

/*
 * Takes the scan to one of the page's visible rows, and returns its offset.  Spread over
 * this page's rows, the following page's cache misses cost nothing.
 */
static pg_attribute_always_inline OffsetNumber
reach_row(const Visitor *visitor, int row, int64 *rows_read)
{
	OffsetNumber version = visitor->visible[row];

	if (visitor->following != NULL)
		prefetch_row(visitor->following, version, visitor->following_reach);
	++*rows_read;
	return version;
}

/* return_row(), through the filter. */
static pg_noinline RowResult
next_passing_row(Visitor *visitor, int first, ScanDirection direction, int64 *rows_read)
{
	Filter *filter = visitor->filter;
	Page page = visitor->pinned.page;
	int end = ScanDirectionIsForward(direction) ? visitor->count : -1;
	int row = first;

	while (row != end && !passes(filter, page, reach_row(visitor, row, rows_read)))
		row += direction;
	count_tested(visitor, abs(row - first), row != end);
	visitor->current = row;
	return row == end ? ROW_NONE : return_version(visitor, filter, visitor->visible[row]);
}

/*
 * Returns the first row from "row" on, which exists, that is not rejected.  It is out of
 * line so that learning that a page has no more rows costs only a few instructions.
 */
static pg_noinline RowResult
return_row(Visitor *visitor, ScanDirection direction, int row)
{
	int64 *rows_read =
		compat_row_counter(visitor->pages.relation, visitor->kind == SCAN_SEQUENTIAL);

	if (visitor->filter != NULL && !visitor->recheck)
		return next_passing_row(visitor, row, direction, rows_read);
	visitor->current = row;
	return return_version(visitor, NULL, reach_row(visitor, row, rows_read));
}

RowResult
visitor_next(Visitor *visitor, ScanDirection direction)
{
	int row = visitor->current + direction;

	return (uint32) row < (uint32) visitor->count ? return_row(visitor, direction, row)
												  : ROW_NONE;
}

RowResult
visitor_first(Visitor *visitor, ScanDirection direction)
{
	visitor->current = ScanDirectionIsForward(direction) ? -1 : visitor->count;
	return visitor_next(visitor, direction);
}

int
visitor_upcoming(const Visitor *visitor, RowId *rows, int wanted)
{
	int count = 0;

	for (int row = visitor->current + 1; row < visitor->count && count < wanted; row++)
		rows[count++] = (RowId){.block = visitor->pinned.block,
								.offset = visitor->visible[row],
								.guess = visitor->pinned.buffer};
	return count;
}
