/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash table from any 64-bit key to a pointer that is not NULL. Starts as { 0 }. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/compiler.h"

struct map_slot {
	u64 key;
	void *value; /* NULL: free */
};

struct map {
	struct map_slot *slots;
	size_t size; /* a power of two, or 0 */
	size_t count;
};

static inline size_t map_home(const struct map *map, u64 key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	return (key ^ key >> 32) & (map->size - 1);
}

/* The key's slot, or the free one where it would go. The map has slots. */
static inline struct map_slot *map_probe(const struct map *map, u64 key)
{
	size_t at = map_home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->size - 1);
	return &map->slots[at];
}

static inline void *map_get(const struct map *map, u64 key)
{
	return map->size ? map_probe(map, key)->value : NULL;
}

/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, u64 key, void *value);
void *map_remove(struct map *map, u64 key);

/* Calls @free_value, unless it is NULL, on each value, and leaves the map empty. */
void map_free(struct map *map, void (*free_value)(void *));

struct map_slot *map_next(const struct map *map, struct map_slot *after);

/* Declares @slot. The order means nothing, and the map must not change meanwhile. */
#define map_for_each(slot, map) \
	for (struct map_slot * (slot) = map_next(map, NULL); (slot); (slot) = map_next(map, slot))

#endif
