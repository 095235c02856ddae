/*
 * buffer_search.c
 *		A pass over the server's buffer descriptors, for the buffers of given relations.
 *
 * A binary search for every buffer would take several times as long as reading the
 * descriptors, so a filter comes first.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/buffer_search.h"

int
storage_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(Storage));
}

void
buffer_search_begin(BufferSearch *search, const void *members, int count,
					Size member_size)
{
	*search = (BufferSearch){.members = members,
							 .count = count,
							 .member_size = member_size,
							 .left = count > 0 ? (uint32) NBuffers : 0};
	for (int i = 0; i < count; i++)
	{
		Storage storage;

		memcpy(&storage, search->members + i * member_size, sizeof(storage));
		search->may_be_member[STORAGE_NUMBER(storage) % BUFFER_SEARCH_FILTER] = true;
	}
}

void
buffer_search_confine(BufferSearch *search, uint32 first, uint32 buffers)
{
	search->next = first;
	search->left = Min(search->left, buffers);
}

/* Fills in the result if this buffer belongs to a member. */
static bool
is_members(BufferSearch *search, BufferDesc *descriptor)
{
	const volatile BufferTag *shared = &descriptor->tag;
	const char *member;
	Storage storage;

	search->descriptor = descriptor;
	search->tag = *shared;
	STORAGE_TABLESPACE(storage) = BUFFER_TAG_TABLESPACE(search->tag);
	STORAGE_DATABASE(storage) = BUFFER_TAG_DATABASE(search->tag);
	STORAGE_NUMBER(storage) = BUFFER_TAG_NUMBER(search->tag);
	member = bsearch(&storage, search->members, search->count, search->member_size,
					 storage_compare);
	if (member == NULL)
		return false;
	search->member = (int) ((member - search->members) / search->member_size);
	return true;
}

bool
buffer_search_next(BufferSearch *search)
{
	uint32 next = search->next;
	uint32 left = search->left;
	bool found = false;

	for (; left > 0 && !found; left--)
	{
		BufferDesc *descriptor = GetBufferDescriptor(next);
		Oid number = BUFFER_TAG_NUMBER(descriptor->tag);

		if (++next == (uint32) NBuffers)
			next = 0;
		if (unlikely(search->may_be_member[number % BUFFER_SEARCH_FILTER]))
			found = is_members(search, descriptor);
	}
	search->next = next;
	search->left = left;
	return found;
}
