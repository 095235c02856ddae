/*
 * internal.h
 *		What the files of src/page share with each other only.
 */
#ifndef BUFFERS_PAGE_INTERNAL_H
#define BUFFERS_PAGE_INTERNAL_H

#include "portability/instr_time.h"

#include "page/validate.h"

#pragma GCC visibility push(hidden)

/* advice.c */
extern void advice_init(void);
extern void advice_note_read(Pages *pages, instr_time start);

/* copy.c */
extern void copy_offer(const Pages *pages, Buffer buffer, BlockNumber block);
extern void copy_drop_if_outdated(const Pages *pages, Buffer buffer, BlockNumber block);

/* layout_check.c */
extern void layout_check(void);

#pragma GCC visibility pop

#endif
