/*
 * internal.h
 *		What the files of src/page share with each other only.
 */
#ifndef BUFFERS_PAGE_INTERNAL_H
#define BUFFERS_PAGE_INTERNAL_H

#include "page/page.h"

#pragma GCC visibility push(hidden)

/* copy.c */
extern bool copy_try_to_take(const Pages *pages, Buffer buffer, bool locked);
extern bool copy_drop_if_outdated(const Pages *pages, Buffer buffer, BlockNumber block);

/* directory.c */
extern void directory_start_up(void);
extern void directory_note(const PoolKey *key, BlockNumber block, Buffer buffer);

/* layout_check.c */
extern void layout_check(void);

/* read_ahead.c */
extern Buffer read_ahead_timed_read(Pages *pages, BlockNumber block);

#pragma GCC visibility pop

/* A new page, or one written without WAL, could change and keep its LSN of 0. */
static inline bool
page_is_copyable(Buffer buffer)
{
	return !PageIsNew(BufferGetPage(buffer)) && server_page_version(buffer).lsn != 0;
}

static inline bool
pages_are_of_index(const Pages *pages)
{
	return pages->relation->rd_rel->relkind == RELKIND_INDEX;
}

/* Is the caller's claim to hold a buffer's content lock, or not to, true? */
static inline bool
content_lock_is(Buffer buffer, bool locked)
{
	return LWLockHeldByMe(&GetBufferDescriptor(buffer - 1)->content_lock) == locked;
}

#endif
