/*
 * sealed.c
 *		For LD_PRELOAD into a test server: no memory can be made writable.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int
mprotect(void *addr, size_t len, int prot)
{
	if (prot & PROT_WRITE)
	{
		errno = EPERM;
		return -1;
	}
	return (int) syscall(SYS_mprotect, addr, len, prot);
}
