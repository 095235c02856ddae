/*
 * netfs.c
 *		For LD_PRELOAD into a test server: every tablespace claims to be on NFS.
 */
#include "postgres.h"

#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

__attribute__((visibility("default"))) int
statfs(const char *file, struct statfs *buf)
{
	int result = (int) syscall(SYS_statfs, file, buf);

	if (result == 0 && strstr(file, "pg_tblspc/") != NULL)
		buf->f_type = NFS_SUPER_MAGIC;
	return result;
}
