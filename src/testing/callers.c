/*
 * callers.c
 *		Stands in for the server's and other extensions' C code, where SQL cannot.
 *
 * The tests create the SQL functions.
 */
#include "postgres.h"

#include "access/relation.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "testing/hooks.h"

PG_FUNCTION_INFO_V1(buffers_test_lock_page);
PG_FUNCTION_INFO_V1(buffers_test_count_versions);

/* buffers_test_lock_page(rel regclass, block int): a writer yet to set the LSN. */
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

/* buffers_test_count_versions(query text): its rows under a snapshot that sees all. */
Datum
buffers_test_count_versions(PG_FUNCTION_ARGS)
{
	SPIPlanPtr plan;
	int64 rows;

	SPI_connect();
	plan = SPI_prepare(text_to_cstring(PG_GETARG_TEXT_PP(0)), 0, NULL);
	SPI_execute_snapshot(plan, NULL, NULL, SnapshotAny, InvalidSnapshot, true, false, 0);
	rows = (int64) SPI_processed;
	SPI_finish();
	PG_RETURN_INT64(rows);
}
