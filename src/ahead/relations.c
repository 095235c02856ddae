/*
 * relations.c
 *		What read-ahead needs to know of tables and indexes, learnt without waiting.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "storage/lmgr.h"
#include "utils/partcache.h"

#include "ahead/internal.h"

/* Opens and locks a relation, or returns NULL if that would wait or if it is gone. */
Relation
open_if_free(Oid relation)
{
	Relation opened;

	if (!ConditionalLockRelationOid(relation, AccessShareLock))
		return NULL;
	opened = try_relation_open(relation, NoLock);
	if (opened == NULL)
		UnlockRelationOid(relation, AccessShareLock);
	return opened;
}

/* Undoes open_if_free(), whose result may be NULL. */
void
close_and_unlock(Relation relation)
{
	if (relation != NULL)
		relation_close(relation, AccessShareLock);
}

/*
 * Returns the conditions that a partition's rows meet, as far as that is known.  The
 * server would lock each ancestor to find them, and keep the lock, so we ask only where
 * the statement has come through the root.
 */
List *
partition_bounds(Relation table)
{
	List *ancestors;
	ListCell *cell;
	bool all_locked = true;

	if (!table->rd_rel->relispartition)
		return NIL;
	ancestors = get_partition_ancestors(RelationGetRelid(table));
	foreach (cell, ancestors)
	{
		Relation ancestor = all_locked ? open_if_free(lfirst_oid(cell)) : NULL;

		if (ancestor != NULL)
			UnlockRelationOid(lfirst_oid(cell), AccessShareLock);
		all_locked =
			ancestor != NULL && CheckRelationLockedByMe(ancestor, AccessShareLock, true);
		if (ancestor != NULL)
			RelationClose(ancestor);
	}
	return all_locked && ancestors != NIL ? RelationGetPartitionQual(table) : NIL;
}

/* Does each row get an entry in this index, whose first column is one of the row's? */
bool
index_is_plain_btree(Relation index)
{
	return index->rd_rel->relkind == RELKIND_INDEX &&
		   index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisready &&
		   index->rd_index->indkey.values[0] != 0 &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

/*
 * The shape of the keys that are put in such an index, from a feed of the table's rows.
 * Among equal entries, a new one is likely to be the last.
 */
KeyShape
shape_of_entries(Relation index)
{
	KeyShape shape = {.from_end = !index->rd_index->indisunique, .has_nulls = true};

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index) &&
					index->rd_index->indkey.values[i] != 0;
		 i++)
	{
		shape.types[i] = index->rd_opcintype[i];
		shape.columns[i] = index->rd_index->indkey.values[i];
		shape.nequal = shape.ncolumns = i + 1;
	}
	return shape;
}

/* Gives the key of a feed's row.  False if a column is not known. */
bool
key_of_row(Feed *row, const KeyShape *shape, NullableDatum *key)
{
	for (int i = 0; i < shape->ncolumns; i++)
		if (!row->column(row, shape->columns[i], &key[i]))
			return false;
	return true;
}
