/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Growable arrays of any type. VEC(type) starts as { 0 }. Growing moves the
 * items, and the macros evaluate the vector more than once.
 */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <string.h>

#include "base/memory.h"

#define VEC(type)             \
	struct {              \
		type *items;  \
		size_t count; \
		size_t room;  \
	}

static inline void *vec_grown(void *items, size_t *room, size_t needed, size_t item_size)
{
	if (likely(items && needed <= *room))
		return items;
	*room = max_of(needed, *room + *room / 2 + 4);
	return xresize(items, *room, item_size);
}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, needed) \
	((vec)->items = vec_grown((vec)->items, &(vec)->room, needed, vec_item_size(vec)))

/* Appends a zeroed item and points to it. */
#define vec_add(vec)                         \
	(vec_reserve(vec, (vec)->count + 1), \
	 (__typeof__((vec)->items))memset(&(vec)->items[(vec)->count++], 0, vec_item_size(vec)))

#define vec_push(vec, ...)                                      \
	do {                                                    \
		__typeof__(*(vec)->items) pushed = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);             \
		(vec)->items[(vec)->count++] = pushed;          \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Declares @item, a pointer to each item in turn. */
#define vec_for_each(item, vec)                                \
	for (__typeof__ (&*(vec)->items)(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

#define vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->room = 0))

#endif
