/*
 * internal.h
 *		What the files of src/page share with each other only.
 */
#ifndef BUFFERS_PAGE_INTERNAL_H
#define BUFFERS_PAGE_INTERNAL_H

#include "page/validate.h"

#pragma GCC visibility push(hidden)

/* advice.c */
extern void advice_init(void);

/* bulk.c */
extern void bulk_init(void);
extern void bulk_spare_inner_page(const Pages *pages, Buffer buffer);

/* copy.c */
extern void copy_offer(const Pages *pages, Buffer buffer, BlockNumber block);
extern void copy_drop_if_outdated(const Pages *pages, Buffer buffer, BlockNumber block);

/* layout_check.c */
extern void layout_check(void);

/* sizing.c */
extern void sizing_init(void);
extern void sizing_note_sampled(const Pages *pages, BlockNumber block, bool was_read);

#pragma GCC visibility pop

/*
 * Does buffers.sizing follow this page?  Multiples of the golden ratio spread evenly, so
 * any run of blocks has almost exactly its share.
 */
static pg_attribute_always_inline bool
is_sampled(const Pages *pages, BlockNumber block)
{
	return block * 0x9E3779B9U + pages->key.hash < pages->sample_limit;
}

static pg_attribute_always_inline void
sizing_note_visit(const Pages *pages, BlockNumber block, bool was_read)
{
	if (unlikely(is_sampled(pages, block)))
		sizing_note_sampled(pages, block, was_read);
}

#endif
