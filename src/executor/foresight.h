/*
 * foresight.h
 *		Guesses the keys of a nested loop's next lookups, and prefetches their pages.
 */
#ifndef BUFFERS_EXECUTOR_FORESIGHT_H
#define BUFFERS_EXECUTOR_FORESIGHT_H

#include "nodes/execnodes.h"

#include "btree/btree.h"
#include "heap/heap.h"

typedef struct Foresight
{
	NestLoopState
		*loop; /* whose inner side the scan is on; NULL if there is no foresight */
	PlanState *node;
	RowReader *rows; /* NULL if its rows are not worth prefetching */
	int credit;

	/* The scan on the outer side that the keys come from; NULL until we have looked. */
	ScanState *source;
	FixedColumn column;
	uint32 batch; /* of the source, as it last was */
	int seen;     /* the first of that batch's rows that we have not */
} Foresight;

#pragma GCC visibility push(hidden)
extern void foresight_run(Foresight *sight, const BtreeCursor *cursor);
#pragma GCC visibility pop

#endif
