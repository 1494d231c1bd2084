// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Plants scheduler delays and system calls, and prints what it saw of them itself.
 *
 *	hog MS		uses MS of CPU time; prints its tid and its schedstat
 *	burst MS	spins for MS of wall time
 *	exec		a thread that is not the main one runs /bin/true
 *	calls N MS	N getppid, N mkdir that fail, and a sleep; prints how long that took
 *	crowd N		N threads that are all asleep in nanosleep at once
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spin(clockid_t clock, long ms)
{
	long long end = read_clock(clock) + ms * 1000000LL;

	while (read_clock(clock) < end)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static int hog(long ms)
{
	char line[128];
	FILE *file;

	spin(CLOCK_THREAD_CPUTIME_ID, ms);
	file = fopen("/proc/self/schedstat", "r");
	if (!file || !fgets(line, sizeof(line), file))
		return 1;
	printf("%d %s", getpid(), line);
	return fclose(file);
}

static void *run_true(void *unused)
{
	execl("/bin/true", "true", NULL);
	exit(1);
}

static int calls(long count, long ms)
{
	struct timespec delay = { ms / 1000, ms % 1000 * 1000000 };
	long long start;

	for (long i = 0; i < count; i++) {
		syscall(SYS_getppid);
		if (syscall(SYS_mkdir, "/", 0) != -1 || errno != EEXIST)
			return 1;
	}
	start = read_clock(CLOCK_MONOTONIC);
	if (syscall(SYS_nanosleep, &delay, NULL))
		return 1;
	printf("%d %lld\n", getpid(), read_clock(CLOCK_MONOTONIC) - start);
	return 0;
}

static atomic_long sleepers;

static void *sleep_for_ever(void *unused)
{
	sleepers++;
	syscall(SYS_nanosleep, &(struct timespec){ .tv_sec = 1000 }, NULL);
	return NULL;
}

/* The kernel ends the sleeps when the process exits. */
static int crowd(long count)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (long i = 0; i < count; i++)
		if (pthread_create(&thread, &small, sleep_for_ever, NULL))
			return 1;
	while (sleepers < count)
		sched_yield();
	return 0;
}

int main(int argc, char **argv)
{
	long first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	long second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	const char *what = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(what, "hog"))
		return hog(first);
	if (!strcmp(what, "calls"))
		return calls(first, second);
	if (!strcmp(what, "crowd"))
		return crowd(first);
	if (!strcmp(what, "burst")) {
		spin(CLOCK_MONOTONIC, first);
		return 0;
	}
	if (!strcmp(what, "exec") && !pthread_create(&thread, NULL, run_true, NULL))
		pthread_join(thread, NULL);
	return 2;
}
