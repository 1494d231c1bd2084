// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: loop switch|syscall|read:DEVICE|stat ROUNDS [REPEATS]
 *
 * Does one small thing many times on one CPU, and prints the nanoseconds of the
 * quickest repeat. "switch" passes a byte to a child and back through pipes.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2], device;

static void start_partner(void)
{
	char byte;

	if (pipe(there) || pipe(back))
		err(1, "pipe");
	if (fork())
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		;
	_exit(0);
}

static void pass_byte(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		err(1, "pipe");
}

static void call(void)
{
	syscall(SYS_getppid);
}

static void look_up_path(void)
{
	struct stat status;

	if (stat("/dev/./././null", &status))
		err(1, "stat");
}

static void read_block(void)
{
	static char block[4096] __attribute__((aligned(4096)));

	if (pread(device, block, sizeof(block), 0) != sizeof(block))
		err(1, "read");
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	void (*step)(void) = call;
	long long best = 0;
	cpu_set_t cpus;
	long rounds;

	if (argc < 3)
		errx(2, "usage: loop switch|syscall|read:DEVICE|stat ROUNDS [REPEATS]");
	rounds = strtol(argv[2], NULL, 10);
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);

	if (!strcmp(argv[1], "switch")) {
		start_partner();
		step = pass_byte;
	} else if (!strcmp(argv[1], "stat")) {
		step = look_up_path;
	} else if (!strncmp(argv[1], "read:", 5)) {
		device = open(argv[1] + 5, O_RDONLY | O_DIRECT);
		step = read_block;
	}

	for (long repeats = argc > 3 ? strtol(argv[3], NULL, 10) : 1; repeats > 0; repeats--) {
		long long start = now(), took;

		for (long round = 0; round < rounds; round++)
			step();
		took = now() - start;
		if (!best || took < best)
			best = took;
	}
	if (step == pass_byte) {
		close(there[1]);
		wait(NULL);
	}
	printf("%lld\n", best);
	return 0;
}
