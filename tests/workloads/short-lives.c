// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: short-lives COUNT
 *
 * Forks that many processes, one after another, each of which exits at once.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: short-lives COUNT");
	for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			err(1, "fork");
	}
	return 0;
}
