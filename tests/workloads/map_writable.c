// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tries the ordinary ways of getting write access to a mapping of /dev/canopy,
 * and prints each that works. Prints "read-only" at the end.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <canopy/ring.h>

#define PAGE ((size_t)4096)

int main(void)
{
	static const int sharings[] = { MAP_SHARED, MAP_PRIVATE };
	int device = open(CANOPY_DEVICE, O_RDWR), memory = open("/proc/self/mem", O_RDWR);

	for (int i = 0; i < 2; i++) {
		char *anchor = mmap(NULL, PAGE, PROT_READ, sharings[i], device, 0);

		if (anchor == MAP_FAILED || anchor[0] != CANOPY_ANCHOR_MAGIC[0] || memory < 0)
			err(1, CANOPY_DEVICE);
		if (mmap(NULL, PAGE, PROT_READ | PROT_WRITE, sharings[i], device, 0) != MAP_FAILED)
			puts("mmap");
		if (!mprotect(anchor, PAGE, PROT_READ | PROT_WRITE))
			puts("mprotect");
		if (pwrite(memory, "x", 1, (off_t)anchor) == 1)
			puts("/proc/self/mem");
		if (mremap(anchor, PAGE, 64 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED)
			puts("mremap");
		if (mmap(NULL, 1024 * PAGE, PROT_READ, sharings[i], device, 0) != MAP_FAILED)
			puts("beyond the region");
	}
	if (write(device, "x", 1) == 1)
		puts("write");
	puts("read-only");
	return 0;
}
