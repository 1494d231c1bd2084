// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: steady DEVICE ROUNDS_A_SECOND MILLISECONDS
 *
 * A small server's work. Each round computes, reads a block, and sends 1,000
 * bytes over TCP to a child that answers with one. At a rate of 0 it goes as fast
 * as it can. It prints its rounds and its CPU time as JSON, on SIGTERM too.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define BILLION 1000000000LL

static char block[4096] __attribute__((aligned(4096)));
static volatile sig_atomic_t stopped;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * BILLION + time.tv_nsec;
}

static int connect_to_child(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd;
	socklen_t size = sizeof(address);

	if (listener < 0 || bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size))
		err(1, "listen");
	if (!fork()) {
		prctl(PR_SET_NAME, "answerer");
		fd = accept(listener, NULL, NULL);
		while (recv(fd, block, 1000, MSG_WAITALL) == 1000 && write(fd, block, 1) == 1)
			;
		_exit(0);
	}
	fd = socket(AF_INET, SOCK_STREAM, 0);
	if (fd < 0 || connect(fd, (void *)&address, size))
		err(1, "connect");
	return fd;
}

static __attribute__((noinline)) void planted_work(void)
{
	for (volatile int i = 0; i < 30000; i++)
		;
}

static void stop(int signum)
{
	stopped = 1;
}

int main(int argc, char **argv)
{
	long long start, end, rate, rounds = 0;
	int device, peer;

	if (argc != 4)
		errx(2, "usage: steady DEVICE ROUNDS_A_SECOND MILLISECONDS");
	device = open(argv[1], O_RDONLY | O_DIRECT);
	peer = connect_to_child();
	signal(SIGTERM, stop);
	rate = strtoll(argv[2], NULL, 10);
	start = now(CLOCK_MONOTONIC);
	end = start + strtoll(argv[3], NULL, 10) * 1000000;
	for (; !stopped && now(CLOCK_MONOTONIC) < end; rounds++) {
		long long due = rate ? start + rounds * BILLION / rate : 0;

		if (due)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
					&(struct timespec){ due / BILLION, due % BILLION }, NULL);
		planted_work();
		if (pread(device, block, sizeof(block), 0) != sizeof(block) ||
		    write(peer, block, 1000) != 1000 || read(peer, block, 1) != 1)
			err(1, "round %lld", rounds);
	}
	printf("{\"rounds\":%lld,\"cpu_ns\":%lld}\n", rounds, now(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
