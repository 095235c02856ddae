/*
 * faulty.h
 *		A page source that fails on request.  faulty--1.0.sql describes its functions.
 */
#ifndef FAULTY_H
#define FAULTY_H

#include "extension/buffers/buffers.h"

#pragma GCC visibility push(hidden)

extern BuffersSource faulty_source;
extern BuffersSourceId faulty_source_id;

extern void faulty_erase(BuffersRelation relation, BlockNumber first_block);
extern void faulty_fill(char *page, int32 counter);
extern int32 faulty_counter(const char *page);

#pragma GCC visibility pop

#endif
