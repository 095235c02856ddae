/*
 * read_ahead.c
 *		Advises the kernel of the pages that a scan will read, once its reads prove slow.
 *
 * Advice costs a system call, which is wasted on a page in the kernel's cache.  Good
 * advice makes reads fast, so it cannot depend on their staying slow: slow reads buy a
 * ration of it, and when that is spent the reads show again what they cost.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_tablespace.h"
#include "commands/tablespace.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "utils/guc.h"
#include "utils/spccache.h"
#include "utils/syscache.h"

#include "base/base.h"
#include "compat/settings.h"
#include "page/internal.h"

/* Several times a copy from the kernel's cache, and less than any disk takes. */
#define SLOW_MICROSECONDS 25

/* Of the last eight reads.  One could be a lost processor or a page fault. */
#define SLOW_READS_NEEDED 3

#define RATION 512

/* While reads are fast, one in so many is timed. */
#define TIMING_INTERVAL 8

/* The server's default from 18 on.  Its earlier one, 1, leaves most of the wait. */
#define DEFAULT_CONCURRENCY 16

static const struct config_generic *concurrency_setting;

#ifdef BUFFERS_TESTING

static bool all_reads_are_slow;
static int64 pages_advised;

PG_FUNCTION_INFO_V1(buffers_test_advised);

/* buffers_test_advised(): how many pages this backend has advised. */
Datum
buffers_test_advised(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(pages_advised);
}

#else
#define all_reads_are_slow false
#endif

void
pages_init(void)
{
	concurrency_setting = compat_find_setting("effective_io_concurrency");
#ifdef BUFFERS_TESTING
	DefineCustomBoolVariable("buffers.test_slow_reads", "Takes every read to be slow.",
							 NULL, &all_reads_are_slow, false, PGC_USERSET,
							 GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, NULL, NULL);
#endif
	base_add_shared_memory(pages_reserve, pages_start_up);
}

static bool
tablespace_sets_concurrency(Oid tablespace)
{
	HeapTuple row = SearchSysCache1(TABLESPACEOID, ObjectIdGetDatum(tablespace));
	bool is_null;
	Datum options;
	bool is_set = false;

	if (!HeapTupleIsValid(row))
		return false;
	options =
		SysCacheGetAttr(TABLESPACEOID, row, Anum_pg_tablespace_spcoptions, &is_null);
	if (!is_null)
	{
		TableSpaceOpts *parsed = (TableSpaceOpts *) tablespace_reloptions(options, false);

		is_set = parsed->effective_io_concurrency >= 0;
		pfree(parsed);
	}
	ReleaseSysCache(row);
	return is_set;
}

static int
concurrency_of(Relation relation)
{
	Oid tablespace = STORAGE_TABLESPACE(STORAGE_OF_RELATION(relation));

	if (concurrency_setting->source == PGC_S_DEFAULT &&
		!tablespace_sets_concurrency(tablespace))
		return DEFAULT_CONCURRENCY;
	return get_tablespace_io_concurrency(tablespace);
}

/* ReadBuffer(), noting how long a file takes to read.  Caller holds no buffer lock. */
Buffer
read_ahead_timed_read(Pages *pages, BlockNumber block)
{
	int64 reads_before = pgBufferUsage.shared_blks_read;
	instr_time start;
	instr_time taken;
	Buffer buffer;
	bool slow;

	if (pages->slow_reads == 0 && pages->untimed++ % TIMING_INTERVAL != 0)
		return ReadBuffer(pages->relation, block);

	INSTR_TIME_SET_CURRENT(start);
	buffer = ReadBuffer(pages->relation, block);
	if (pgBufferUsage.shared_blks_read == reads_before)
	{
		pages->untimed = 0;
		return buffer;
	}

	INSTR_TIME_SET_CURRENT(taken);
	INSTR_TIME_SUBTRACT(taken, start);
	slow = all_reads_are_slow || INSTR_TIME_GET_MICROSEC(taken) >= SLOW_MICROSECONDS;
	pages->slow_reads = (uint8) (pages->slow_reads << 1 | slow);
	if (slow && pg_popcount32(pages->slow_reads) >= SLOW_READS_NEEDED)
	{
		int concurrency = concurrency_of(pages->relation);

		pages->advice_distance = (uint8) Min(concurrency, MAX_READ_AHEAD);
		pages->advice_left = concurrency > 0 ? RATION : 0;
	}
	return buffer;
}

/* Starts to read a page, unless it is in shared_buffers.  Says whether it did. */
bool
pages_advise(Pages *pages, BlockNumber block)
{
	Buffer buffer = directory_guess(&pages->key, block);
	PrefetchBufferResult result;

	BUFFERS_ASSERT(pages->advice_left > 0);
	pages->advice_left--;

	/* Unlocked: a wrong answer costs one piece of advice. */
	if (buffer != InvalidBuffer && buffer <= NBuffers &&
		server_buffer_has_tag(GetBufferDescriptor(buffer - 1), pages->tag, block))
		return false;

	result = PrefetchBuffer(pages->relation, MAIN_FORKNUM, block);
	if (result.recent_buffer != InvalidBuffer)
	{
		directory_note(&pages->key, block, result.recent_buffer);
		return false;
	}
#ifdef BUFFERS_TESTING
	pages_advised++;
#endif
	return true;
}
