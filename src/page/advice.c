/*
 * advice.c
 *		Tells the kernel of the pages that a scan will read, once its reads prove slow.
 *
 * Advice costs a system call, which is wasted on a page in the kernel's cache.  Good
 * advice makes reads fast, so it cannot depend on their staying slow.  Instead, a few
 * slow reads allow a fixed amount of it, after which the reads show again what they cost.
 *
 * Nothing here raises an error about the page: the scan may never ask for it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/reloptions.h"
#include "catalog/pg_tablespace.h"
#include "commands/tablespace.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/guc.h"
#include "utils/spccache.h"
#include "utils/syscache.h"

#include "compat/settings.h"
#include "page/internal.h"

/* Several times a copy from the kernel's cache, and less than any disk takes. */
#define SLOW_MICROSECONDS 25

/* A single one could be a lost processor or a page fault. */
#define SLOW_READS_NEEDED 2

#define PAGES_PER_ALLOWANCE 512
#define MAX_DISTANCE 64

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
advice_init(void)
{
	concurrency_setting = compat_find_setting("effective_io_concurrency");
#ifdef BUFFERS_TESTING
	DefineCustomBoolVariable("buffers.test_slow_reads", "Takes every read to be slow.",
							 NULL, &all_reads_are_slow, false, PGC_USERSET,
							 GUC_NOT_IN_SAMPLE | GUC_NO_SHOW_ALL, NULL, NULL, NULL);
#endif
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

/* Notes that a read which began at "start" has ended.  Caller holds no buffer lock. */
void
advice_note_read(Pages *pages, instr_time start)
{
	instr_time taken;

	INSTR_TIME_SET_CURRENT(taken);
	INSTR_TIME_SUBTRACT(taken, start);
	if (!all_reads_are_slow && INSTR_TIME_GET_MICROSEC(taken) < SLOW_MICROSECONDS)
		pages->slow_reads -= pages->slow_reads > 0;
	else if (pages->slow_reads + 1 < SLOW_READS_NEEDED)
		pages->slow_reads++;
	else if (pages->advice_left <= 0)
	{
		int concurrency = concurrency_of(pages->relation);

		pages->advice_distance = Min(concurrency, MAX_DISTANCE);
		pages->advice_left = PAGES_PER_ALLOWANCE;
		pages->nblocks = RelationGetNumberOfBlocks(pages->relation);
	}
}

/*
 * Starts to read a page, unless it is in shared_buffers, and says whether it did.  The
 * block number may be garbage.  Call it only while pages_advice_distance() is above 0.
 */
bool
pages_advise(Pages *pages, BlockNumber block)
{
	PrefetchBufferResult result;

	pages->advice_left--;
	if (block >= pages->nblocks ||
		pages_guess_holds(pages, block,
						  directory_guess(pages->directory, &pages->key, block)))
		return false;

	result = PrefetchBuffer(pages->relation, MAIN_FORKNUM, block);
	if (result.recent_buffer != InvalidBuffer)
	{
		directory_note(pages->directory, &pages->key, block, result.recent_buffer);
		return false;
	}
#ifdef BUFFERS_TESTING
	pages_advised++;
#endif
	return true;
}

/*
 * Fills "image" with a page, from its buffer or else from a shared relation's file, and
 * says whether it did.  It takes no pin or lock and checks nothing, so the image may be
 * torn or damaged, and is good only for choosing what to advise.
 */
bool
pages_peek(Pages *pages, BlockNumber block, PGAlignedBlock *image)
{
	Buffer guess = directory_guess(pages->directory, &pages->key, block);
	char path[MAXPGPATH];
	bool whole;
	int file;

	if (pages_guess_holds(pages, block, guess))
	{
		memcpy(image->data, guessed_page(guess), BLCKSZ);
		return true;
	}
	if (RelationUsesLocalBuffers(pages->relation))
		return false;

	storage_path(STORAGE_OF_RELATION(pages->relation), MAIN_FORKNUM, path);
	if (block >= RELSEG_SIZE)
		snprintf(path + strlen(path), MAXPGPATH - strlen(path), ".%u",
				 block / RELSEG_SIZE);
	file = BasicOpenFile(path, O_RDONLY | PG_BINARY);
	if (file < 0)
		return false;
	whole = pread(file, image->data, BLCKSZ, (off_t) (block % RELSEG_SIZE) * BLCKSZ) ==
			BLCKSZ;
	close(file);
	return whole;
}
