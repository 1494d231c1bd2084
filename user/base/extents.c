// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/extents.h"

#define ORDER_BITS 6

/* Cells whose top bits are lost share a list, which costs only time. */
static u64 cell_key(u64 cell, unsigned int order)
{
	return cell << ORDER_BITS | order;
}

void extents_add(struct extents *set, struct extent *extent)
{
	u64 length = extent->end - extent->start;
	unsigned int order = length > 1 ? 64 - __builtin_clzll(length - 1) : 0;

	order = min_of(order, 63);
	extent->cell = cell_key(extent->start >> order, order);
	extent->previous = NULL;
	extent->next = map_put(&set->cells, extent->cell, extent);
	if (extent->next)
		extent->next->previous = extent;
	set->counts[order]++;
	set->sizes |= UINT64_C(1) << order;
}

void extents_remove(struct extents *set, struct extent *extent)
{
	unsigned int order = extent->cell & ((1 << ORDER_BITS) - 1);

	if (extent->next)
		extent->next->previous = extent->previous;
	if (extent->previous)
		extent->previous->next = extent->next;
	else if (extent->next)
		map_put(&set->cells, extent->cell, extent->next);
	else
		map_remove(&set->cells, extent->cell);
	if (!--set->counts[order])
		set->sizes &= ~(UINT64_C(1) << order);
}

struct extent *extents_find(const struct extents *set, u64 point,
			    u64 (*rank)(const struct extent *extent, const void *context),
			    const void *context)
{
	struct extent *best = NULL;
	u64 best_rank = 0;

	for (u64 sizes = set->sizes; sizes; sizes &= sizes - 1) {
		unsigned int order = __builtin_ctzll(sizes);

		for (u64 back = 0; back < 2; back++) {
			struct extent *at =
				map_get(&set->cells, cell_key((point >> order) - back, order));

			for (; at; at = at->next) {
				u64 its = at->start <= point && point < at->end ?
						  rank(at, context) :
						  0;

				if (its > best_rank) {
					best = at;
					best_rank = its;
				}
			}
		}
	}
	return best;
}

void extents_free(struct extents *set)
{
	map_free(&set->cells, NULL);
	*set = (struct extents){ 0 };
}
