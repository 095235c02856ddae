/*
 * census.c
 *		Bounds the blocks that shared_buffers holds of a file, from an earlier pass.
 *
 * A census is one pass over the buffer descriptors, which notes the highest block of
 * each fork.  A buffer that exists now either was there all through that pass, and is in
 * the census, or was loaded since it began, when the file must have had that block.  So
 * if the file has not changed since then, no buffer lies past both its end and the
 * census.  Such a file is "covered".  Its ctime tells, since the kernel sets that at
 * every write and truncation, whoever makes it.
 *
 * Before version 18, a session with zero_damaged_pages on can make a buffer for a block
 * that the file lacks.  So each of its transactions spoils every census, before it lets
 * go of its locks.
 *
 * Only the main fork is put to that test, because VACUUM itself extends the two maps.  A
 * map's new buffers are bounded by the size of the table that they describe.
 *
 * Each process has its own census, in an array of fixed size.  Forks that share a slot
 * get the higher of their bounds, which costs needless lookups and nothing else.
 */
#include "postgres.h"

#ifdef __linux__
#include <sys/vfs.h>
#endif
#include <time.h>

#include "storage/bufmgr.h"
#include "storage/shmem.h"

#include "base/base.h"
#include "drop/internal.h"

#define SLOT_BITS 16

/* The descriptors in 4kB, past which the processor does not prefetch by itself. */
#define PREFETCH_DISTANCE 64

#define NS_PER_SECOND INT64CONST(1000000000)
#define NS_PER_MS INT64CONST(1000000)

/* How long a census is used for further files. */
#define LIFETIME_NS NS_PER_SECOND

/* The clock that stamps files.  It lags behind CLOCK_REALTIME by up to one tick. */
#ifdef __linux__
#define FILE_CLOCK CLOCK_REALTIME_COARSE
#define CHANGE_TIME(status) ((status).st_ctim)
#else
#define FILE_CLOCK CLOCK_REALTIME /* census_obstacle() refuses every file */
#define CHANGE_TIME(status) ((struct timespec){.tv_sec = (status).st_ctime})
#endif

/* For each slot, the number of the block after the highest that had a buffer. */
static BlockNumber ends[1 << SLOT_BITS];

static int64 began;        /* by FILE_CLOCK, or 0 if there is no census */
static int64 ended;        /* by CLOCK_MONOTONIC */
static int64 clock_offset; /* of CLOCK_REALTIME from CLOCK_MONOTONIC, as it began */

/* Counts the calls of census_spoil_all().  It is NULL if no process takes a census. */
static pg_atomic_uint64 *spoilings;
static uint64 spoilings_before; /* as the census began */

static void
reserve_spoilings(void)
{
	RequestAddinShmemSpace(sizeof(*spoilings));
}

static void
start_up_spoilings(void)
{
	bool found;

	spoilings = ShmemInitStruct("buffers drop census", sizeof(*spoilings), &found);
	if (!found)
		pg_atomic_init_u64(spoilings, 0);
}

void
census_init(void)
{
	base_add_shared_memory(reserve_spoilings, start_up_spoilings);
}

/* Makes every census that has begun, in any process, cover nothing.  Raises no error. */
void
census_spoil_all(void)
{
	if (spoilings != NULL)
		pg_atomic_fetch_add_u64(spoilings, 1);
}

static int64
nanoseconds(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static int64
read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds(now);
}

/* This changes only when somebody sets the time. */
static int64
read_clock_offset(void)
{
	return read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
}

static inline uint32
slot_of(Oid database, Oid number, ForkNumber fork)
{
	const uint32 golden_ratio = 0x9E3779B1;
	uint32 key = (database * golden_ratio + number) * (MAX_FORKNUM + 1) + fork;

	return key * golden_ratio >> (32 - SLOT_BITS);
}

/* A network client can answer stat() from a cache, and with another machine's clock. */
static bool
on_local_file_system(Storage storage)
{
#ifdef __linux__
	static const uint32 local_types[] = {
		0x0000EF53, /* ext2, ext3, ext4 */
		0x58465342, /* XFS */
		0x9123683E, /* Btrfs */
		0x2FC12FC1, /* ZFS */
		0xF2F52010, /* F2FS */
		0x01021994, /* tmpfs */
		0x794C7630, /* overlayfs */
	};
	char path[MAXPGPATH];
	struct statfs status;

	storage_path(storage, MAIN_FORKNUM, path);
	get_parent_directory(path);
	if (statfs(path, &status) != 0)
		return false;

	for (size_t i = 0; i < lengthof(local_types); i++)
	{
		if ((uint32) status.f_type == local_types[i])
			return true;
	}
#endif
	return false;
}

/* Returns why no census can cover this relation, or DROP_FAST if one can. */
DropOutcome
census_obstacle(Storage storage)
{
	/* It makes a buffer for a block that the file does not have. */
	if (zero_damaged_pages)
		return DROP_ZERO_DAMAGED_PAGES;
	return on_local_file_system(storage) ? DROP_FAST : DROP_FILE_SYSTEM;
}

/*
 * Takes a new census, which lasts as long as the server's scan.  For relations whose
 * pages nobody can load any more, it holds without census_covers().
 *
 * Tags are read without a lock.  One that changes under us belongs to a page that is
 * leaving, or to one that is loaded after the census began.  A mixture of the two can
 * only raise a bound.  An unused buffer has InvalidBlockNumber, which wraps to an end of
 * 0.
 */
void
census_take(void)
{
	memset(ends, 0, sizeof(ends));
	clock_offset = read_clock_offset();
	began = read_clock(FILE_CLOCK);
	spoilings_before = pg_atomic_read_u64(spoilings);
	pg_memory_barrier();

	for (int i = 0; i < NBuffers; i++)
	{
		const volatile BufferTag *tag = &GetBufferDescriptor(i)->tag;
		BlockNumber end = tag->blockNum + 1;
		uint32 slot =
			slot_of(BUFFER_TAG_DATABASE(*tag), BUFFER_TAG_NUMBER(*tag), tag->forkNum);

		__builtin_prefetch(GetBufferDescriptor(Min(i + PREFETCH_DISTANCE, NBuffers - 1)));
		if (end > ends[slot])
			ends[slot] = end;
	}
	ended = read_clock(CLOCK_MONOTONIC);
	elog(DEBUG1, "buffers made a pass over shared_buffers");
}

static bool
is_recent(void)
{
	return began != 0 && read_clock(CLOCK_MONOTONIC) - ended < LIFETIME_NS;
}

static bool
is_unchanged(const struct stat *file)
{
	int64 changed = nanoseconds(CHANGE_TIME(*file));

	/* The file system keeps whole seconds only, or the clock was set back. */
	if (changed % NS_PER_SECOND == 0 || read_clock_offset() < clock_offset - NS_PER_MS)
		return false;
	return changed < began;
}

/*
 * Has the relation's main fork had this many blocks ever since a recent census began?  To
 * have had more, its last segment must have changed, or another must follow that has
 * data.
 *
 * The answer holds for as long as the caller keeps everyone else out of the relation.
 */
bool
census_covers(Storage storage, BlockNumber blocks)
{
	BlockNumber segment = blocks / RELSEG_SIZE;
	struct stat last;
	struct stat next;

	if (!is_recent() || pg_atomic_read_u64(spoilings) != spoilings_before)
		return false;
	if (!drop_stat_segment(storage, MAIN_FORKNUM, segment, &last) ||
		last.st_size / BLCKSZ != blocks % RELSEG_SIZE || !is_unchanged(&last))
		return false;
	if (drop_stat_segment(storage, MAIN_FORKNUM, segment + 1, &next))
		return next.st_size == 0;
	return errno == ENOENT;
}

/* Raises the sizes of a covered relation's forks until no buffer lies past them. */
void
census_raise(Storage storage, ForkSizes *sizes)
{
	for (ForkNumber fork = MAIN_FORKNUM; fork <= MAX_FORKNUM; fork++)
	{
		BlockNumber end =
			ends[slot_of(STORAGE_DATABASE(storage), STORAGE_NUMBER(storage), fork)];

		sizes->blocks[fork] = Max(sizes->blocks[fork], end);
	}
	drop_raise_maps(sizes);
}
