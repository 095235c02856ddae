/*
 * vacuum.c
 *		Clearing the pool of the pages that VACUUM has cut off a table.
 *
 * VACUUM and autovacuum give each table, partition and TOAST table a transaction
 * of its own.  No hook names the table, but its lock does.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/progress.h"
#include "storage/bufmgr.h"
#include "utils/backend_status.h"
#include "utils/rel.h"

#include "drop/internal.h"

/*
 * The relations on which this process holds ShareUpdateExclusiveLock, a mode
 * that never takes the lock manager's fast path.  The caller holds no lock
 * manager partition.
 */
static List *
relations_locked_for_vacuum(void)
{
	List *relations = NIL;

	for (int partition = 0; partition < NUM_LOCK_PARTITIONS; partition++)
	{
		PROCLOCK *held = NULL;

		LWLockAcquire(LockHashPartitionLockByIndex(partition), LW_SHARED);
		while ((held = next_proclock(&MyProc->myProcLocks[partition], held)) != NULL)
		{
			const LOCKTAG *tag = &held->tag.myLock->tag;

			if (tag->locktag_type == LOCKTAG_RELATION &&
				(held->holdMask & LOCKBIT_ON(ShareUpdateExclusiveLock)))
				relations = lappend_oid(relations, tag->locktag_field2);
		}
		LWLockRelease(LockHashPartitionLockByIndex(partition));
	}
	return relations;
}

/*
 * Discarding visits all of a table's cached pages, so it is spared when VACUUM's
 * progress report, which only this process writes, began with no greater size.
 */
static bool
may_have_shrunk_to(BlockNumber blocks)
{
	return !pgstat_track_activities ||
		   blocks < MyBEEntry->st_progress_param[PROGRESS_VACUUM_TOTAL_HEAP_BLKS];
}

/* Call before the commit of a VACUUM's transaction, which still holds its lock. */
void
drop_discard_vacuumed_tails(void)
{
	List *relations = relations_locked_for_vacuum();
	ListCell *cell;

	foreach (cell, relations)
	{
		Relation rel = try_relation_open(lfirst_oid(cell), NoLock);

		/* SKIP_LOCKED keeps its lock on a table that turned out to be gone. */
		if (rel == NULL)
			continue;
		if (RELKIND_HAS_TABLE_AM(rel->rd_rel->relkind) && RelationIsPermanent(rel))
		{
			BlockNumber blocks = RelationGetNumberOfBlocks(rel);

			if (may_have_shrunk_to(blocks))
				drop_discard_tail(STORAGE_OF_RELATION(rel), blocks);
		}
		relation_close(rel, NoLock);
	}
	list_free(relations);
}
