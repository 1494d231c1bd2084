/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the ranges that hold a point, in time that does not grow with their
 * number. Ranges are filed by size, in cells as long as the power of two that
 * holds them, so a point needs two cells of each size in use. Starts as { 0 }.
 */
#ifndef BASE_EXTENTS_H
#define BASE_EXTENTS_H

#include "base/map.h"

/* Embedded in its owner. While it is filed it may shrink, but not grow. */
struct extent {
	u64 start;
	u64 end; /* just past the last */
	u64 cell;
	struct extent *next;
	struct extent *previous;
};

struct extents {
	struct map cells;
	u64 sizes; /* a bit for each power of two in use */
	u32 counts[64];
};

void extents_add(struct extents *set, struct extent *extent);
void extents_remove(struct extents *set, struct extent *extent);

/* Of those that hold @point, the one that @rank puts highest above 0; or NULL. */
struct extent *extents_find(const struct extents *set, u64 point,
			    u64 (*rank)(const struct extent *extent, const void *context),
			    const void *context);

/* The extents are their owners' to free. */
void extents_free(struct extents *set);

#endif
