/*
 * in_place.c
 *		TRUNCATE of a table whose files are new in this subtransaction.
 *
 * The server empties such a table in place: it calls our method, and then truncates
 * and rebuilds each index in the table's list, with a scan for each.  It does the
 * same for the TOAST table.  No method stands between it and an index's truncation,
 * so we do the indexes too, and leave it an empty list.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/index.h"
#include "storage/lmgr.h"
#include "utils/inval.h"

#include "drop/internal.h"

/* With a dummy description, as in the server: no index expression may run here. */
static void
empty_index(Relation table, Relation index)
{
	IndexInfo *description = BuildDummyIndexInfo(index);

	drop_truncate(index, 0);
	index_build(table, index, description, true, false);
}

/*
 * Make the table's cache entry list no index, until the invalidation queued here
 * rebuilds it.  A row stored before then would be missing from the indexes.  But
 * the statement fires no more triggers, and it ends the command before it returns
 * or runs any index expression.  An abort discards the new files, and so the entry.
 */
static void
hide_indexes(Relation table)
{
	CacheInvalidateRelcache(table);
	list_free(table->rd_indexlist);
	table->rd_indexlist = NIL;
	table->rd_indexvalid = true;
	STOP_POINT("truncate-indexes-hidden");
}

/* Unless we may empty them all, the server is about to. */
static void
empty_indexes(Relation table, bool ours)
{
	List *oids = RelationGetIndexList(table);
	List *indexes = NIL;
	ListCell *cell;

	foreach (cell, oids)
	{
		Relation index = index_open(lfirst_oid(cell), AccessExclusiveLock);

		indexes = lappend(indexes, index);
		ours = ours && drop_can_truncate(index);
	}
	foreach (cell, indexes)
	{
		Relation index = lfirst(cell);

		if (ours)
			empty_index(table, index);
		else
			drop_note_truncation(index, 0, false);
		index_close(index, NoLock);
	}
	if (ours && indexes != NIL)
		hide_indexes(table);
	list_free(indexes);
	list_free(oids);
}

/* The heap's relation_nontransactional_truncate method. */
void
drop_truncate_in_place(Relation table)
{
	/* Another access method may borrow the heap's methods for its own files. */
	if (table->rd_tableam != GetHeapamTableAmRoutine() || RelationUsesLocalBuffers(table))
	{
		drop_server_heap.relation_nontransactional_truncate(table);
		return;
	}
	BUFFERS_ASSERT(CheckRelationLockedByMe(table, AccessExclusiveLock, false));

	if (drop_can_truncate(table))
	{
		drop_truncate(table, 0);
		empty_indexes(table, drop_truncate_ends_quietly());
	}
	else
	{
		drop_server_heap.relation_nontransactional_truncate(table);
		drop_note_truncation(table, 0, false);
		empty_indexes(table, false);
	}
}
