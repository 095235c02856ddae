/*
 * inserts.c
 *		Watches insertions into B-trees, for a row's other indexes and COPY's next rows.
 *
 * An index's table of functions is part of this backend's relation cache.  We put our own
 * in place of its aminsert.  That needs no undoing: it always goes on to the server's,
 * and keeps nothing that belongs to the index.  A rebuilt cache entry has the server's
 * again.
 *
 * When a row comes to its first index it is in the table, with the keys of the others.
 * COPY has then put up to 1,000 more rows after it.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/nbtree.h"
#include "access/tableam.h"
#include "catalog/catalog.h"
#include "partitioning/partdesc.h"
#include "utils/memutils.h"

#include "ahead/internal.h"
#include "base/base.h"
#include "base/utility.h"
#include "compat/hooks.h"

/* COPY fills the gaps in a table's pages in rising order, so many pages apart at most. */
#define MAX_GAP 256

/* Watching a partition takes its catalog entries, which a small COPY may never need. */
#define PARTITIONS_ON_SPECULATION 16
#define MAX_PARTITIONS 1024
#define MAX_COPY_INDEXES 256

/* The row at "tid" and those that its transaction has put after it. */
typedef struct FollowingRows
{
	Feed feed;
	Pages pages;
	ItemPointerData tid;
	int offset; /* on the image's page */
	TransactionId writer;
	PageImage image;
} FollowingRows;

typedef struct CopyIndex
{
	Oid index;
	Lookahead *lookahead; /* may be NULL */
	FollowingRows rows;
} CopyIndex;

typedef struct Copy
{
	MemoryContext memory;
	const ErrorContextCallback *level; /* functions run their queries at a deeper one */
	bool has_table;
	bool notes_rows; /* for the checks of foreign keys */
	List *indexes;
} Copy;

bool row_is_advised;

static const bool *lookups_are_on;
static Copy *running_copy;
static ExecutorCheckPerms_hook_type previous_permissions_hook;

static bool
go_to_row(FollowingRows *self)
{
	const HeapTupleHeaderData *row = image_go_to_row(&self->image, self->offset, false);

	if (row != NULL && !TransactionIdIsValid(self->writer))
		self->writer = row->t_choice.t_heap.t_xmin;
	return row != NULL && row->t_choice.t_heap.t_xmin == self->writer;
}

static void
following_restart(Feed *feed)
{
	FollowingRows *self = (FollowingRows *) feed;

	self->image.block = InvalidBlockNumber;
	self->offset = ItemPointerGetOffsetNumber(&self->tid);
	self->writer = InvalidTransactionId;
	if (!image_load(&self->image, &self->pages, ItemPointerGetBlockNumber(&self->tid)) ||
		!go_to_row(self))
		self->image.block = InvalidBlockNumber;
}

/* The last page of COPY's batch is the one that the server would fill next. */
static bool
following_advance(Feed *feed)
{
	FollowingRows *self = (FollowingRows *) feed;
	BlockNumber last = RelationGetTargetBlock(self->pages.relation);
	BlockNumber block = self->image.block;

	for (int gap = 0; block != InvalidBlockNumber; gap++)
	{
		while (self->offset < image_last_item(&self->image))
		{
			self->offset++;
			if (go_to_row(self))
				return true;
		}
		if (block == last || gap == MAX_GAP)
			break;
		if (pages_have_buffer(&self->pages, ++block) &&
			image_load(&self->image, &self->pages, block))
			self->offset = InvalidOffsetNumber;
	}
	self->image.block = InvalidBlockNumber;
	return false;
}

static bool
following_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	const FollowingRows *self = (FollowingRows *) feed;

	return image_column(&self->image, RelationGetDescr(self->pages.relation), number,
						value);
}

static void
following_rows_init(FollowingRows *rows, Relation table, ItemPointer tid)
{
	rows->feed = (Feed){.restart = following_restart,
						.advance = following_advance,
						.column = following_column};
	rows->pages = pages_open_for_advice(table);
	rows->tid = *tid;
}

/* Advises the row's leaf in each of the table's indexes but "first". */
static void
advise_other_indexes(Relation first, Relation table, ItemPointer tid)
{
	MemoryContext memory = AllocSetContextCreate(
		CurrentMemoryContext, "buffers row's keys", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	FollowingRows *row = palloc(sizeof(FollowingRows));
	ListCell *cell;

	following_rows_init(row, table, tid);
	following_restart(&row->feed);
	foreach (cell,
			 row->image.block != InvalidBlockNumber ? RelationGetIndexList(table) : NIL)
	{
		Relation index = lfirst_oid(cell) != RelationGetRelid(first)
							 ? open_if_free(lfirst_oid(cell))
							 : NULL;

		if (index != NULL && index_is_plain_btree(index))
		{
			KeyShape shape = shape_of_entries(index);
			Lookahead *lookahead =
				lookahead_open(index, table, &shape, (LookaheadOptions){0});
			NullableDatum key[INDEX_MAX_KEYS];

			if (lookahead != NULL && key_of_row(&row->feed, &shape, key))
				lookahead_step(lookahead, key, false);
		}
		close_and_unlock(index);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

static CopyIndex *
find_copy_index(Copy *copy, Relation index, Relation table)
{
	KeyShape shape = shape_of_entries(index);
	MemoryContext caller;
	CopyIndex *found;
	ListCell *cell;

	foreach (cell, copy->indexes)
		if ((found = lfirst(cell))->index == RelationGetRelid(index))
			return found;
	if (list_length(copy->indexes) == MAX_COPY_INDEXES)
		return NULL;

	caller = MemoryContextSwitchTo(copy->memory);
	found = palloc(sizeof(CopyIndex));
	found->index = RelationGetRelid(index);
	found->lookahead =
		lookahead_open(index, table, &shape,
					   (LookaheadOptions){.feed = &found->rows.feed, .is_sure = true});
	copy->indexes = lappend(copy->indexes, found);
	MemoryContextSwitchTo(caller);
	return found;
}

/* Says whether the index's leaf was advised before the row came. */
static bool
advise_for_copy(Copy *copy, Relation index, const Datum *values, const bool *nulls,
				Relation table, ItemPointer tid)
{
	CopyIndex *ours =
		index_is_plain_btree(index) ? find_copy_index(copy, index, table) : NULL;
	NullableDatum key[INDEX_MAX_KEYS];

	if (ours == NULL || ours->lookahead == NULL)
		return false;
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		key[i] = (NullableDatum){values[i], nulls[i]};
	following_rows_init(&ours->rows, table, tid);
	lookahead_reopen(ours->lookahead, index, table);
	return lookahead_step(ours->lookahead, key, false);
}

/* Is this the first index that hears of the row? */
static bool
is_new_row(Relation table, ItemPointer tid)
{
	static Oid last_table;
	static ItemPointerData last_tid;
	bool is_new = RelationGetRelid(table) != last_table ||
				  memcmp(tid, &last_tid, sizeof(last_tid)) != 0;

	last_table = RelationGetRelid(table);
	last_tid = *tid;
	return is_new;
}

/* Is it COPY that writes this row, and not a trigger's query or the TOAST code? */
static bool
is_from_copy(Relation table)
{
	return running_copy != NULL && table->rd_rel->relkind == RELKIND_RELATION &&
		   error_context_stack != NULL &&
		   error_context_stack->previous == running_copy->level;
}

static bool
insert_entry(Relation index, Datum *values, bool *nulls, ItemPointer tid, Relation table,
			 IndexUniqueCheck check, bool is_unchanged, struct IndexInfo *info)
{
	ReadTimer timer;
	bool is_unique;

	if (is_from_copy(table) && running_copy->notes_rows)
		written_rows_add(RelationGetRelid(table), *tid, CMD_INSERT);
	if (reads_are_slow() && buffers_enabled && *lookups_are_on &&
		table->rd_tableam == GetHeapamTableAmRoutine() && check != UNIQUE_CHECK_EXISTING)
	{
		bool is_advised = is_from_copy(table) ? advise_for_copy(running_copy, index,
																values, nulls, table, tid)
											  : row_is_advised;

		if (is_new_row(table, tid) && !is_advised)
			advise_other_indexes(index, table, tid);
	}
	else if (is_from_copy(table) && check != UNIQUE_CHECK_EXISTING && info != NULL)
		prefetch_for_copy(info, index, table, tid, (NullableDatum){values[0], nulls[0]});
	read_timer_start(&timer);
	is_unique = btinsert(index, values, nulls, tid, table, check, is_unchanged, info);
	read_timer_stop(&timer);
	return is_unique;
}

/* Hooks insertions into the index, if it is a B-tree that nobody else watches. */
void
inserts_watch(Relation index)
{
	if (index->rd_indam != NULL && index->rd_indam->aminsert == btinsert &&
		!IsCatalogRelation(index))
		index->rd_indam->aminsert = insert_entry;
}

/* Watches a table's indexes, or its last partitions'.  Returns the tables left. */
static int
watch_table(Oid id, int most)
{
	Relation table = open_if_free(id);
	ListCell *cell;

	if (table != NULL && table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		PartitionDesc partitions = RelationGetPartitionDesc(table, true);
		int count = partitions->nparts;
		Oid *ids = palloc(sizeof(Oid) * (Size) count);

		memcpy(ids, partitions->oids, sizeof(Oid) * (Size) count);
		while (most > 0 && count > 0)
			most = watch_table(ids[--count], most);
	}
	else if (table != NULL)
		foreach (cell, RelationGetIndexList(table))
		{
			Relation index = open_if_free(lfirst_oid(cell));

			if (index != NULL)
				inserts_watch(index);
			close_and_unlock(index);
		}
	close_and_unlock(table);
	return most - 1;
}

/* Call this once COPY has locked its table.  It opens partitions only as rows come. */
static void
begin_copy(Copy *copy, Oid id)
{
	static Oid last_partitioned;
	Relation table = RelationIdGetRelation(id);
	bool is_partitioned = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;

	copy->has_table = true;
	copy->notes_rows = has_foreign_key_triggers(table, CMD_INSERT);
	if (copy->notes_rows)
		written_rows_make_room();
	if (copy->notes_rows && table->rd_rel->relkind == RELKIND_RELATION &&
		!table->rd_rel->relhasindex)
		written_rows_add_from(id, Max(RelationGetNumberOfBlocks(table), 1) - 1);
	if (!is_partitioned || id != last_partitioned || reads_are_slow())
		watch_table(id,
					reads_are_slow() ? MAX_PARTITIONS : PARTITIONS_ON_SPECULATION + 1);
	if (is_partitioned)
		last_partitioned = id;
	RelationClose(table);
}

static bool
on_permissions_check(COMPAT_PERMISSIONS_PARAMETERS)
{
	if (previous_permissions_hook != NULL &&
		!previous_permissions_hook(COMPAT_PERMISSIONS_ARGUMENTS))
		return false;
	if (unlikely(running_copy != NULL) && !running_copy->has_table &&
		error_context_stack == running_copy->level && list_length(range_table) == 1)
		begin_copy(running_copy, linitial_node(RangeTblEntry, range_table)->relid);
	return true;
}

static pg_noinline void
run_copy(UtilityCall *call)
{
	Copy *outer = running_copy;
	Copy copy = {.memory = AllocSetContextCreate(CurrentMemoryContext, "buffers COPY",
												 ALLOCSET_DEFAULT_SIZES),
				 .level = error_context_stack};

	running_copy = &copy;
	PG_TRY();
	{
		utility_continue(call);
	}
	PG_FINALLY();
	{
		running_copy = outer;
	}
	PG_END_TRY();
	MemoryContextDelete(copy.memory);
}

static void
on_utility(UtilityCall *call)
{
	Node *statement = call->plan->utilityStmt;

	if (IsA(statement, CopyStmt) && castNode(CopyStmt, statement)->is_from &&
		buffers_enabled && *lookups_are_on)
		run_copy(call);
	else
		utility_continue(call);
}

/* Called at preload, with the setting buffers.lookups. */
void
inserts_init(const bool *is_on)
{
	lookups_are_on = is_on;
	base_add_utility_step(on_utility);
	previous_permissions_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = on_permissions_check;
}
