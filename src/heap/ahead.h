/*
 * ahead.h
 *		Gets the rows of a batch on their way, from memory and from the disk.
 */
#ifndef BUFFERS_HEAP_AHEAD_H
#define BUFFERS_HEAP_AHEAD_H

#include "heap/heap.h"

#pragma GCC visibility push(hidden)
extern void rows_prefetch(RowReader *reader, int first);
extern void rows_read_ahead(RowReader *reader, int row);
#pragma GCC visibility pop

static pg_attribute_always_inline BlockNumber
block_of(const RowReader *reader, int row)
{
	return ItemPointerGetBlockNumberNoCheck(&reader->tids[row]);
}

#endif
