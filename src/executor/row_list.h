/*
 * row_list.h
 *		A sorted list of heap TIDs, in place of a bitmap that is small, exact and sparse.
 */
#ifndef BUFFERS_EXECUTOR_ROW_LIST_H
#define BUFFERS_EXECUTOR_ROW_LIST_H

#include "nodes/tidbitmap.h"

#include "heap/heap.h"

/* Zeroed, it is empty.  It allocates in the current memory context. */
typedef struct RowList
{
	BlockNumber nblocks; /* the table's; the caller sets it */
	BlockNumber runs;    /* of TIDs on one page, as they were added */
	uint64 *keys;        /* block and offset, as one number */
	int count;
	int capacity;
	int next; /* to be read */

	/* If not NULL, this has all the TIDs instead, and is the caller's. */
	TIDBitmap *bitmap;
} RowList;

#pragma GCC visibility push(hidden)

extern void row_list_add(RowList *list, const ItemPointerData *tids, int count);
extern void row_list_finish(RowList *list);
extern int row_list_read(RowList *list, RowId *rows, int wanted);
extern int row_list_unread_pages(const RowList *list);
extern void row_list_clear(RowList *list);

#pragma GCC visibility pop

#endif
