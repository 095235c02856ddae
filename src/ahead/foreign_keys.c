/*
 * foreign_keys.c
 *		Supplies the keys for the checks and cascades of foreign keys.
 *
 * The server runs one query for each row and constraint, after all the rows have been
 * written, and in their order.  We note where those rows are as they are inserted or
 * deleted.  When such a query begins a search, its key shows how far the checks are.
 *
 * The notes last for the transaction, since checks may be deferred to its end.  No
 * relation stays open from one check to the next.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "ahead/internal.h"

#define FIRST_RUNS 16
#define MAX_RUNS 32768
#define MAX_CHECKS 64
#define MAX_CONSTRAINTS 8

/* Rows that follow each other on a page. */
typedef struct Run
{
	Oid table;
	BlockNumber block;
	OffsetNumber first; /* InvalidOffsetNumber for all rows from this page on */
	uint16 count;       /* of rows; or in that case of pages, with 0 for all */
	CmdType command;
} Run;

/* The searches of one index.  As a feed, it has the columns of that index's table. */
typedef struct Check
{
	Feed feed;
	Oid index;
	KeyShape shape;
	Lookahead *lookahead; /* may be NULL */
	Relation searched;    /* the index's table */

	/* Where the feed is. */
	int run;
	BlockNumber page; /* counted from the run's */
	int row;          /* likewise, from 1 */
	int constraint;

	/* Which of a written row's columns each constraint has for each column of the key. */
	Oid mapped_table;
	CmdType mapped_command;
	int nconstraints;
	AttrNumber columns[MAX_CONSTRAINTS][INDEX_MAX_KEYS];

	Relation written; /* open only during one step */
	BlockNumber nblocks;
	Pages pages;
	PageImage image;
} Check;

typedef struct Notes
{
	MemoryContext memory;
	MemoryContextCallback on_reset;
	Run *runs;
	int nruns; /* at least 1 */
	int capacity;
	List *checks;
} Notes;

static Notes *notes;

/* A user's trigger may have the same function, with another kind of constraint. */
static bool
is_foreign_key_trigger(const Trigger *trigger, CmdType command)
{
	if (!trigger->tgisinternal)
		return false;
	return command == CMD_INSERT
			   ? TRIGGER_FOR_INSERT(trigger->tgtype) &&
					 RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_FK
			   : command == CMD_DELETE && TRIGGER_FOR_DELETE(trigger->tgtype) &&
					 RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK;
}

bool
has_foreign_key_triggers(Relation table, CmdType command)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		if (is_foreign_key_trigger(&table->trigdesc->triggers[i], command))
			return true;
	return false;
}

static void
forget_notes(void *argument)
{
	notes = NULL;
}

/* Call this as a statement begins.  A cascade adds to the notes of its cause. */
void
written_rows_make_room(void)
{
	if (notes != NULL && notes->nruns == MAX_RUNS && !InNoForceRLSOperation())
		MemoryContextDelete(notes->memory);
}

static void
add_run(Run run)
{
	if (notes == NULL)
	{
		MemoryContext memory = AllocSetContextCreate(
			TopTransactionContext, "buffers written rows", ALLOCSET_DEFAULT_SIZES);
		Notes *made = MemoryContextAlloc(memory, sizeof(Notes));

		*made = (Notes){.memory = memory,
						.on_reset.func = forget_notes,
						.runs = MemoryContextAlloc(memory, sizeof(Run) * FIRST_RUNS),
						.capacity = FIRST_RUNS};
		MemoryContextRegisterResetCallback(memory, &made->on_reset);
		notes = made;
	}
	if (notes->nruns == notes->capacity && notes->capacity < MAX_RUNS)
	{
		notes->runs = repalloc(notes->runs, sizeof(Run) * 2 * (Size) notes->capacity);
		notes->capacity *= 2;
	}
	if (notes->nruns < notes->capacity)
		notes->runs[notes->nruns++] = run;
}

/* Has a run take in the one row of another, if that is its last or the next. */
static bool
extend_run(Run *run, const Run *row)
{
	if (run->table != row->table || run->block != row->block ||
		run->command != row->command || run->first == InvalidOffsetNumber ||
		(uint32) (run->first + run->count - row->first) > 1)
		return false;
	run->count = (uint16) (row->first - run->first + 1);
	return true;
}

/* Notes a row that has been inserted or deleted, unless it is the last that was noted. */
void
written_rows_add(Oid table, ItemPointerData row, CmdType command)
{
	Run run = {table, ItemPointerGetBlockNumberNoCheck(&row), row.ip_posid, 1, command};

	if (OidIsValid(table) && ItemPointerIsValid(&row) &&
		(notes == NULL || !extend_run(&notes->runs[notes->nruns - 1], &run)))
		add_run(run);
}

/*
 * Notes that rows are about to be appended to a table, from this page on.  The last such
 * run ends there, or a search through the notes would pass each row once for each run.
 */
void
written_rows_add_from(Oid table, BlockNumber first)
{
	for (int i = notes != NULL ? notes->nruns - 1 : -1; i >= 0; i--)
	{
		Run *run = &notes->runs[i];

		if (run->table != table || run->first != InvalidOffsetNumber)
			continue;
		if (run->count == 0 && first - run->block < PG_UINT16_MAX)
			run->count = (uint16) (first - run->block + 1);
		break;
	}
	add_run((Run){table, first, InvalidOffsetNumber, 0, CMD_INSERT});
}

/* Finds the written table's columns for a constraint.  False if one is missing. */
static bool
map_constraint(const Check *check, const Trigger *trigger, AttrNumber *columns)
{
	HeapTuple row = SearchSysCache1(CONSTROID, ObjectIdGetDatum(trigger->tgconstraint));
	AttrNumber keys[2][INDEX_MAX_KEYS]; /* the referencing columns, and the referenced */
	int ours = check->mapped_command == CMD_DELETE;
	int nkeys;

	if (!HeapTupleIsValid(row))
		return false;
	DeconstructFkConstraintRow(row, &nkeys, keys[0], keys[1], NULL, NULL, NULL, NULL,
							   NULL);
	ReleaseSysCache(row);

	for (int i = 0; i < check->shape.ncolumns; i++)
	{
		AttrNumber number = check->shape.columns[i];
		TupleDesc searched = RelationGetDescr(check->searched);
		AttrNumber other =
			number <= searched->natts
				? get_attnum(trigger->tgconstrrelid,
							 NameStr(TupleDescAttr(searched, number - 1)->attname))
				: InvalidAttrNumber;

		columns[i] = InvalidAttrNumber;
		for (int key = 0; key < nkeys; key++)
			if (keys[!ours][key] == other)
				columns[i] = keys[ours][key];
		if (columns[i] == InvalidAttrNumber ||
			!IsBinaryCoercible(get_atttype(check->mapped_table, columns[i]),
							   check->shape.types[i]))
			return false;
	}
	return true;
}

/* Opens the run's table, and lists its constraints on the searched one as they fire. */
static void
open_written(Check *check, const Run *run)
{
	Oid searched = RelationGetRelid(check->searched);
	TriggerDesc *triggers;
	List *names;

	close_and_unlock(check->written);
	check->written = NULL;
	check->mapped_table = run->table;
	check->mapped_command = run->command;
	check->nconstraints = 0;
	check->image.block = InvalidBlockNumber;
	if ((check->written = open_if_free(run->table)) == NULL ||
		check->written->rd_tableam != GetHeapamTableAmRoutine())
		return;

	check->nblocks = RelationGetNumberOfBlocks(check->written);
	check->pages = pages_open_for_advice(check->written);
	triggers = CopyTriggerDesc(check->written->trigdesc);
	names =
		check->searched->rd_rel->relispartition ? get_partition_ancestors(searched) : NIL;
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (check->nconstraints < MAX_CONSTRAINTS &&
			is_foreign_key_trigger(trigger, run->command) &&
			(trigger->tgconstrrelid == searched ||
			 list_member_oid(names, trigger->tgconstrrelid)))
			check->nconstraints +=
				map_constraint(check, trigger, check->columns[check->nconstraints]);
	}
	FreeTriggerDesc(triggers);
	list_free(names);
}

/* Goes to the feed's row in a run, or to the first after it.  False if there is none. */
static bool
go_to_row(Check *check, const Run *run)
{
	bool is_open_ended = run->first == InvalidOffsetNumber;
	BlockNumber end = !is_open_ended   ? run->block + 1
					  : run->count > 0 ? run->block + run->count
									   : check->nblocks;

	for (; run->block + check->page < end; check->page++, check->row = 1)
	{
		BlockNumber block = run->block + check->page;

		CHECK_FOR_INTERRUPTS();
		if ((check->feed.is_seeking && !pages_have_buffer(&check->pages, block)) ||
			!image_load(&check->image, &check->pages, block))
			continue;
		for (;
			 check->row <= (is_open_ended ? image_last_item(&check->image) : run->count);
			 check->row++)
			if (image_go_to_row(&check->image, Max(run->first, 1) + check->row - 1,
								false))
				return true;
		if (block == end - 1)
			break; /* the page may yet get more rows */
	}
	return false;
}

static bool
check_advance(Feed *feed)
{
	Check *check = (Check *) feed;

	for (check->constraint++;;
		 check->run++, check->page = 0, check->row = 1, check->constraint = 0)
	{
		const Run *run = &notes->runs[check->run];

		CHECK_FOR_INTERRUPTS();
		if (run->table != check->mapped_table || run->command != check->mapped_command)
			open_written(check, run);
		if (check->constraint >= check->nconstraints)
		{
			check->row++;
			check->constraint = 0;
		}
		if (check->nconstraints > 0 && go_to_row(check, run))
			return true;

		/* The last run may yet grow. */
		if (check->run == notes->nruns - 1)
		{
			check->constraint = -1;
			return false;
		}
	}
}

static bool
check_column(Feed *feed, AttrNumber number, NullableDatum *value)
{
	const Check *check = (Check *) feed;

	for (int i = 0; i < check->shape.ncolumns; i++)
		if (check->shape.columns[i] == number)
			return image_column(&check->image, RelationGetDescr(check->written),
								check->columns[check->constraint][i], value);
	return false;
}

static Check *
find_check(Relation index, Relation table, const KeyShape *shape)
{
	MemoryContext caller;
	ListCell *cell;
	Check *check;

	foreach (cell, notes->checks)
		if ((check = lfirst(cell))->index == RelationGetRelid(index) &&
			check->shape.ncolumns == shape->ncolumns &&
			memcmp(check->shape.types, shape->types,
				   sizeof(Oid) * (Size) shape->ncolumns) == 0)
			return check;
	if (list_length(notes->checks) == MAX_CHECKS)
		return NULL;

	caller = MemoryContextSwitchTo(notes->memory);
	check = palloc0(sizeof(Check));
	check->feed = (Feed){.advance = check_advance, .column = check_column};
	check->index = RelationGetRelid(index);
	check->shape = *shape;
	check->row = 1;
	check->constraint = -1;
	check->lookahead = lookahead_open(
		index, table, shape,
		(LookaheadOptions){.feed = &check->feed, .is_sure = true, .is_routed = true});
	notes->checks = lappend(notes->checks, check);
	MemoryContextSwitchTo(caller);
	return check;
}

/*
 * Call this as a search begins in a query that the server runs for a foreign key.  The
 * shape's columns are the table's.  What this allocates is of no use afterwards.
 */
void
foreign_key_check_begins(Relation index, Relation table, const KeyShape *shape,
						 const NullableDatum *key)
{
	Check *check = notes != NULL && (notes->nruns > 1 || notes->runs->count != 1)
					   ? find_check(index, table, shape)
					   : NULL;

	if (check == NULL || check->lookahead == NULL)
		return;

	/* An error in the last step has left these behind, and has closed the relation. */
	check->written = NULL;
	check->mapped_table = InvalidOid;
	check->searched = table;
	lookahead_reopen(check->lookahead, index, table);
	lookahead_step(check->lookahead, key, true);
	close_and_unlock(check->written);
}
