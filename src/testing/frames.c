/*
 * frames.c
 *		Lists every page in the pool, usable or not.
 *
 * buffers.pages leaves out a copy that no scan can use, so it cannot tell a test whether
 * an outdated copy, or one of a dropped relation, still takes up a frame.  The tests
 * create the SQL function.
 */
#include "postgres.h"

#include "fmgr.h"

#include "pool/pool.h"
#include "sql/rows.h"

PG_FUNCTION_INFO_V1(buffers_test_frames);

/*
 * buffers_test_frames(): frame int, database, tablespace and relfilenode oid, block
 * bigint.
 */
Datum
buffers_test_frames(PG_FUNCTION_ARGS)
{
	Rows rows = begin_rows(fcinfo);
	PoolScan *scan = pool_scan_begin();
	FrameInfo info;

	while (pool_scan_next(scan, &info))
	{
		if (!info.used)
			continue;
		put_value(&rows, "frame", INT4OID, Int32GetDatum((int32) info.frame));
		put_oid(&rows, "database", info.tag.relation.database);
		put_oid(&rows, "tablespace", info.tag.relation.tablespace);
		put_oid(&rows, "relfilenode", info.tag.relation.number);
		put_count(&rows, "block", info.tag.block);
		end_row(&rows);
	}
	PG_RETURN_VOID();
}
