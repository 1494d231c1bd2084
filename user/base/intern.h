/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps each distinct byte string once and numbers them from 0. A copy is
 * 8-byte aligned, has a NUL after it and stays put until the set is freed.
 * Starts as { 0 }.
 */
#ifndef BASE_INTERN_H
#define BASE_INTERN_H

#include "base/map.h"
#include "base/vec.h"

struct interned {
	u32 id;
	u32 size;
	char bytes[];
};

struct intern {
	struct map by_hash;
	VEC(struct interned *) by_id;
	struct arena arena;
};

const struct interned *intern_add(struct intern *set, const void *bytes, size_t size);
const struct interned *intern_find(const struct intern *set, const void *bytes, size_t size);
void intern_free(struct intern *set);

static inline const char *intern_text(struct intern *set, const char *text)
{
	return intern_add(set, text, strlen(text))->bytes;
}

static inline const struct interned *intern_get(const struct intern *set, u32 id)
{
	return set->by_id.items[id];
}

#endif
