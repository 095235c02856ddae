/*
 * stand_in.c
 *		Hears of a node's rescans, marks and end, and builds its bitmap.
 *
 * The server dispatches these by the node's tag, so no node function can catch them.  But
 * each ends in a call through the node's scan descriptor, to the access method of the
 * relation named there.  A served node gets a descriptor that names a blank relation,
 * whose access method is this file.  No real relation is touched.
 */
#include "postgres.h"

#include "access/amapi.h"

#include "compat/executor.h"
#include "executor/stand_in.h"
#include "executor/tid_list.h"
#include "survey/survey.h"

static void
on_rescan(IndexScanDesc desc, ScanKey keys, int nkeys, ScanKey order_keys,
		  int norder_keys)
{
	stand_in_restart(desc->opaque);
}

static void
on_mark(IndexScanDesc desc)
{
	StandIn *scan = desc->opaque;

	btree_mark(&scan->cursor);
}

static void
on_restore(IndexScanDesc desc)
{
	StandIn *scan = desc->opaque;

	scan->moved |= btree_restore(&scan->cursor);
}

/*
 * index_endscan() goes on to release a reference to the relation, so it gets a real one.
 */
static void
on_end(IndexScanDesc desc)
{
	StandIn *scan = desc->opaque;

	stand_in_restart(scan);
	desc->indexRelation = scan->cursor.pages.relation;
	RelationIncrementReferenceCount(desc->indexRelation);
}

static int64
on_get_bitmap(IndexScanDesc desc, TIDBitmap *bitmap)
{
	StandIn *scan = desc->opaque;
	BtreeCursor *cursor = &scan->cursor;
	int64 total = 0;

	stand_in_begin(scan);
	cursor->wanted = ROWS_MAX_DEPTH;
	while (btree_next_batch(cursor, SIDE_HIGH))
	{
		const Batch *batch = cursor->batch;

		if (scan->list != NULL)
			tid_list_add(scan->list, bitmap, batch->tids, batch->count);
		else
			tbm_add_tuples(bitmap, batch->tids, batch->count, false);
		total += batch->count;
		stand_in_count_searches(scan, batch->searches);
		stand_in_count_batch(scan);
	}
	stand_in_count_rest(scan);
	pgstat_count_index_tuples(cursor->pages.relation, total);
	return total;
}

static IndexAmRoutine routine = {.type = T_IndexAmRoutine,
								 .amrescan = on_rescan,
								 .ammarkpos = on_mark,
								 .amrestrpos = on_restore,
								 .amendscan = on_end,
								 .amgetbitmap = on_get_bitmap};
static RelationData blank_relation = {.rd_indam = &routine};

static void
take_counts(SurveyCounts *sum, Pages *pages)
{
	if (pages == NULL)
		return;
	sum->copy_hits += pages->counts.copy_hits;
	sum->located_hits += pages->counts.located_hits;
	sum->misses += pages->counts.misses;
	pages->counts = (PageCounts){0};
}

/*
 * Moves served scans' counts to the survey.  It reads no relation, and raises no error.
 */
void
report_pages(Oid index_id, uint64 scans, Pages *first, Pages *second)
{
	SurveyCounts counts = {.scans = scans};

	take_counts(&counts, first);
	take_counts(&counts, second);
	survey_add(index_id, NULL, &counts);
}

void
stand_in_report(StandIn *scan)
{
	report_pages(scan->index_id, scan->scans, &scan->cursor.pages,
				 scan->rows != NULL ? &scan->rows->pages : NULL);
	scan->scans = 0;
}

/* The query's memory is going.  After an error the resource owner may have been first. */
static void
on_memory_reset(void *arg)
{
	StandIn *scan = arg;

	btree_close(&scan->cursor);
	if (scan->rows != NULL)
		rows_close(scan->rows);
	stand_in_report(scan);
}

/* Returns the descriptor for the node.  The current memory context is the query's. */
IndexScanDesc
stand_in_open(StandIn *scan, PlanState *node, Relation index, const ScanKeyData *keys,
			  int nkeys, uint8 options, NestLoopState *loop)
{
	IndexScanDesc desc = palloc0(sizeof(IndexScanDescData));

	BUFFERS_ASSERT(CurrentMemoryContext == node->state->es_query_cxt);
	pool_attach();
	btree_open(&scan->cursor, index, keys, nkeys, options);
	scan->rows = NULL;
	scan->begun = scan->moved = false;
	scan->list = NULL;
	scan->sight = (Foresight){.loop = loop, .node = node};
	scan->index_id = RelationGetRelid(index);
	scan->searches = compat_search_counter(node);
	scan->scans = scan->batches = 0;
	scan->on_end = (MemoryContextCallback){.func = on_memory_reset, .arg = scan};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &scan->on_end);

	desc->indexRelation = &blank_relation;
	desc->xs_snapshot = node->state->es_snapshot;
	desc->numberOfKeys = nkeys;
	desc->opaque = scan;
	return desc;
}
