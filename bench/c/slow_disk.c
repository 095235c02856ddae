/*
 * slow_disk.c
 *		A simulated network disk, for LD_PRELOAD under a throwaway server.
 *
 * The first read of a page takes LATENCY, and DEPTH requests can be under way at once.
 * Advice starts a request and does not wait.  Consecutive reads are read ahead, as by the
 * kernel.  It is ideal: the latency is fixed, writes are free, small files count as
 * cached, and io_uring is not seen.
 *
 * All processes share the Disk in the file $SLOW_DISK.  See bench/lib/disks.sh.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum
{
	LATENCY = 500000, /* in nanoseconds */
	SECOND = 1000000000,
	DEPTH = 32,
	KERNEL_AHEAD = 32,
	PAGE = 8192,
	SMALL_FILE = 2 << 20,
	WAL_FILE = 16 << 20,
	SLOT_BITS = 22,
	MAX_FILES = 1024,
};

typedef struct Disk
{
	uint64_t is_on;
	uint64_t pages_read;
	uint64_t requests;
	uint64_t free_at[DEPTH];
	uint64_t ready_at[1 << SLOT_BITS]; /* by a hash of the page; 0 if it is not cached */
} Disk;

static Disk *disk;

#define FIND_REAL(function)                                                              \
	static __typeof__(function) *real;                                                   \
	if (real == NULL)                                                                    \
	real = dlsym(RTLD_NEXT, #function)

__attribute__((constructor)) static void
attach(void)
{
	const char *path = getenv("SLOW_DISK");
	int file = path != NULL ? open(path, O_RDWR) : -1;

	disk = mmap(NULL, sizeof(Disk), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (disk == MAP_FAILED)
		abort();
	close(file);
	prctl(PR_SET_TIMERSLACK, 1);
}

static uint64_t
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t) time.tv_sec * SECOND + (uint64_t) time.tv_nsec;
}

/* Returns a number for a page of a file, or 0 if the disk does not delay it. */
static uint64_t
page_number(int file, off_t offset)
{
	struct stat status;

	if (!disk->is_on || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
		status.st_size < SMALL_FILE || status.st_size == WAL_FILE)
		return 0;
	return 1 + (status.st_ino * 0x9E3779B97F4A7C15ULL >> (64 - SLOT_BITS)) +
		   (uint64_t) offset / PAGE;
}

static uint64_t *
ready_at(uint64_t page)
{
	return &disk->ready_at[page % (1 << SLOT_BITS)];
}

/* Starts one request for the uncached pages.  Returns the time when all are there. */
static uint64_t
request(uint64_t first, uint64_t count)
{
	uint64_t done = 0;
	uint64_t last = 0;

	for (uint64_t page = first; page < first + count; page++)
	{
		if (*ready_at(page) == 0 && done == 0)
		{
			uint64_t *lane =
				&disk->free_at[__sync_fetch_and_add(&disk->requests, 1) % DEPTH];
			uint64_t start = now();

			done = *lane = (*lane > start ? *lane : start) + LATENCY;
		}
		if (*ready_at(page) == 0)
		{
			*ready_at(page) = done;
			__sync_fetch_and_add(&disk->pages_read, 1);
		}
		last = *ready_at(page) > last ? *ready_at(page) : last;
	}
	return last;
}

static void
await(int file, off_t offset, size_t bytes)
{
	static uint64_t next[MAX_FILES];
	static int run[MAX_FILES];
	uint64_t page = page_number(file, offset);
	uint64_t ready;

	if (page == 0 || bytes % PAGE != 0)
		return;
	file %= MAX_FILES;
	run[file] = next[file] == page ? run[file] + 1 : 0;
	next[file] = page + bytes / PAGE;
	ready = request(page, bytes / PAGE);
	if (run[file] >= 2)
	{
		request((page / KERNEL_AHEAD + 1) * KERNEL_AHEAD, KERNEL_AHEAD);
		request(page, KERNEL_AHEAD - page % KERNEL_AHEAD);
	}
	while (now() < ready)
		clock_nanosleep(
			CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){(time_t) (ready / SECOND), (long) (ready % SECOND)}, NULL);
}

/* The C library's headers give these parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t
pread(int file, void *to, size_t bytes, off_t offset)
{
	FIND_REAL(pread);
	await(file, offset, bytes);
	return real(file, to, bytes, offset);
}

ssize_t
preadv(int file, const struct iovec *parts, int count, off_t offset)
{
	size_t bytes = 0;

	FIND_REAL(preadv);
	for (int i = 0; i < count; i++)
		bytes += parts[i].iov_len;
	await(file, offset, bytes);
	return real(file, parts, count, offset);
}

ssize_t
pwrite(int file, const void *from, size_t bytes, off_t offset)
{
	uint64_t page = bytes == PAGE ? page_number(file, offset) : 0;

	FIND_REAL(pwrite);
	if (page != 0)
		*ready_at(page) = 1;
	return real(file, from, bytes, offset);
}

int
posix_fadvise(int file, off_t offset, off_t bytes, int advice)
{
	uint64_t page = advice == POSIX_FADV_WILLNEED ? page_number(file, offset) : 0;

	FIND_REAL(posix_fadvise);
	if (page != 0)
		request(page, (uint64_t) bytes / PAGE);
	return real(file, offset, bytes, advice);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
