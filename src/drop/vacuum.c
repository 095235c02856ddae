/*
 * vacuum.c
 *		Taking over the truncation at the end of a VACUUM.
 *
 * The server decides whether to truncate, and gets the lock.  Then it measures the table
 * again, and gives up if the size has changed.  That measurement calls one of our
 * methods, which reports another size, so the server lets go of the lock at once.  We
 * truncate when it has returned.  So every option, threshold and failsafe is the
 * server's own, and if the method tells the truth, the server truncates as it always
 * does.
 *
 * The server reports the old size, in pg_class and in its summary.  Both are put right
 * after the truncation.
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
	bool verbose;
	Stage stage;
	BlockNumber blocks;  /* the size at the start */
	DropOutcome outcome; /* once decided: DROP_FAST if the truncation is ours */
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

/* Returns the table's size, or a false one to keep the server from truncating. */
static pg_noinline uint64
measure_for_vacuum(Vacuum *vacuum)
{
	uint64 bytes = drop_server_heap.relation_size(vacuum->table, MAIN_FORKNUM);

	if (vacuum->stage == STAGE_STARTING)
	{
		vacuum->blocks = bytes / BLCKSZ;
		vacuum->stage = STAGE_SCANNING;
	}
	else if (bytes / BLCKSZ == vacuum->blocks && about_to_truncate(vacuum))
	{
		vacuum->stage = STAGE_DECIDED;
		vacuum->outcome = drop_is_on()
							  ? census_obstacle(STORAGE_OF_RELATION(vacuum->table))
							  : DROP_SWITCHED_OFF;
		if (vacuum->outcome == DROP_FAST)
		{
			summary_hold_back(vacuum->verbose);
			return 0;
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

/* The heap's relation_vacuum method.  The caller holds ShareUpdateExclusiveLock. */
void
drop_relation_vacuum(Relation table, struct VacuumParams *params,
					 BufferAccessStrategy strategy)
{
	Vacuum vacuum = {
		.table = table,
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

	if (vacuum.stage != STAGE_DECIDED)
		return;
	if (vacuum.outcome == DROP_FAST)
	{
		blocks = tail_cut(table, vacuum.blocks, strategy, vacuum.verbose ? INFO : DEBUG2);
		if (blocks < vacuum.blocks)
			compat_store_table_size(table, blocks, stored_rows(table));
		summary_send(vacuum.blocks, blocks);
		return;
	}

	/* The server has had its turn, and may have cut something. */
	blocks = RelationGetNumberOfBlocks(table);
	if (blocks < vacuum.blocks)
	{
		drop_count(vacuum.outcome, 1);
		drop_discard_tail(STORAGE_OF_RELATION(table), blocks);
	}
}
