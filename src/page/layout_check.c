/*
 * layout_check.c
 *		Refuses to start on a server whose buffers are not laid out as in its headers.
 *
 * Validation reads the server's descriptors directly.  The module's magic block
 * covers the major version only, not a fork or another block size.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "page/internal.h"

#define DESCRIPTORS_CHECKED 16

uint32 lwlock_exclusive_bit;

/* No header names that bit, so take a lock of our own and see what changes. */
static uint32
find_exclusive_bit(void)
{
	LWLock lock;
	uint32 held;

	LWLockInitialize(&lock, LWTRANCHE_BUFFER_CONTENT);
	if (!LWLockConditionalAcquire(&lock, LW_EXCLUSIVE))
		return 0;
	held = pg_atomic_read_u32(&lock.state);
	LWLockRelease(&lock);
	return held & ~pg_atomic_read_u32(&lock.state);
}

/* A fresh descriptor knows its own number, and has no block and no state. */
static bool
descriptor_looks_right(int i)
{
	BufferDesc *desc = GetBufferDescriptor(i);

	return desc->buf_id == i && desc->tag.blockNum == InvalidBlockNumber &&
		   desc->tag.forkNum == InvalidForkNumber &&
		   pg_atomic_read_u32(&desc->state) == 0 &&
		   desc->content_lock.tranche == LWTRANCHE_BUFFER_CONTENT;
}

void
layout_check(void)
{
	bool same = pg_strtoint32(GetConfigOption("block_size", false, false)) == BLCKSZ;

	lwlock_exclusive_bit = find_exclusive_bit();
	if (IsUnderPostmaster)
		return;

	for (int i = 0; same && i < Min(NBuffers, DESCRIPTORS_CHECKED); i++)
		same = descriptor_looks_right(i);
	if (!same || pg_popcount32(lwlock_exclusive_bit) != 1)
		ereport(
			FATAL, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"this server's buffer layout is not the one that buffers was built for"),
			errhint(
				"Rebuild buffers with this server's pg_config, or remove it from shared_preload_libraries."));
}
