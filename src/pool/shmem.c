/*
 * shmem.c
 *		Sizes, reserves and lays out the pool's shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "base/base.h"
#include "pool/internal.h"

#define BLOCKS_PER_MB (1024 * 1024 / BLCKSZ)
#define DEFAULT_FRAMES (16 * BLOCKS_PER_MB)
#define MAX_FRAMES (1 << 30)
#define MAX_LOCK_PARTITIONS 128
#define PAGE_ALIGNMENT 4096

Pool pool;

static int size_setting = DEFAULT_FRAMES;
static int writable_percent_setting = 50;

/* Hands out consecutive pieces of one allocation; with no base, only adds them up. */
typedef struct Carver
{
	char *base;
	Size used;
} Carver;

static void *
carve(Carver *carver, Size count, Size size)
{
	Size start = carver->used;

	carver->used = CACHELINEALIGN(add_size(start, mul_size(count, size)));
	return carver->base != NULL ? carver->base + start : NULL;
}

/* Fills in "layout" for memory at "base", and returns the bytes to reserve. */
static Size
lay_out(Pool *layout, char *base)
{
	uint32 nframes = (uint32) size_setting;
	uint32 rounded = pg_nextpower2_32(nframes);
	uint32 nlocks = Min(Max(rounded / 64, INDEX_STRIPES), MAX_LOCK_PARTITIONS);
	Carver carver = {.base = base, .used = 0};

	layout->nframes = nframes;
	layout->nseats = (uint32) (MaxBackends + NUM_AUXILIARY_PROCS);
	layout->map_mask = 2 * rounded - 1;
	layout->index_mask = rounded / 2 - 1;
	layout->lock_mask = nlocks - 1;
	layout->max_writable =
		(uint32) ((uint64) nframes * (uint64) writable_percent_setting / 100);

	layout->pages = carve(&carver, nframes, BLCKSZ);
	layout->shared = carve(&carver, 1, sizeof(PoolShared));
	layout->frames = carve(&carver, (Size) nframes + 1, sizeof(Frame));
	layout->links = carve(&carver, (Size) nframes + 1, sizeof(IndexLinks));
	layout->map_buckets =
		carve(&carver, (Size) layout->map_mask + 1, sizeof(pg_atomic_uint32));
	layout->index_buckets =
		carve(&carver, (Size) layout->index_mask + 1, sizeof(pg_atomic_uint32));
	layout->admission_counts = carve(&carver, nframes, sizeof(uint16));
	layout->map_locks = carve(&carver, nlocks, sizeof(LWLockPadded));
	layout->index_locks = carve(&carver, nlocks, sizeof(LWLockPadded));
	layout->seats = carve(&carver, layout->nseats, sizeof(Seat));
	layout->tenancies = carve(&carver, layout->nseats, sizeof(pg_atomic_uint32));
	layout->seat_list = carve(&carver, layout->nseats / 64 + 1, sizeof(pg_atomic_uint64));
	layout->metadata_bytes = carver.used - (Size) nframes * BLCKSZ;

	return add_size(carver.used, PAGE_ALIGNMENT);
}

static Size
bytes_needed(void)
{
	Pool layout;

	return lay_out(&layout, NULL);
}

/* compat/platform.h insists on native atomics, which need no more than zeroing. */
static void
initialize(void)
{
	PoolShared *shared = pool.shared;

	memset(shared, 0, pool.metadata_bytes);
	shared->content_tranche = LWLockNewTrancheId();
	shared->map_tranche = LWLockNewTrancheId();
	shared->index_tranche = LWLockNewTrancheId();
	pg_atomic_write_u64(&shared->reset_time, (uint64) GetCurrentTimestamp());

	for (int i = 0; i < POOL_IO_QUEUES; i++)
		ConditionVariableInit(&shared->io_done[i]);
	for (uint32 i = 0; i <= pool.lock_mask; i++)
	{
		LWLockInitialize(&pool.map_locks[i].lock, shared->map_tranche);
		LWLockInitialize(&pool.index_locks[i].lock, shared->index_tranche);
	}
	for (FrameNo no = pool.nframes; no != NO_FRAME; no--)
		clock_free_frame(&pool.frames[no]);
}

void
pool_reserve(void)
{
	RequestAddinShmemSpace(bytes_needed());
}

void
pool_start_up(void)
{
	bool found;
	char *memory;

	memory = ShmemInitStruct("buffers pool", bytes_needed(), &found);
	lay_out(&pool, memory + (TYPEALIGN(PAGE_ALIGNMENT, memory) - (uintptr_t) memory));
	if (!found)
		initialize();

	LWLockRegisterTranche(pool.shared->content_tranche, "BuffersContent");
	LWLockRegisterTranche(pool.shared->map_tranche, "BuffersMapping");
	LWLockRegisterTranche(pool.shared->index_tranche, "BuffersRelationIndex");
}

uint32
pool_frame_count(void)
{
	return pool.nframes;
}

/* All the pool's memory but its pages. */
Size
pool_metadata_bytes(void)
{
	return pool.metadata_bytes;
}

/* Defines the pool's settings.  Called at preload. */
/* Raises a size that is too small to the least that works, which SHOW then gives. */
static bool
check_size(int *frames, void **extra, GucSource source)
{
	*frames = Max(*frames, BLOCKS_PER_MB);
	return true;
}

void
pool_init(void)
{
	DefineCustomIntVariable("buffers.size",
							"Sets the memory for pages in the buffers pool.", NULL,
							&size_setting, DEFAULT_FRAMES, 0, MAX_FRAMES, PGC_POSTMASTER,
							GUC_UNIT_BLOCKS, check_size, NULL, NULL);
	DefineCustomIntVariable(
		"buffers.max_writable_percent",
		"Sets the share of the pool that other extensions' pages may fill.", NULL,
		&writable_percent_setting, 50, 10, 90, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	pins_init();
	base_add_shared_memory(pool_reserve, pool_start_up);
}
