/*
 * pagefile.c
 *		An example client of the buffers C API: numbered files of pages.
 *
 * File N is pagefile/N in the data directory, and all databases share it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access/htup_details.h" /* the varlena macros, wherever this major has them */
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/lock.h"
#include "utils/builtins.h"

#include "extension/buffers/buffers.h"

PG_MODULE_MAGIC;

#define DIRECTORY "pagefile"

/* 1 TB.  A page that the file system refuses for its offset would stay dirty for ever. */
#define MAX_BLOCKS ((INT64CONST(1) << 40) / BUFFERS_PAGE_SIZE)

/* Sets our locks apart from SQL's advisory locks, which use 1 and 2 here. */
#define LOCK_SPACE 0x7066

PGDLLEXPORT void _PG_init(void);

static BuffersSourceId source_id;

/* ---- The storage ---- */

typedef struct Path
{
	char text[sizeof(DIRECTORY "/4294967295")];
} Path;

static Path
path_of(BuffersRelation file)
{
	Path path;

	snprintf(path.text, sizeof(path.text), DIRECTORY "/%u", file.number);
	return path;
}

static off_t
offset_of(BlockNumber block)
{
	return (off_t) block * BUFFERS_PAGE_SIZE;
}

/* Reports errno.  The server closes transient files after an error. */
static void
fail(const char *action, BuffersRelation file)
{
	Path path = path_of(file);

	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not %s file \"%s\": %m", action, path.text));
}

/* -1 if the file does not exist and is not to be created. */
static int
open_file(BuffersRelation file, int flags)
{
	Path path = path_of(file);
	int fd = OpenTransientFile(path.text, flags | PG_BINARY);

	if (fd < 0 && (errno != ENOENT || (flags & O_CREAT)))
		fail("open", file);
	return fd;
}

static void
close_file(BuffersRelation file, int fd)
{
	if (CloseTransientFile(fd) != 0)
		fail("close", file);
}

/* Whatever lies past the end of the file reads as zeros. */
static void
read_page(BuffersRelation file, BlockNumber block, char *page)
{
	int fd = open_file(file, O_RDONLY);
	ssize_t done = 0;
	ssize_t n = 0;

	if (fd >= 0)
	{
		while (done < BUFFERS_PAGE_SIZE &&
			   (n = pread(fd, page + done, BUFFERS_PAGE_SIZE - done,
						  offset_of(block) + done)) > 0)
			done += n;
		if (n < 0)
			fail("read", file);
		close_file(file, fd);
	}
	memset(page + done, 0, BUFFERS_PAGE_SIZE - done);
}

static void
write_page(BuffersRelation file, BlockNumber block, const char *page)
{
	int fd;

	if (MakePGDirectory(DIRECTORY) != 0 && errno != EEXIST)
		fail("create the directory of", file);
	fd = open_file(file, O_WRONLY | O_CREAT);

	/* A short write sets no errno, and means that the disk is full. */
	errno = ENOSPC;
	if (pwrite(fd, page, BUFFERS_PAGE_SIZE, offset_of(block)) != BUFFERS_PAGE_SIZE)
		fail("write", file);
	close_file(file, fd);
}

/* A new or deleted file is durable only with the directories above it. */
static void
sync_file(BuffersRelation file)
{
	int fd = open_file(file, O_RDWR);

	if (fd >= 0)
	{
		if (pg_fsync(fd) != 0)
			fail("fsync", file);
		close_file(file, fd);
	}
	if (fd >= 0 || access(DIRECTORY, F_OK) == 0)
	{
		fsync_fname_ext(DIRECTORY, true, false, ERROR);
		fsync_fname_ext(".", true, false, ERROR);
	}
}

static void
shorten_file(BuffersRelation file, BlockNumber blocks)
{
	int fd = open_file(file, O_WRONLY);
	struct stat status;

	if (fd < 0)
		return;
	if (fstat(fd, &status) != 0 ||
		(status.st_size > offset_of(blocks) && ftruncate(fd, offset_of(blocks)) != 0))
		fail("truncate", file);
	close_file(file, fd);
}

static void
remove_file(BuffersRelation file)
{
	Path path = path_of(file);

	if (unlink(path.text) != 0 && errno != ENOENT)
		fail("remove", file);
}

/* Does nothing unless preloaded, so that a restore can still create the extension. */
void
_PG_init(void)
{
	const BuffersSource source = {
		.name = "pagefile", .read = read_page, .write = write_page, .sync = sync_file};

	if (process_shared_preload_libraries_in_progress)
		source_id = buffers_register_source(&source);
}

/* ---- The SQL functions ---- */

static uint32
in_range(const char *what, int64 value, int64 max)
{
	if (value < 0 || value > max)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s %lld is out of range", what, (long long) value),
				errdetail("It must be between 0 and %lld.", (long long) max));
	return (uint32) value;
}

static LOCKTAG
tag_of(BuffersRelation file)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, 0, file.number, LOCK_SPACE);
	return tag;
}

/*
 * Truncate and drop take a file exclusively, so that nobody loads a page between its
 * leaving the pool and its leaving the file.  An error releases the lock.
 */
static BuffersRelation
lock_file(int32 number, LOCKMODE mode)
{
	BuffersRelation file = {.source = source_id,
							.number = in_range("file number", number, PG_INT32_MAX)};
	LOCKTAG tag = tag_of(file);

	if (source_id == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the pagefile library was not loaded at server start"),
				errhint("Add \"buffers, pagefile\" to shared_preload_libraries and "
						"restart the server."));
	(void) LockAcquire(&tag, mode, false, false);
	return file;
}

static void
unlock_file(BuffersRelation file, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(file);

	LockRelease(&tag, mode, false);
}

PG_FUNCTION_INFO_V1(pagefile_write);
Datum
pagefile_write(PG_FUNCTION_ARGS)
{
	BlockNumber block = in_range("block number", PG_GETARG_INT64(1), MAX_BLOCKS - 1);
	bytea *data = PG_GETARG_BYTEA_PP(2);
	Size length = VARSIZE_ANY_EXHDR(data);
	BuffersRelation file;
	BuffersPin pin;

	if (length > BUFFERS_PAGE_SIZE)
		ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
				errmsg("data of %zu bytes is too long for a page of %d bytes", length,
					   BUFFERS_PAGE_SIZE));

	file = lock_file(PG_GETARG_INT32(0), ShareLock);
	pin = buffers_pin_zeroed(file, block);
	memcpy(buffers_page(pin), VARDATA_ANY(data), length);
	buffers_unlock(pin);
	buffers_unpin(pin);
	unlock_file(file, ShareLock);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(pagefile_read);
Datum
pagefile_read(PG_FUNCTION_ARGS)
{
	BlockNumber block = in_range("block number", PG_GETARG_INT64(1), MAX_BLOCKS - 1);
	bytea *result = palloc(VARHDRSZ + BUFFERS_PAGE_SIZE);
	BuffersRelation file = lock_file(PG_GETARG_INT32(0), ShareLock);
	BuffersPin pin = buffers_pin(file, block);

	SET_VARSIZE(result, VARHDRSZ + BUFFERS_PAGE_SIZE);
	memcpy(VARDATA(result), buffers_lock(pin, BUFFERS_LOCK_SHARED), BUFFERS_PAGE_SIZE);
	buffers_unlock(pin);
	buffers_unpin(pin);
	unlock_file(file, ShareLock);
	PG_RETURN_BYTEA_P(result);
}

PG_FUNCTION_INFO_V1(pagefile_flush);
Datum
pagefile_flush(PG_FUNCTION_ARGS)
{
	BuffersRelation file = lock_file(PG_GETARG_INT32(0), ShareLock);

	buffers_flush(file);
	unlock_file(file, ShareLock);
	PG_RETURN_VOID();
}

/*
 * Truncate and drop change the file twice.  The first time is so that, if we cannot,
 * the pool has lost nothing.  The second removes what an eviction wrote in between.
 * No cancel may come between the steps.
 */
PG_FUNCTION_INFO_V1(pagefile_truncate);
Datum
pagefile_truncate(PG_FUNCTION_ARGS)
{
	BlockNumber blocks = in_range("block count", PG_GETARG_INT64(1), MAX_BLOCKS);
	BuffersRelation file = lock_file(PG_GETARG_INT32(0), ExclusiveLock);

	HOLD_INTERRUPTS();
	shorten_file(file, blocks);
	buffers_truncate(file, blocks);
	shorten_file(file, blocks);
	buffers_sync(file);
	RESUME_INTERRUPTS();
	unlock_file(file, ExclusiveLock);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(pagefile_drop);
Datum
pagefile_drop(PG_FUNCTION_ARGS)
{
	BuffersRelation file = lock_file(PG_GETARG_INT32(0), ExclusiveLock);

	HOLD_INTERRUPTS();
	remove_file(file);
	buffers_drop(file);
	remove_file(file);
	buffers_sync(file);
	RESUME_INTERRUPTS();
	unlock_file(file, ExclusiveLock);
	PG_RETURN_VOID();
}
