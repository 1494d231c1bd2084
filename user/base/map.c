// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/map.h"

#include "base/memory.h"

static void map_grow(struct map *map)
{
	struct map old = *map;

	map->size = old.size ? old.size * 2 : 8;
	map->slots = xcalloc(map->size, sizeof(*map->slots));
	for (size_t i = 0; i < old.size; i++)
		if (old.slots[i].value)
			*map_probe(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void *map_put(struct map *map, u64 key, void *value)
{
	struct map_slot *slot;
	void *old;

	if (map->count * 3 >= map->size * 2)
		map_grow(map);
	slot = map_probe(map, key);
	old = slot->value;
	map->count += !old;
	*slot = (struct map_slot){ key, value };
	return old;
}

void *map_remove(struct map *map, u64 key)
{
	struct map_slot *slot = map->size ? map_probe(map, key) : NULL;
	size_t mask = map->size - 1, hole;
	void *old;

	if (!slot || !slot->value)
		return NULL;
	old = slot->value;
	hole = slot - map->slots;
	/* Pull back each later entry whose probe would now stop at the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return old;
}

void map_free(struct map *map, void (*free_value)(void *))
{
	if (free_value)
		map_for_each(slot, map)
			free_value(slot->value);
	free(map->slots);
	*map = (struct map){ 0 };
}

struct map_slot *map_next(const struct map *map, struct map_slot *after)
{
	for (size_t at = after ? (size_t)(after - map->slots) + 1 : 0; at < map->size; at++)
		if (map->slots[at].value)
			return &map->slots[at];
	return NULL;
}
