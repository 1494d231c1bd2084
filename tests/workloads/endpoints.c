// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * endpoints ROUNDS HASH_MS SLEEP_MS
 *
 * Each round serves "GET /render", which computes for 20 ms, then "GET /login",
 * which computes for HASH_MS and sleeps for SLEEP_MS. Prints what it measured of
 * the three in nanoseconds: CPU time for the first two, and real time.
 */
#include <canopy/mark.h>
#include <stdio.h>
#include <stdlib.h>

#define OWN_FRAME __attribute__((noinline))
#define MS 1000000LL

/* Not static, so that the compiler keeps their names as they are. */
void render_page(void);
void hash_password(long ms);
void await_database(long ms);

static long long spent[3];

static long long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline __attribute__((always_inline)) void compute(long long *sum, long ms)
{
	long long start = clock_ns(CLOCK_THREAD_CPUTIME_ID), now;

	do {
		for (volatile int i = 0; i < 50000; i++)
			;
		now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	} while (now - start < ms * MS);
	*sum += now - start;
}

OWN_FRAME void render_page(void)
{
	compute(&spent[0], 20);
}

OWN_FRAME void hash_password(long ms)
{
	compute(&spent[1], ms);
}

OWN_FRAME void await_database(long ms)
{
	long long start = clock_ns(CLOCK_MONOTONIC);

	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * MS }, NULL);
	spent[2] += clock_ns(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("usage: endpoints ROUNDS HASH_MS SLEEP_MS\n", stderr);
		return 2;
	}
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		struct canopy_scope request;

		canopy_begin(&request, "GET /render");
		canopy_label("tier", "free");
		render_page();
		canopy_end(&request);

		canopy_begin(&request, "GET /login");
		canopy_label("tier", "paid");
		hash_password(strtol(argv[2], NULL, 10));
		await_database(strtol(argv[3], NULL, 10));
		canopy_end(&request);
	}
	printf("%lld %lld %lld\n", spent[0], spent[1], spent[2]);
	return 0;
}
