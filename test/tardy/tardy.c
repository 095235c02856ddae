/*
 * tardy.c
 *		For LD_PRELOAD into a test server: while the data directory has a file named
 *		"tardy", a read sleeps unless it follows the one before.
 */
#include "postgres.h"

#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) ssize_t
pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	static off_t next;

	if (offset != next && access("tardy", F_OK) == 0)
		usleep(100);
	next = offset + (off_t) nbytes;
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
