/*
 * address_map.h
 *		Leads from one of the server's structures, which has no field for us, to our own.
 *
 * This is a chained hash table in the backend's memory.  Its entries are part of the
 * caller's structures, so it allocates only to grow, and a search is a few instructions.
 */
#ifndef BUFFERS_BASE_ADDRESS_MAP_H
#define BUFFERS_BASE_ADDRESS_MAP_H

#define ADDRESS_MAP_FIRST_BUCKETS 256

typedef struct AddressEntry
{
	const void *address;
	struct AddressEntry *next;
} AddressEntry;

typedef struct AddressMap
{
	AddressEntry **buckets;
	uint64 mask; /* their number, less one */
	uint64 count;
	AddressEntry *first_buckets[ADDRESS_MAP_FIRST_BUCKETS];
} AddressMap;

#define ADDRESS_MAP_INIT(map)                                                            \
	{                                                                                    \
		.buckets = (map).first_buckets, .mask = ADDRESS_MAP_FIRST_BUCKETS - 1            \
	}

#pragma GCC visibility push(hidden)

/* If it runs out of memory, the map is as it was. */
extern void address_map_add(AddressMap *map, AddressEntry *entry, const void *address);

/* The entry must be in the map.  Raises no error. */
extern void address_map_remove(AddressMap *map, const AddressEntry *entry);

/* address_map_find(), which also makes the entry the first of its bucket. */
extern AddressEntry *address_map_promote(AddressMap *map, const void *address);

#pragma GCC visibility pop

static pg_attribute_always_inline AddressEntry **
address_map_bucket(const AddressMap *map, const void *address)
{
	return &map->buckets[((uintptr_t) address * UINT64CONST(0x9E3779B97F4A7C15) >> 32) &
						 map->mask];
}

/* Returns NULL if the address is not in the map. */
static pg_attribute_always_inline AddressEntry *
address_map_find(const AddressMap *map, const void *address)
{
	AddressEntry *entry = *address_map_bucket(map, address);

	while (entry != NULL && entry->address != address)
		entry = entry->next;
	return entry;
}

#endif
