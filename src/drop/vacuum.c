/*
 * vacuum.c
 *		Taking over the truncation at the end of a VACUUM.
 *
 * The server decides whether to truncate, and gets the lock.  Then it measures the
 * table again, and gives up if the size has changed.  That measurement calls one of
 * our methods, which cuts the empty pages off and returns the new size.  So every
 * option, threshold and failsafe is the server's own, and if the method does
 * nothing, the server truncates as it always does.
 *
 * The server goes on to report the old size, in pg_class and in its summary.  Both
 * are put right when it returns.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"

#include "compat/vacuum.h"
#include "drop/internal.h"

typedef enum Stage
{
	STAGE_STARTING,   /* the server has yet to measure the table */
	STAGE_SCANNING,   /* it has not asked for the exclusive lock, or not got it */
	STAGE_SERVER_CUT, /* it has, and the truncation was left to it */
	STAGE_OUR_CUT
} Stage;

typedef struct Vacuum
{
	Tail tail;
	Stage stage;
	BlockNumber blocks_before;
	int references; /* to the table, by VACUUM itself */
} Vacuum;

/* The VACUUM that the server is running, or NULL. */
static Vacuum *running;

/*
 * Is this the measurement before the truncation?  An index's function, or a scan
 * of a catalog that an invalidation causes, would have opened the table again.
 */
static bool
about_to_truncate(const Vacuum *vacuum)
{
	Relation table = vacuum->tail.table;

	return vacuum->stage == STAGE_SCANNING && table->rd_refcnt == vacuum->references &&
		   CheckRelationLockedByMe(table, AccessExclusiveLock, false);
}

/* Returns the size that the table has afterwards. */
static pg_noinline uint64
measure_for_vacuum(Vacuum *vacuum)
{
	Tail *tail = &vacuum->tail;
	uint64 bytes = drop_server_heap.relation_size(tail->table, MAIN_FORKNUM);

	if (vacuum->stage == STAGE_STARTING)
	{
		vacuum->blocks_before = tail->blocks = bytes / BLCKSZ;
		vacuum->stage = STAGE_SCANNING;
	}
	else if (bytes / BLCKSZ == vacuum->blocks_before && about_to_truncate(vacuum))
	{
		vacuum->stage = STAGE_SERVER_CUT;
		if (drop_can_truncate(tail->table))
			tail_cut(tail);
		if (tail->blocks < vacuum->blocks_before)
		{
			vacuum->stage = STAGE_OUR_CUT;
			summary_hold_back(tail->message_level == INFO);
			return (uint64) tail->blocks * BLCKSZ;
		}
	}
	return bytes;
}

/* The heap's relation_size method.  Every scan and every plan calls it. */
uint64
drop_relation_size(Relation table, ForkNumber fork)
{
	if (unlikely(running != NULL) && table == running->tail.table && fork == MAIN_FORKNUM)
		return measure_for_vacuum(running);
	return drop_server_heap.relation_size(table, fork);
}

/* The row count that VACUUM has just stored in place, which no cache may have yet. */
static double
stored_rows(Relation table)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	double rows;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationGetRelid(table)));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, NULL, 1, &key);
	row = systable_getnext(scan);
	if (!HeapTupleIsValid(row))
		elog(ERROR, "could not find the pg_class row of relation %u",
			 RelationGetRelid(table));
	rows = ((Form_pg_class) GETSTRUCT(row))->reltuples;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return rows;
}

/* The heap's relation_vacuum method.  The caller holds ShareUpdateExclusiveLock. */
void
drop_relation_vacuum(Relation table, struct VacuumParams *params,
					 BufferAccessStrategy strategy)
{
	Vacuum vacuum = {
		.tail.table = table,
		.tail.strategy = strategy,
		.tail.message_level = params->options & VACOPT_VERBOSE ? INFO : DEBUG2,
		.references = table->rd_refcnt,
	};

	/* Another access method may borrow the heap's methods for its own files. */
	if (params->truncate == VACOPTVALUE_DISABLED || running != NULL ||
		table->rd_tableam != GetHeapamTableAmRoutine())
	{
		drop_server_heap.relation_vacuum(table, params, strategy);
		return;
	}
	BUFFERS_ASSERT(CheckRelationLockedByMe(table, ShareUpdateExclusiveLock, true));

	running = &vacuum;
	PG_TRY();
	{
		drop_server_heap.relation_vacuum(table, params, strategy);
	}
	PG_FINALLY();
	{
		running = NULL;
		summary_stop_holding();
	}
	PG_END_TRY();

	if (vacuum.stage == STAGE_OUR_CUT)
	{
		STOP_POINT("truncate-unlocked");
		tail_finish(&vacuum.tail, vacuum.blocks_before);
		compat_store_table_size(table, vacuum.tail.blocks, stored_rows(table));
		summary_send(vacuum.blocks_before, vacuum.tail.blocks);
	}
	else if (vacuum.stage == STAGE_SERVER_CUT)
	{
		BlockNumber blocks = RelationGetNumberOfBlocks(table);

		if (blocks < vacuum.blocks_before)
			drop_note_truncation(table, blocks, false);
	}
}
