// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/dump/paging.h"

#include "base/map.h"

#define ENTRY_PRESENT 0x1
#define ENTRY_HUGE 0x80
#define ENTRY_ADDRESS UINT64_C(0x000ffffffffff000)
#define INDEX_BITS 9
#define ENTRIES (1 << INDEX_BITS)

static u64 target_of(const struct paging *paging, u64 entry)
{
	return entry & ENTRY_ADDRESS & ~paging->encryption;
}

enum mapping_state paging_translate(const struct paging *paging, u64 address, u64 *physical)
{
	u64 table = target_of(paging, paging->root);

	for (unsigned int level = paging->levels; level; level--) {
		unsigned int shift = DUMP_PAGE_SHIFT + (level - 1) * INDEX_BITS;
		u64 within = ((u64)1 << shift) - 1, entry;

		if (core_read(paging->core, table + (address >> shift) % ENTRIES * sizeof(entry),
			      &entry, sizeof(entry)) == PAGE_MISSING)
			break;
		if (!(entry & ENTRY_PRESENT))
			return ADDRESS_UNMAPPED;
		table = target_of(paging, entry);
		if (level == 1 || entry & ENTRY_HUGE) {
			*physical = (table & ~within) | (address & within);
			return ADDRESS_MAPPED;
		}
	}
	return ADDRESS_UNKNOWN;
}

bool paging_read(const struct paging *paging, u64 address, void *to, size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		u64 at = address + done, physical;

		piece = min_of(size - done, DUMP_PAGE_SIZE - at % DUMP_PAGE_SIZE);
		if (paging_translate(paging, at, &physical) != ADDRESS_MAPPED ||
		    core_read(paging->core, physical, (u8 *)to + done, piece) == PAGE_MISSING)
			return false;
	}
	return true;
}

struct walk {
	const struct paging *paging;
	bool (*visit)(void *context, u64 frame);
	void *context;
	struct map seen; /* the kernel itself links some tables thousands of times */
};

/* NOLINTNEXTLINE(misc-no-recursion): at most five levels */
static bool walk_table(struct walk *walk, u64 table, unsigned int level, size_t first)
{
	u64 entries[ENTRIES];

	if (map_put(&walk->seen, table, walk) ||
	    core_read(walk->paging->core, table, entries, sizeof(entries)) != PAGE_READ)
		return false;
	for (size_t i = first; i < ENTRIES; i++) {
		u64 target = target_of(walk->paging, entries[i]);

		if (!(entries[i] & ENTRY_PRESENT))
			continue;
		if (level > 1) {
			if (!(entries[i] & ENTRY_HUGE) && walk_table(walk, target, level - 1, 0))
				return true;
		} else if (!i || !(entries[i - 1] & ENTRY_PRESENT)) {
			if (walk->visit(walk->context, target >> DUMP_PAGE_SHIFT))
				return true;
		}
	}
	return false;
}

bool paging_visit_starts(const struct paging *paging, bool (*visit)(void *context, u64 frame),
			 void *context)
{
	struct walk walk = { paging, visit, context };
	bool found = paging->levels && walk_table(&walk, target_of(paging, paging->root),
						  paging->levels, ENTRIES / 2);

	map_free(&walk.seen, NULL);
	return found;
}
