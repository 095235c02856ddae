/*
 * vacuum.c
 *		Taking over the truncation at the end of a VACUUM.
 *
 * The server decides whether to truncate, and gets the lock.  Then it measures the table
 * again, and gives up if the size has changed.  That measurement calls one of our
 * methods, which truncates there and then, so the server finds another size and lets go.
 * So every option, threshold and failsafe is the server's own, and so is the lock.  The
 * vacuum is recorded only afterwards, and one that is cancelled is still due.  If the
 * method does nothing, the server truncates as it always does.
 *
 * The server reports the old size, in pg_class and in its summary.  Both are put right
 * when it has returned.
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
	STAGE_STARTING, /* the server has yet to measure the table */
	STAGE_SCANNING, /* it has not asked for the exclusive lock, or not got it */
	STAGE_DECIDED   /* it has got it, and so wants to truncate */
} Stage;

typedef struct Vacuum
{
	Relation table;
	int references; /* to the table, by VACUUM itself */
	BufferAccessStrategy strategy;
	bool verbose;
	Stage stage;
	BlockNumber blocks;  /* the size at the start */
	BlockNumber kept;    /* the size as we have left it */
	DropOutcome outcome; /* once decided: why the server truncates, or DROP_FAST */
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
	Relation table = vacuum->table;

	return vacuum->stage == STAGE_SCANNING && table->rd_refcnt == vacuum->references &&
		   CheckRelationLockedByMe(table, AccessExclusiveLock, false);
}

/* Returns the table's size, having cut it first if the server is about to. */
static pg_noinline uint64
measure_for_vacuum(Vacuum *vacuum)
{
	uint64 bytes = drop_server_heap.relation_size(vacuum->table, MAIN_FORKNUM);

	if (vacuum->stage == STAGE_STARTING)
	{
		vacuum->blocks = vacuum->kept = bytes / BLCKSZ;
		vacuum->stage = STAGE_SCANNING;
	}
	else if (bytes / BLCKSZ == vacuum->blocks && about_to_truncate(vacuum))
	{
		vacuum->stage = STAGE_DECIDED;
		vacuum->outcome = tail_cut(vacuum->table, vacuum->strategy, &vacuum->kept);
		if (vacuum->kept < vacuum->blocks)
		{
			summary_hold_back(vacuum->verbose);
			return (uint64) vacuum->kept * BLCKSZ;
		}
	}
	return bytes;
}

/* The heap's relation_size method.  Every scan and every plan calls it. */
uint64
drop_relation_size(Relation table, ForkNumber fork)
{
	if (unlikely(running != NULL) && table == running->table && fork == MAIN_FORKNUM)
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

/* Says and stores what the server would have, had it truncated. */
static void
report_truncation(const Vacuum *vacuum)
{
	STOP_POINT("truncate-unlocked");
	compat_store_table_size(vacuum->table, vacuum->kept, stored_rows(vacuum->table));
	ereport(vacuum->verbose ? INFO : DEBUG2,
			errmsg("table \"%s\": truncated %u to %u pages",
				   RelationGetRelationName(vacuum->table), vacuum->blocks, vacuum->kept));
	summary_send(vacuum->blocks, vacuum->kept);
}

/* The heap's relation_vacuum method.  The caller holds ShareUpdateExclusiveLock. */
void
drop_relation_vacuum(Relation table, struct VacuumParams *params,
					 BufferAccessStrategy strategy)
{
	Vacuum vacuum = {
		.table = table,
		.strategy = strategy,
		.verbose = (params->options & VACOPT_VERBOSE) != 0,
		.references = table->rd_refcnt,
	};
	BlockNumber blocks;

	/* Another access method may borrow the heap's methods for its own files. */
	if (params->truncate == VACOPTVALUE_DISABLED || running != NULL ||
		RelationUsesLocalBuffers(table) || table->rd_tableam != GetHeapamTableAmRoutine())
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

	if (vacuum.kept < vacuum.blocks)
		report_truncation(&vacuum);
	if (vacuum.stage != STAGE_DECIDED || vacuum.outcome == DROP_FAST)
		return;

	/* The server has had its turn, and may have cut something. */
	blocks = RelationGetNumberOfBlocks(table);
	if (blocks < vacuum.blocks)
	{
		drop_count(vacuum.outcome, 1);
		drop_discard_tail(STORAGE_OF_RELATION(table), blocks);
	}
}
