/*
 * buffer_search.h
 *		A pass over the server's buffer descriptors, for the buffers of given relations.
 *
 * Tags are read without a lock or a pin.  A buffer that changes hands meanwhile can be
 * missed, or be returned with a mixture of two tags.  One that does not is always found.
 */
#ifndef BUFFERS_BASE_BUFFER_SEARCH_H
#define BUFFERS_BASE_BUFFER_SEARCH_H

#include "compat/storage.h"

#define BUFFER_SEARCH_FILTER 16384

typedef struct BufferSearch
{
	/* What buffer_search_next() has found. */
	BufferDesc *descriptor;
	BufferTag tag;
	int member; /* the index of its relation in "members" */

	const char *members;
	int count;
	Size member_size;
	uint32 next; /* buffer, from 0 */
	uint32 left;
	bool may_be_member[BUFFER_SEARCH_FILTER]; /* by relfilenumber */
} BufferSearch;

#pragma GCC visibility push(hidden)

/* For qsort() and bsearch().  Each argument is, or begins with, a Storage. */
extern int storage_compare(const void *a, const void *b);

/*
 * Begins a search of all buffers.  Each member is, or begins with, a Storage, and they
 * are in the order of storage_compare().  There is nothing to end or to free.
 */
extern void buffer_search_begin(BufferSearch *search, const void *members, int count,
								Size member_size);

/* Confines a new search to this many buffers from "first", wrapping past the last. */
extern void buffer_search_confine(BufferSearch *search, uint32 first, uint32 buffers);

/* Finds the next buffer, of any fork and valid or not.  Returns false at the end. */
extern bool buffer_search_next(BufferSearch *search);

#pragma GCC visibility pop

#endif
