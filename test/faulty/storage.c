/*
 * storage.c
 *		The callbacks, their faults, and the shared memory that stands for a disk.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "faulty.h"

PG_MODULE_MAGIC;

/* The first few relations are long; the others have one block. */
#define RELATIONS 8192
#define LONG_RELATIONS 16
#define LONG_BLOCKS 4096
#define EVERY_RELATION (-1)

/* Each enum follows the order of its names. */
static const char *const callback_names[] = {"read", "write", "sync", NULL};
typedef enum Callback
{
	CALLBACK_READ,
	CALLBACK_WRITE,
	CALLBACK_SYNC,
	CALLBACKS
} Callback;

static const char *const action_names[] = {"nothing", "fail", "full", "exit",
										   "reenter", "wait", NULL};
typedef enum Action
{
	ACTION_NOTHING,
	ACTION_FAIL,
	ACTION_FULL,
	ACTION_EXIT,
	ACTION_REENTER,
	ACTION_WAIT,
} Action;

typedef struct Disk
{
	pg_atomic_uint64 calls[CALLBACKS];
	volatile uint8 actions[CALLBACKS][RELATIONS];
	volatile bool unsynced[RELATIONS];
	int32 first_blocks[RELATIONS];
	int32 later_blocks[LONG_RELATIONS][LONG_BLOCKS];
} Disk;

PGDLLEXPORT void _PG_init(void);

BuffersSourceId faulty_source_id;

static Disk *disk;
static shmem_request_hook_type chained_request_hook;
static shmem_startup_hook_type chained_startup_hook;

/* The place of "word" among "choices", which end with NULL. */
static int
choice_of(const char *word, const char *const choices[])
{
	for (int i = 0; choices[i] != NULL; i++)
		if (strcmp(word, choices[i]) == 0)
			return i;
	elog(ERROR, "faulty: unknown word \"%s\"", word);
}

void
faulty_fill(char *page, int32 counter)
{
	for (Size at = 0; at < BUFFERS_PAGE_SIZE; at += sizeof(counter))
		memcpy(page + at, &counter, sizeof(counter));
}

int32
faulty_counter(const char *page)
{
	int32 counter;

	if (memcmp(page, page + sizeof(counter), BUFFERS_PAGE_SIZE - sizeof(counter)) != 0)
		elog(ERROR, "faulty: torn page");
	memcpy(&counter, page, sizeof(counter));
	return counter;
}

static uint32
checked(uint32 relation)
{
	if (relation >= RELATIONS)
		elog(ERROR, "faulty: no relation %u", relation);
	return relation;
}

static BlockNumber
length_of(uint32 relation)
{
	return checked(relation) < LONG_RELATIONS ? LONG_BLOCKS : 1;
}

static int32 *
cell(uint32 relation, BlockNumber block)
{
	if (block >= length_of(relation))
		elog(ERROR, "faulty: no block %u in relation %u", block, relation);
	return block == 0 ? &disk->first_blocks[relation]
					  : &disk->later_blocks[relation][block];
}

void
faulty_erase(BuffersRelation relation, BlockNumber first_block)
{
	for (BlockNumber block = first_block; block < length_of(relation.number); block++)
		*cell(relation.number, block) = 0;
}

static void
enter(Callback callback, BuffersRelation relation)
{
	Action action;

	pg_atomic_fetch_add_u64(&disk->calls[callback], 1);
	while ((action = disk->actions[callback][checked(relation.number)]) == ACTION_WAIT)
	{
		CHECK_FOR_INTERRUPTS();
		pg_usleep(1000);
	}
	if (action == ACTION_REENTER)
		buffers_flush(relation);
	else if (action != ACTION_NOTHING)
	{
		errno = action == ACTION_FULL ? ENOSPC : EIO;
		ereport(action == ACTION_EXIT ? FATAL : ERROR, errcode_for_file_access(),
				errmsg("faulty: could not %s: %m", callback_names[callback]));
	}
}

static void
read_counter(BuffersRelation relation, BlockNumber block, char *page)
{
	/* A read that fails must not leave this to be seen. */
	faulty_fill(page, -1);
	enter(CALLBACK_READ, relation);
	faulty_fill(page, *cell(relation.number, block));
}

static void
write_counter(BuffersRelation relation, BlockNumber block, const char *page)
{
	enter(CALLBACK_WRITE, relation);
	*cell(relation.number, block) = faulty_counter(page);
	disk->unsynced[relation.number] = true;
}

/* The shutdown writer's syncs are logged, since the disk does not outlive it. */
static void
sync_counters(BuffersRelation relation)
{
	disk->unsynced[checked(relation.number)] = false;
	enter(CALLBACK_SYNC, relation);
	if (MyBackendType == B_BG_WORKER)
		elog(LOG, "faulty: synced relation %u, whose first counter is %d",
			 relation.number, *cell(relation.number, 0));
}

BuffersSource faulty_source = {.name = "faulty",
							   .read = read_counter,
							   .write = write_counter,
							   .sync = sync_counters};

static void
request_disk(void)
{
	RequestAddinShmemSpace(sizeof(Disk));
	if (chained_request_hook != NULL)
		chained_request_hook();
}

static void
attach_disk(void)
{
	bool found;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	disk = ShmemInitStruct("faulty", sizeof(Disk), &found);
	if (!found)
		memset(disk, 0, sizeof(Disk));
	LWLockRelease(AddinShmemInitLock);
	if (chained_startup_hook != NULL)
		chained_startup_hook();
}

static int
setting(const char *name, int otherwise)
{
	const char *value = GetConfigOption(name, true, false);

	return value != NULL ? pg_strtoint32(value) : otherwise;
}

/* Settings named faulty.* make it a client that registers wrongly. */
void
_PG_init(void)
{
	BuffersSource extra = faulty_source;

	if (!process_shared_preload_libraries_in_progress)
		return;
	(void) buffers_api_for(setting("faulty.api_major", BUFFERS_API_MAJOR),
						   setting("faulty.api_minor", BUFFERS_API_MINOR));
	if (setting("faulty.without_sync", 0))
		faulty_source.sync = NULL;
	faulty_source_id = buffers_register_source(&faulty_source);
	if (setting("faulty.register_twice", 0))
		buffers_register_source(&faulty_source);
	for (int i = setting("faulty.more_sources", 0); i > 0; i--)
	{
		extra.name = psprintf("faulty %d", i);
		buffers_register_source(&extra);
	}

	chained_request_hook = shmem_request_hook;
	shmem_request_hook = request_disk;
	chained_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_disk;
}

static int
choice_argument(FunctionCallInfo fcinfo, int argument, const char *const choices[])
{
	return choice_of(text_to_cstring(PG_GETARG_TEXT_PP(argument)), choices);
}

PG_FUNCTION_INFO_V1(faulty_inject);
Datum
faulty_inject(PG_FUNCTION_ARGS)
{
	Callback callback = choice_argument(fcinfo, 0, callback_names);
	Action action = choice_argument(fcinfo, 1, action_names);
	int32 relation = PG_GETARG_INT32(2);

	for (int i = 0; i < RELATIONS; i++)
		if (relation == EVERY_RELATION || relation == i)
			disk->actions[callback][i] = action;
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(faulty_calls);
Datum
faulty_calls(PG_FUNCTION_ARGS)
{
	Callback callback = choice_argument(fcinfo, 0, callback_names);

	PG_RETURN_INT64((int64) pg_atomic_read_u64(&disk->calls[callback]));
}

PG_FUNCTION_INFO_V1(faulty_stored);
Datum
faulty_stored(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(*cell(PG_GETARG_UINT32(0), PG_GETARG_UINT32(1)));
}

PG_FUNCTION_INFO_V1(faulty_unsynced);
Datum
faulty_unsynced(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(disk->unsynced[checked(PG_GETARG_UINT32(0))]);
}
