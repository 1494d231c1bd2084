// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Maps the rings of marks, closes the device, forks and exits. The child has
 * nothing but the mappings, and prints "found" once the mark "for the orphan"
 * shows in one.
 */
#include <stdio.h>
#include <string.h>

#include "regions.h"

#define WANTED "for the orphan"
#define TRIES 6000

int main(void)
{
	struct regions regions = map_regions();

	if (fork())
		return 0;
	for (int try = 0; try < TRIES; try++) {
		for (unsigned int i = 0; i < regions.count; i++) {
			const struct canopy_region *region = &regions.directory[i];

			if (region->kind == CANOPY_REGION_RING && region->id == CANOPY_RING_MARKS &&
			    memmem(regions.memory[i], region->size, WANTED, strlen(WANTED)))
				return puts("found") < 0;
		}
		usleep(100000);
	}
	return 1;
}
