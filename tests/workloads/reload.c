// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: reload canopy.ko PARAMETERS CYCLES
 *
 * Loads and unloads the module that many times. A debug kernel takes as long to
 * start insmod and rmmod as to do what they ask.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	time_t start = time(NULL);
	long cycles;
	int module;

	if (argc != 4)
		errx(2, "usage: reload canopy.ko PARAMETERS CYCLES");
	module = open(argv[1], O_RDONLY);
	cycles = strtol(argv[3], NULL, 10);
	for (long cycle = 1; cycle <= cycles; cycle++) {
		if (syscall(SYS_finit_module, module, argv[2], 0))
			err(1, "load %ld", cycle);
		usleep(cycle % 20 * 1000);
		if (syscall(SYS_delete_module, "canopy", O_NONBLOCK))
			err(1, "unload %ld", cycle);
		if (cycle % 20 == 0)
			warnx("%ld cycles in %ld s", cycle, time(NULL) - start);
	}
	return 0;
}
