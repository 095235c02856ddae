/*
 * partitions.c
 *		The partitions of a kept relation, and which of them are the newest.
 *
 * Only catalogs are read.  Opening the parent would need its lock, and would evaluate its
 * owner's expressions in a loader, which is a superuser.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "keep/internal.h"

static bool
has_partitions(Oid relid)
{
	char kind = get_rel_relkind(relid);

	return RELKIND_HAS_PARTITIONS(kind);
}

/*
 * A relation and its partitions at any depth.  Without locks, find_all_inheritors() would
 * fail on one that is dropped meanwhile.
 */
List *
partition_tree(Oid relid)
{
	List *members = list_make1_oid(relid);

	for (int i = 0; i < list_length(members); i++)
	{
		Oid member = list_nth_oid(members, i);

		if (has_partitions(member))
			members = list_concat(members, find_inheritance_children(member, NoLock));
	}
	return members;
}

/* The partitions, at any depth, that have storage.  NIL unless it is partitioned. */
List *
partition_leaves(Oid relid)
{
	List *members = list_delete_first(partition_tree(relid));
	ListCell *cell;

	foreach (cell, members)
	{
		char kind = get_rel_relkind(lfirst_oid(cell));

		if (!RELKIND_HAS_STORAGE(kind))
			members = foreach_delete_current(members, cell);
	}
	return members;
}

/* The first column of a range partition's lower bound, if that is a value. */
static const Const *
lower_bound(Oid table)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	List *lower = NIL;
	bool is_null;
	Datum bound;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	bound = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound, &is_null);
	if (!is_null)
		lower = castNode(PartitionBoundSpec, stringToNode(TextDatumGetCString(bound)))
					->lowerdatums;
	ReleaseSysCache(tuple);
	return lower != NIL
			   ? castNode(Const, linitial_node(PartitionRangeDatum, lower)->value)
			   : NULL;
}

/*
 * Higher for a newer partition, or its index: the lower bound of the nearest range of
 * times or integers that holds it.  PG_INT64_MIN if there is none.
 */
int64
partition_newness(Oid relid)
{
	Oid indexed = IndexGetRelation(relid, true);
	Oid table = OidIsValid(indexed) ? indexed : relid;
	List *levels = lcons_oid(table, get_partition_ancestors(table));
	ListCell *cell;

	foreach (cell, levels)
	{
		const Const *bound = lower_bound(lfirst_oid(cell));
		Oid type = bound != NULL ? getBaseType(bound->consttype) : InvalidOid;

		if (type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == INT8OID)
			return DatumGetInt64(bound->constvalue);
		if (type == DATEOID || type == INT4OID)
			return DatumGetInt32(bound->constvalue);
		if (type == INT2OID)
			return DatumGetInt16(bound->constvalue);
	}
	return PG_INT64_MIN;
}
