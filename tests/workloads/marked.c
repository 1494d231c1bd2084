// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes requests with mark.h. Each mode prints what it measured for itself. */
#include <canopy/mark.h>
#include <grp.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOBS 3

struct job {
	struct canopy_handoff handoff;
	long sleep_ms;
	long long sent_ns, taken_ns;
	sem_t done;
};

static struct job jobs[JOBS];
static sem_t queued;

static long long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void sleep_ms(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (struct job *job = jobs; job < jobs + JOBS; job++) {
		struct canopy_scope scope;

		sem_wait(&queued);
		canopy_receive(&scope, &job->handoff, "job");
		job->taken_ns = clock_ns(CLOCK_MONOTONIC);
		sleep_ms(job->sleep_ms);
		canopy_end(&scope);
		sem_post(&job->done);
	}
	return NULL;
}

static void submit(struct job *job, long ms)
{
	job->sleep_ms = ms;
	sem_init(&job->done, 0, 0);
	job->handoff = canopy_send();
	job->sent_ns = clock_ns(CLOCK_MONOTONIC);
	sem_post(&queued);
}

/* One worker: a short request is queued behind a long one, which an event loop has set aside. */
static int pool(void)
{
	struct canopy_scope warm, report, cart;
	pthread_t worker;

	sem_init(&queued, 0, 0);
	pthread_create(&worker, NULL, work, NULL);
	canopy_thread_label("experiment", "b");
	canopy_begin(&warm, "warm up");
	submit(&jobs[0], 1);
	sem_wait(&jobs[0].done);
	canopy_end(&warm);

	canopy_begin(&report, "POST /report");
	submit(&jobs[1], 600);
	canopy_leave(&report);

	canopy_begin(&cart, "GET /cart");
	canopy_label("customer", "1042");
	submit(&jobs[2], 60);
	sem_wait(&jobs[2].done);
	canopy_point("reply");
	canopy_end(&cart);

	canopy_enter(&report);
	canopy_fail(&report);
	canopy_end(&report);
	pthread_join(worker, NULL);
	printf("%lld\n", jobs[2].taken_ns - jobs[2].sent_ns);
	return 0;
}

/* Three kinds, with ids in their names and varying repeats. The twelfth of each is slow. */
static int kinds(void)
{
	for (int i = 0; i < 48; i++) {
		struct canopy_scope request, step;
		long extra = i / 3 == 11 ? 800 : 0;
		char name[32];

		snprintf(name, sizeof(name), i % 3 ? "GET /item/%d" : "PUT /user/%d", 1000 + i);
		canopy_begin(&request, name);
		if (extra)
			canopy_label("planted", "yes");
		for (int steps = 1 + i % 2, left = steps; left--;) {
			canopy_begin(&step, i % 3 == 1 ? "cache" : "query");
			sleep_ms((30 + extra) / steps);
			canopy_end(&step);
		}
		canopy_end(&request);
	}
	return 0;
}

/* Another program serves a request under the traceparent that it is passed. */
static int relay(void)
{
	char header[CANOPY_TRACEPARENT_SIZE];
	struct canopy_scope request;
	int status = 1;

	canopy_begin(&request, "front");
	canopy_traceparent(header);
	if (!fork())
		_exit(execl("/proc/self/exe", "marked", "serve", header, NULL));
	wait(&status);
	canopy_end(&request);
	return status != 0;
}

static int serve(const char *header)
{
	struct canopy_id parent = canopy_parse_traceparent(header);
	struct canopy_scope request;

	canopy_begin_under(&request, &parent, "back");
	sleep_ms(100);
	canopy_end(&request);
	return 0;
}

/* Prints a Zipkin span with its thread and the wall clock, as another tracer would. */
static int foreign(void)
{
	long long start = clock_ns(CLOCK_REALTIME) / 1000;

	sleep_ms(300);
	printf("[{\"traceId\":\"f0\",\"id\":\"1\",\"name\":\"foreign\",\"timestamp\":%lld,"
	       "\"duration\":%lld,\"tags\":{\"thread.id\":\"%d\"}}]\n",
	       start, clock_ns(CLOCK_REALTIME) / 1000 - start, gettid());
	return 0;
}

static void repeat(long requests)
{
	for (long i = 0; i < requests; i++) {
		struct canopy_scope request;

		canopy_begin(&request, "flood");
		__asm__ volatile("" : : "r"(&request) : "memory");
		canopy_end(&request);
	}
}

/* As a user of the group that may write marks. */
static int flood(gid_t group, long requests)
{
	if (setgroups(0, NULL) || setgid(group) || setuid(65534))
		return 1;
	errno = EDOM;
	repeat(requests);
	return errno != EDOM;
}

/* Says each time that recording starts or stops, until it is killed. */
static int follow(void)
{
	for (int was = -1;; sleep_ms(20)) {
		struct canopy_scope request;
		int recording;

		canopy_begin(&request, "tick");
		recording = canopy_recording();
		canopy_end(&request);
		if (recording != was && (puts(recording ? "on" : "off") < 0 || fflush(stdout)))
			return 1;
		was = recording;
	}
}

/* CPU nanoseconds a call. */
static int cost(long requests)
{
	long long start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	repeat(requests);
	printf("%.1f\n",
	       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (2.0 * (double)requests));
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "pool"))
		return pool();
	if (!strcmp(mode, "kinds"))
		return kinds();
	if (!strcmp(mode, "relay"))
		return relay();
	if (!strcmp(mode, "follow"))
		return follow();
	if (!strcmp(mode, "foreign"))
		return foreign();
	if (!strcmp(mode, "serve") && argc == 3)
		return serve(argv[2]);
	if (!strcmp(mode, "cost") && argc == 3)
		return cost(strtol(argv[2], NULL, 10));
	if (!strcmp(mode, "flood") && argc == 4)
		return flood(strtoul(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	fputs("usage: marked pool | kinds | relay | follow | foreign | cost N | flood GID N\n",
	      stderr);
	return 2;
}
