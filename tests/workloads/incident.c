// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: incident NAME STEP...
 *
 * A task called NAME that does each STEP, a word or WORD=VALUE, in turn. "NAME:" starts
 * a thread of that name, and "NAME&" a child process, for the steps up to the next ".".
 * Tasks meet through files: ready=FILE writes the task's id there, and await=FILE waits
 * for it. Times are milliseconds, and sizes MiB.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1L << 20)
#define PAGE 4096
#define MUST(call) must((long)(call), #call)
#define STEP(name) static __attribute__((noinline)) void name(const char *value)

static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static __thread int fd, other;
static __thread char *memory;
static __thread long memory_size;
static char block[MIB] __attribute__((aligned(PAGE)));

static long must(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static long clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void put(const char *path, const char *text)
{
	int file = MUST(open(path, O_WRONLY | O_CREAT, 0644));

	MUST(write(file, text, strlen(text)));
	close(file);
}

STEP(ready)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", gettid());
	put(value, text);
}

STEP(await)
{
	char text[16] = "";
	int file;

	while ((file = open(value, O_RDONLY)) < 0 || read(file, text, sizeof(text) - 1) <= 0) {
		close(file);
		usleep(5000);
	}
	close(file);
	other = (int)number(text);
}

STEP(compute)
{
	for (long end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + number(value);
	     clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 200000; i++)
			;
}

STEP(nap)
{
	usleep(number(value) * 1000);
}

STEP(pin)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(number(value), &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

STEP(realtime)
{
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 10 }));
}

/* FILE:TEXT */
STEP(set)
{
	char *path = strdup(value), *text = strchr(path, ':');

	*text++ = '\0';
	put(path, text);
	free(path);
}

STEP(in_kernel)
{
	put("/proc/plant_stall", value);
}

STEP(touch)
{
	if (*value) {
		memory_size = number(value) * MIB;
		memory = mmap(NULL, memory_size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (memory == MAP_FAILED)
			err(1, "mapping %s MiB", value);
		/* This fails where the kernel has no huge pages. */
		madvise(memory, memory_size, MADV_NOHUGEPAGE);
	}
	for (long at = 0; at < memory_size; at += PAGE)
		memory[at]++;
}

/* Leaves no free page next to another. */
STEP(fragment)
{
	for (long at = 0; at < memory_size; at += 8L * PAGE)
		MUST(madvise(memory + at, 4L * PAGE, MADV_DONTNEED));
}

STEP(open_file)
{
	fd = MUST(open(value, O_RDWR | O_CREAT, 0644));
}

STEP(open_direct)
{
	fd = MUST(open(value, O_RDWR | O_CREAT | O_DIRECT, 0644));
}

STEP(read_all)
{
	for (long at = 0; MUST(pread(fd, block, 65536, at)); at += 65536)
		;
}

STEP(read_pages)
{
	for (long i = 0; i < number(value); i++)
		MUST(pread(fd, block, PAGE, i * MIB));
}

STEP(write_some)
{
	for (long i = 0; i < number(value); i++)
		MUST(write(fd, block, MIB));
}

STEP(rewind_file)
{
	MUST(lseek(fd, 0, SEEK_SET));
}

STEP(commit)
{
	MUST(write(fd, block, PAGE));
	MUST(fsync(fd));
}

STEP(change_mode)
{
	MUST(fchmod(fd, 0600));
}

STEP(aio)
{
	struct iocb request = { .aio_fildes = fd, .aio_buf = (long)block, .aio_nbytes = PAGE };
	aio_context_t context = 0;
	struct io_event event;

	MUST(syscall(SYS_io_setup, 1, &context));
	MUST(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
	MUST(syscall(SYS_io_getevents, context, 1, 1, &event, NULL));
}

STEP(uring)
{
	struct io_uring_params params = { 0 };
	int ring = MUST(syscall(SYS_io_uring_setup, 1, &params));
	char *queue = mmap(NULL, params.sq_off.array + sizeof(int), PROT_READ | PROT_WRITE,
			   MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED,
					  ring, IORING_OFF_SQES);

	*entry =
		(struct io_uring_sqe){ IORING_OP_READ, .fd = fd, .addr = (long)block, .len = PAGE };
	__atomic_store_n((int *)(queue + params.sq_off.tail), 1, __ATOMIC_RELEASE);
	MUST(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
}

STEP(take)
{
	pthread_mutex_lock(&mutexes[number(value)]);
}

STEP(give)
{
	pthread_mutex_unlock(&mutexes[number(value)]);
}

STEP(give_up)
{
	long end = clock_ms(CLOCK_REALTIME) + number(value);

	if (!pthread_mutex_timedlock(mutexes,
				     &(struct timespec){ end / 1000, end % 1000 * 1000000 }))
		errx(1, "the mutex was free");
}

/* Takes it as often as it needs to have waited that long. */
STEP(contend)
{
	for (long waited = 0; waited < number(value); usleep(500)) {
		waited -= clock_ms(CLOCK_MONOTONIC);
		take("0");
		waited += clock_ms(CLOCK_MONOTONIC);
		give("0");
	}
}

STEP(spin_lock)
{
	while (pthread_mutex_trylock(mutexes))
		usleep(10000);
}

STEP(file_lock)
{
	MUST(flock(fd, LOCK_EX));
}

STEP(try_file)
{
	while (lockf(fd, F_TLOCK, 0))
		usleep(10000);
}

STEP(signal_other)
{
	MUST(kill(other, (int)number(value)));
}

STEP(trace)
{
	MUST(ptrace(PTRACE_ATTACH, other, 0, 0));
	MUST(waitpid(other, NULL, __WALL));
	nap(value);
	MUST(ptrace(PTRACE_DETACH, other, 0, 0));
}

/* A port on the loopback, or the path of a Unix socket. */
static socklen_t open_socket(const char *value, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ AF_UNIX };
	if (number(value))
		memcpy(address,
		       &(struct sockaddr_in){
			       AF_INET, htons(number(value)), { htonl(INADDR_LOOPBACK) } },
		       sizeof(struct sockaddr_in));
	else
		snprintf(address->sun_path, sizeof(address->sun_path), "%s", value);
	fd = MUST(socket(address->sun_family, SOCK_STREAM, 0));
	return sizeof(*address);
}

STEP(listen_on)
{
	struct sockaddr_un address;
	socklen_t size = open_socket(value, &address);

	MUST(bind(fd, (void *)&address, size));
	MUST(listen(fd, 8));
}

STEP(hear)
{
	fd = MUST(accept(fd, NULL, NULL));
	MUST(recv(fd, block, 1, 0));
}

STEP(say)
{
	MUST(send(fd, "?", 1, MSG_NOSIGNAL));
}

STEP(call)
{
	struct sockaddr_un address;
	socklen_t size = open_socket(value, &address);

	MUST(connect(fd, (void *)&address, size));
}

/* The listener's queue takes one connection, which this makes. */
STEP(crowd_out)
{
	int listener = fd;

	MUST(listen(listener, 0));
	call(value);
	say(value);
	fd = listener;
}

STEP(take_call)
{
	close(MUST(accept(fd, NULL, NULL)));
}

STEP(dial)
{
	struct sockaddr_un address;
	socklen_t size = open_socket(value, &address);

	MUST(fcntl(fd, F_SETFL, O_NONBLOCK));
	if (connect(fd, (void *)&address, size) && errno != EINPROGRESS)
		err(1, "connect");
}

/* Waits for that many bytes. */
STEP(expect)
{
	MUST(recv(fd, block, number(value), MSG_WAITALL));
}

/* VALUE is a port to bind, or with a minus sign one to send to. */
STEP(udp)
{
	struct sockaddr_in address = { AF_INET,
				       htons(labs(number(value))),
				       { htonl(INADDR_LOOPBACK) } };

	fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	if (number(value) > 0)
		MUST(bind(fd, (void *)&address, sizeof(address)));
	else
		MUST(connect(fd, (void *)&address, sizeof(address)));
}

/* Waits for a datagram, and turns to its sender. */
STEP(hear_datagram)
{
	struct sockaddr_in address;
	socklen_t size = sizeof(address);

	MUST(recvfrom(fd, block, 1, 0, (void *)&address, &size));
	MUST(connect(fd, (void *)&address, size));
}

STEP(poll_for)
{
	MUST(poll(&(struct pollfd){ fd, POLLIN }, 1, (int)number(value)));
}

/* Copies standard input to standard output, and computes that long for each read. */
STEP(filter)
{
	for (long size; (size = MUST(read(0, block, 65536))); compute(value))
		MUST(write(1, block, size));
}

static const struct {
	const char *name;
	void (*run)(const char *value);
} steps[] = {
	{ "ready", ready },
	{ "await", await },
	{ "compute", compute },
	{ "nap", nap },
	{ "pin", pin },
	{ "realtime", realtime },
	{ "set", set },
	{ "kernel", in_kernel },
	{ "touch", touch },
	{ "fragment", fragment },

	{ "open", open_file },
	{ "direct", open_direct },
	{ "read-all", read_all },
	{ "read", read_pages },
	{ "write", write_some },
	{ "rewind", rewind_file },
	{ "commit", commit },
	{ "chmod", change_mode },
	{ "aio", aio },
	{ "uring", uring },
	{ "take", take },
	{ "give", give },
	{ "give-up", give_up },
	{ "contend", contend },
	{ "spin-lock", spin_lock },
	{ "flock", file_lock },
	{ "lockf", try_file },
	{ "signal", signal_other },
	{ "trace", trace },
	{ "listen", listen_on },
	{ "hear", hear },
	{ "say", say },
	{ "call", call },
	{ "crowd-out", crowd_out },
	{ "accept", take_call },
	{ "dial", dial },
	{ "expect", expect },
	{ "udp", udp },
	{ "hear-datagram", hear_datagram },
	{ "poll", poll_for },
	{ "filter", filter },
};

static void run_step(const char *word)
{
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		if (!strncmp(steps[i].name, word, length) && !steps[i].name[length]) {
			steps[i].run(word + length + !!word[length]);
			return;
		}
	}
	errx(2, "there is no step '%s'", word);
}

/* "repeat=N" does the steps that follow N times. */
static void *run(void *first)
{
	char **word = first, **loop = NULL, name[16];
	long rounds = 0;
	pthread_t thread;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(*word, ":&"), *word);
	prctl(PR_SET_NAME, name);
	for (word++;; word++) {
		const char *last = *word ? *word + strlen(*word) - 1 : ".";

		if (*last == '.') {
			if (--rounds <= 0)
				return NULL;
			word = loop;
		} else if (*last == ':' || *last == '&') {
			if (*last == ':')
				pthread_create(&thread, NULL, run, word);
			else if (!MUST(fork()))
				_exit(run(word) != NULL);
			while (strcmp(*word, ".") != 0)
				word++;
		} else if (!strncmp(*word, "repeat=", strlen("repeat="))) {
			rounds = number(*word + strlen("repeat="));
			loop = word;
		} else {
			run_step(*word);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: incident NAME STEP...");
	run(argv + 1);
	return 0;
}
