// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: fail_each canopy.ko PARAMETERS
 *
 * Loads the module with its first allocation failing, then its second, and so
 * on until one load has no failure. It needs a kernel with fault injection, and
 * prints how many loads succeeded all the same and how many were refused.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns what was left of the last count: 0 if its allocation was reached. */
static long fail_nth(int control, long n)
{
	char text[24] = "";

	if (pread(control, text, sizeof(text) - 1, 0) < 1 || dprintf(control, "%ld", n) < 1)
		err(1, "fail-nth");
	return strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	int control = open("/proc/thread-self/fail-nth", O_RDWR), module;
	long loaded = 0, refused = 0;

	if (argc != 3)
		errx(2, "usage: fail_each canopy.ko PARAMETERS");
	module = open(argv[1], O_RDONLY);
	for (long n = 1, left = 0; !left; n++) {
		int error;

		fail_nth(control, n);
		error = syscall(SYS_finit_module, module, argv[2], 0) ? errno : 0;
		left = fail_nth(control, 0);
		if (error && left)
			errx(1, "load %ld failed with error %d, and no fault", n, error);
		if (!error && syscall(SYS_delete_module, "canopy", O_NONBLOCK))
			err(1, "unloading after load %ld", n);
		loaded += !error;
		refused += !!error;
		if (n % 50 == 0)
			warnx("%ld loads, %ld refused", n, refused);
	}
	printf("{\"loaded\":%ld,\"refused\":%ld}\n", loaded, refused);
	return 0;
}
