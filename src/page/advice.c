/*
 * advice.c
 *		Tells the kernel of pages that will be read, and looks at pages ahead of time.
 *
 * Nothing here raises an error about a page: the statement may never ask for it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/reloptions.h"
#include "access/xact.h"
#include "catalog/pg_tablespace.h"
#include "commands/tablespace.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "utils/guc.h"
#include "utils/spccache.h"
#include "utils/syscache.h"

#include "compat/settings.h"
#include "page/internal.h"

/* The server's default from 18 on.  Its earlier one, 1, leaves most of the wait. */
#define DEFAULT_CONCURRENCY 16

static const struct config_generic *concurrency_setting;

void
advice_init(void)
{
	concurrency_setting = compat_find_setting("effective_io_concurrency");
}

/* pages_open(), for a caller that only uses this file, and so needs no ring. */
Pages
pages_open_for_advice(Relation relation)
{
	PoolKey key = copy_key(STORAGE_OF_RELATION(relation));

	return (Pages){.key = key,
				   .tag = server_tag_of(&key.relation),
				   .relation = relation,
				   .directory = RelationUsesLocalBuffers(relation) ? local_directory()
																   : &shared_directory};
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

/*
 * How many of the relation's pages one reader may have advised and not yet read.  Call it
 * before pages_advise(), while reads are slow and with no buffer lock held.
 */
int
pages_advice_distance(Pages *pages)
{
	if (unlikely(pages->advice_distance == 0))
	{
		pool_attach();
		pages->nblocks = RelationGetNumberOfBlocks(pages->relation);
		pages->advice_distance = concurrency_of(pages->relation) + 1;
	}
	return pages->advice_distance - 1;
}

/* Returns the buffer that had the page a moment ago, or InvalidBuffer. */
Buffer
pages_find_buffer(const Pages *pages, BlockNumber block)
{
	Buffer buffer = directory_guess(pages->directory, &pages->key, block);
	BufferTag tag;
	uint32 hash;

	if (pages_guess_holds(pages, block, buffer))
		return buffer;
	if (RelationUsesLocalBuffers(pages->relation))
		return InvalidBuffer;

	STORAGE_BUFFER_TAG(tag, STORAGE_OF_RELATION(pages->relation), MAIN_FORKNUM, block);
	hash = BufTableHashCode(&tag);
	LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
	buffer = BufTableLookup(&tag, hash) + 1;
	LWLockRelease(BufMappingPartitionLock(hash));
	if (buffer != InvalidBuffer)
		directory_note(pages->directory, &pages->key, block, buffer);
	return buffer;
}

/* Is the page in one of the server's buffers?  The block number may be garbage. */
bool
pages_have_buffer(const Pages *pages, BlockNumber block)
{
	return pages_find_buffer(pages, block) != InvalidBuffer;
}

/* Has this statement just advised the page?  The next call will say that it has. */
static bool
was_advised_lately(const Pages *pages, BlockNumber block)
{
	static uint64 lately[256];
	uint64 mark = ((uint64) pages->key.hash << 32 | block) ^
				  (uint64) GetCurrentStatementStartTimestamp() << 24;
	uint64 *place = &lately[(pages->key.hash + block) % lengthof(lately)];
	bool was_advised = *place == mark;

	*place = mark;
	return was_advised;
}

/*
 * Starts to read a page, unless it is in a buffer, and says whether it is under way.  The
 * block number may be garbage.
 */
bool
pages_advise(Pages *pages, BlockNumber block)
{
	if (block >= pages->nblocks || pages_have_buffer(pages, block))
		return false;
	if (was_advised_lately(pages, block))
		return true;
	if (PrefetchBuffer(pages->relation, MAIN_FORKNUM, block).recent_buffer !=
		InvalidBuffer)
		return false;
	read_ahead_allowance--;
	pool_count(COUNTER_ADVISED, 1);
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
	Buffer buffer = pages_find_buffer(pages, block);
	char path[MAXPGPATH];
	ReadTimer timer;
	bool whole;
	int file;

	if (buffer != InvalidBuffer &&
		(pg_atomic_read_u32(&guessed_descriptor(buffer)->state) & BM_VALID))
	{
		memcpy(image->data, guessed_page(buffer), BLCKSZ);
		return true;
	}
	if (RelationUsesLocalBuffers(pages->relation))
		return false;

	storage_segment_path(STORAGE_OF_RELATION(pages->relation), MAIN_FORKNUM,
						 block / RELSEG_SIZE, path);
	file = BasicOpenFile(path, O_RDONLY | PG_BINARY);
	if (file < 0)
		return false;
	read_timer_start_clock(&timer);
	pgstat_report_wait_start(WAIT_EVENT_DATA_FILE_PREFETCH);
	whole = pread(file, image->data, BLCKSZ, (off_t) (block % RELSEG_SIZE) * BLCKSZ) ==
			BLCKSZ;
	pgstat_report_wait_end();
	read_timer_judge(&timer, 1);
	close(file);
	return whole;
}
