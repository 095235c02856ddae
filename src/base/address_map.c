/*
 * address_map.c
 *		Adds to and removes from an AddressMap, which grows and never shrinks.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/address_map.h"

/* At the least, so that few entries share a bucket. */
#define BUCKETS_PER_ENTRY 4

static void
put_first(AddressMap *map, AddressEntry *entry)
{
	AddressEntry **bucket = address_map_bucket(map, entry->address);

	entry->next = *bucket;
	*bucket = entry;
}

static void
take_out(AddressMap *map, const AddressEntry *entry)
{
	AddressEntry **link = address_map_bucket(map, entry->address);

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
}

/* Moves every entry to "count" empty buckets, and leaves the old ones empty or freed. */
static pg_noinline void
move_to(AddressMap *map, AddressEntry **buckets, uint64 count)
{
	AddressEntry **old = map->buckets;
	uint64 old_count = map->mask + 1;

	map->buckets = buckets;
	map->mask = count - 1;
	for (uint64 i = 0; i < old_count; i++)
		while (old[i] != NULL)
		{
			AddressEntry *entry = old[i];

			old[i] = entry->next;
			put_first(map, entry);
		}
	if (old != map->first_buckets)
		pfree(old);
}

void
address_map_add(AddressMap *map, AddressEntry *entry, const void *address)
{
	if (unlikely(map->count * BUCKETS_PER_ENTRY > map->mask))
	{
		uint64 count = 4 * (map->mask + 1);

		move_to(map,
				MemoryContextAllocExtended(TopMemoryContext, count * sizeof(void *),
										   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO),
				count);
	}
	entry->address = address;
	put_first(map, entry);
	map->count++;
}

void
address_map_remove(AddressMap *map, const AddressEntry *entry)
{
	take_out(map, entry);
	map->count--;
}

AddressEntry *
address_map_promote(AddressMap *map, const void *address)
{
	AddressEntry *entry = address_map_find(map, address);

	if (entry != NULL)
	{
		take_out(map, entry);
		put_first(map, entry);
	}
	return entry;
}
