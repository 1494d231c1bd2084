// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: timed_marks PAIRS. Every 50 ms, writes two marks that each hold CLOCK_MONOTONIC. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int device = open("/dev/canopy-mark", O_WRONLY);
	long marks = argc > 1 ? 2 * strtol(argv[1], NULL, 10) : 2;

	for (long i = 0; i < marks; i++) {
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		if (dprintf(device, "%lld", now.tv_sec * 1000000000LL + now.tv_nsec) < 0)
			err(1, "/dev/canopy-mark");
		if (i % 2)
			usleep(50000);
	}
	return 0;
}
