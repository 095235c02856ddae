/*
 * tid_list.h
 *		A sorted list of row IDs, in place of a bitmap that is small and exact.
 */
#ifndef BUFFERS_EXECUTOR_TID_LIST_H
#define BUFFERS_EXECUTOR_TID_LIST_H

#include "nodes/tidbitmap.h"

typedef struct TidList
{
	MemoryContext memory;
	uint64 *keys; /* block and offset, as one number */
	int count;
	int capacity;
	int limit;
	bool spilled; /* all entries are in the bitmap instead */
} TidList;

#pragma GCC visibility push(hidden)
extern void tid_list_reset(TidList *list);
extern void tid_list_add(TidList *list, TIDBitmap *bitmap, ItemPointerData *tids,
						 int count);
extern const ItemPointerData *tid_list_finish(TidList *list);
#pragma GCC visibility pop

#endif
