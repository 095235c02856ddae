/*
 * arguments.c
 *		Checks the relations and block numbers that SQL functions are given.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/index.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_am.h"
#include "catalog/pg_authid.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "sql/arguments.h"

#define SUPPORTED_HINT                                                                   \
	"The pool holds logged heap tables, materialized views and B-tree indexes."

static void
report_missing(Oid relid)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation with OID %u does not exist", relid));
}

static bool
is_allowed(Form_pg_class table, Access access)
{
	Oid user = GetUserId();

	if (access == ACCESS_OWN)
		return has_privs_of_role(user, table->relowner);
	return pg_class_aclcheck(table->oid, user, ACL_SELECT) == ACLCHECK_OK ||
		   (access == ACCESS_OBSERVE && has_privs_of_role(user, ROLE_PG_READ_ALL_STATS));
}

/* Needs no lock, but without one the answer can be out of date. */
static void
check_access(Oid relid, Access access)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class table;

	if (!HeapTupleIsValid(tuple))
		report_missing(relid);
	table = (Form_pg_class) GETSTRUCT(tuple);
	if (!is_allowed(table, access))
		aclcheck_error(access == ACCESS_OWN ? ACLCHECK_NOT_OWNER : ACLCHECK_NO_PRIV,
					   get_relkind_objtype(table->relkind), NameStr(table->relname));
	if (access == ACCESS_CONTENTS &&
		check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read pages of table \"%s\"",
					   NameStr(table->relname)),
				errdetail("Row-level security applies, and a page shows every row."),
				errhint("Use a role that bypasses row-level security."));
	if (access == ACCESS_OBSERVE &&
		!has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) &&
		check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to see which pages of table \"%s\" are in use",
				   NameStr(table->relname)),
			errdetail("Row-level security applies, and they reveal others' activity."),
			errhint("Use a role that bypasses row-level security, or a member of "
					"pg_read_all_stats."));
	ReleaseSysCache(tuple);
}

static void
refuse(Relation relation, int sqlstate, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(sqlstate),
			errmsg("the buffers pool cannot hold relation \"%s\"",
				   RelationGetRelationName(relation)),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

/* Caller holds a lock on the relation. */
static void
check_supported(Relation relation)
{
	Form_pg_class form = relation->rd_rel;
	bool is_index = form->relkind == RELKIND_INDEX;

	if (RELKIND_HAS_PARTITIONS(form->relkind))
		refuse(relation, ERRCODE_WRONG_OBJECT_TYPE,
			   "It is partitioned, and has no pages of its own.",
			   "Name its partitions, which pg_partition_tree() lists.");
	if (!is_index && !RELKIND_HAS_TABLE_AM(form->relkind))
		refuse(relation, ERRCODE_WRONG_OBJECT_TYPE,
			   "It is not a table, a materialized view or an index.", SUPPORTED_HINT);
	if (form->relam != (is_index ? BTREE_AM_OID : HEAP_TABLE_AM_OID))
		refuse(relation, ERRCODE_FEATURE_NOT_SUPPORTED,
			   psprintf("It uses access method \"%s\".", get_am_name(form->relam)),
			   SUPPORTED_HINT);
	if (!RelationIsPermanent(relation))
		refuse(relation, ERRCODE_FEATURE_NOT_SUPPORTED,
			   RelationUsesLocalBuffers(relation) ? "It is temporary."
												  : "It is unlogged.",
			   SUPPORTED_HINT);
	if (!RelationNeedsWAL(relation))
		refuse(relation, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			   "Its storage is new in this transaction, and \"wal_level\" is minimal.",
			   "Commit the transaction first.");

	/*
	 * A concurrent build writes the file behind the server's buffers, under a lock that
	 * lets us in.  Reading a block then would leave a wrong page in shared_buffers.
	 */
	if (is_index && !relation->rd_index->indisvalid)
		refuse(relation, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
			   "The index is not valid.", "Wait for its build to finish, or REINDEX it.");
}

static Oid
table_of(Oid relid)
{
	Oid table = IndexGetRelation(relid, true);

	return OidIsValid(table) ? table : relid;
}

/*
 * Opens a relation under AccessShareLock, an index after its table as the server
 * does.  Privileges are checked first, so that a stranger cannot queue for the lock,
 * and again with it.
 */
Target
target_open(Oid relid, Access access)
{
	Oid table = table_of(relid);
	Relation relation;

	check_access(table, access);
	if (table != relid)
		LockRelationOid(table, AccessShareLock);
	relation = try_relation_open(relid, AccessShareLock);

	/* It was dropped while we waited, and its OID may even have been reused. */
	if (relation == NULL || table_of(relid) != table)
		report_missing(relid);
	check_access(table, access);
	check_supported(relation);
	return (Target){.pages = pages_open(relation), .table = table};
}

/* Releases the locks too, so that one query can go through any number of relations. */
void
target_close(const Target *target)
{
	Oid relid = RelationGetRelid(target->pages.relation);

	relation_close(target->pages.relation, AccessShareLock);
	if (target->table != relid)
		UnlockRelationOid(target->table, AccessShareLock);
}

BlockNumber
block_argument(int64 block)
{
	if (block < 0 || block > MaxBlockNumber)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("block number %lld is out of range", (long long) block),
				errhint("Block numbers run from 0 to %u.", MaxBlockNumber));
	return (BlockNumber) block;
}

/* "nblocks" is the relation's size. */
void
require_block(const Target *target, BlockNumber block, BlockNumber nblocks)
{
	if (block >= nblocks)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("block %u is past the end of relation \"%s\"", block,
					   RelationGetRelationName(target->pages.relation)),
				nblocks == 0 ? errdetail("The relation is empty.")
							 : errdetail("Its last block is %u.", nblocks - 1));
}
