/*
 * writer.c
 *		Stands in for a writer who has locked a server page and not yet set its LSN.
 *
 * The server's own writers have no stop points.  The tests create the SQL function.
 */
#include "postgres.h"

#include "access/relation.h"
#include "fmgr.h"
#include "storage/bufmgr.h"

#include "testing/hooks.h"

PG_FUNCTION_INFO_V1(buffers_test_lock_page);

/* buffers_test_lock_page(rel regclass, block int) */
Datum
buffers_test_lock_page(PG_FUNCTION_ARGS)
{
	Relation relation = relation_open(PG_GETARG_OID(0), AccessShareLock);
	Buffer buffer = ReadBuffer(relation, PG_GETARG_UINT32(1));

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	STOP_POINT("server-page-locked");
	UnlockReleaseBuffer(buffer);
	relation_close(relation, AccessShareLock);
	PG_RETURN_VOID();
}
