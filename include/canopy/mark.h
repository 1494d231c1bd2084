/* SPDX-License-Identifier: MIT */
/*
 * Tells Canopy which request a thread is working for. Copy this file into any
 * Linux program in C99 or C++11 or later: there is nothing to link or set up.
 *
 *	struct canopy_scope request;
 *
 *	canopy_begin(&request, "GET /cart");
 *	canopy_label("customer", name);
 *	...
 *	canopy_end(&request);
 *
 * No call fails, waits, prints, changes errno or is a cancellation point. While
 * nothing records, a call takes a few nanoseconds, and the device is tried
 * again at most once a second. The first call after the recorder is disarmed
 * closes it. All files and linked libraries share one state, any thread may
 * call, and the child of a fork() opens the device for itself. Texts are cut
 * at 1024 bytes, and NULL is an empty one.
 *
 * The calls are in the second half of this file. Names that start with
 * canopy_impl or CANOPY_IMPL may change; the rest stay.
 */
#ifndef CANOPY_MARK_H
#define CANOPY_MARK_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#ifndef CANOPY_MARK_DEVICE
#define CANOPY_MARK_DEVICE "/dev/canopy-mark"
#endif

/* The flags of span events. */
#define CANOPY_MARK_FAILED 1 /* at span_end */
#define CANOPY_MARK_REMOTE 2 /* at span_begin: the parent came in a traceparent */

/* 55 characters and a NUL. */
#define CANOPY_TRACEPARENT_SIZE 56

#ifdef __cplusplus
extern "C" {
#endif

/* Names a span. It is plain data: copy it anywhere. All zeros is no span. */
struct canopy_id {
	uint8_t trace[16];
	uint64_t span;
	bool sampled;
	bool remote;
};

/* A span from its beginning to its end. It may be moved, and owns nothing. */
struct canopy_scope {
	struct canopy_id id;
	struct canopy_id outer;
	const void *thread;
	unsigned int depth;
	uint8_t flags;
};

/* Travels with a piece of work, from canopy_send() to whoever takes it up. */
struct canopy_handoff {
	struct canopy_id from;
	uint64_t token;
};

/* The implementation */

enum canopy_impl_event {
	CANOPY_IMPL_BEGIN = 88,
	CANOPY_IMPL_END,
	CANOPY_IMPL_ENTER,
	CANOPY_IMPL_LEAVE,
	CANOPY_IMPL_POINT,
	CANOPY_IMPL_LABEL,
	CANOPY_IMPL_SEND,
	CANOPY_IMPL_RECEIVE
};

#define CANOPY_IMPL_MAGIC "\0spn"
#define CANOPY_IMPL_VERSION 1
#define CANOPY_IMPL_TEXT_MAX 1024

struct canopy_impl_write {
	char magic[4];
	uint8_t version;
	uint8_t event;
	uint8_t flags;
	uint8_t reserved;
	uint8_t trace[16];
	uint64_t span;
	uint64_t link;
	char text[CANOPY_IMPL_TEXT_MAX + 1]; /* one more, so that the kernel sees the cut */
};

/*
 * The device word. HELD lasts from before the opening until after the closing.
 * Writers join only while it is OPEN, and the last to go once it is not closes
 * the descriptor: so none can write to a number that has been used again.
 */
#define CANOPY_IMPL_HELD 1u
#define CANOPY_IMPL_OPEN 2u
#define CANOPY_IMPL_WRITER 4u

struct canopy_impl_process {
	uint32_t device;
	int fd_plus_one;
	uint32_t tried_at; /* the second of the last opening or closing */
	uint32_t handles_fork;
	uint64_t skip_below; /* of 2^32 */
	uint64_t interval_ns; /* between tokens */
	uint64_t burst_ns;
	uint64_t full_at_ns; /* when the bucket will be full again */
};

struct canopy_impl_thread {
	struct canopy_id current;
	uint64_t random;
	unsigned int depth;
};

/* Weak, so that every copy is one. A change of layout needs a new name. */
#define CANOPY_IMPL_SHARED __attribute__((weak, visibility("default")))
extern struct canopy_impl_process canopy_impl_process_1;
extern __thread struct canopy_impl_thread canopy_impl_thread_1;
CANOPY_IMPL_SHARED struct canopy_impl_process canopy_impl_process_1;
CANOPY_IMPL_SHARED __thread struct canopy_impl_thread canopy_impl_thread_1;

/* The C library's wrappers are cancellation points, and strict modes hide some. */
extern long canopy_impl_syscall(long number, ...) __asm__("syscall");

#ifdef O_CLOEXEC
#define CANOPY_IMPL_CLOEXEC O_CLOEXEC
#else
#define CANOPY_IMPL_CLOEXEC __O_CLOEXEC
#endif

#define CANOPY_IMPL_SLOW static __attribute__((noinline, unused))
#define CANOPY_IMPL_GET(field) __atomic_load_n(&canopy_impl_process_1.field, __ATOMIC_ACQUIRE)
#define CANOPY_IMPL_SET(field, value) \
	__atomic_store_n(&canopy_impl_process_1.field, value, __ATOMIC_RELEASE)
#define CANOPY_IMPL_SWAP(field, seen, value)                                             \
	__atomic_compare_exchange_n(&canopy_impl_process_1.field, &(seen), value, false, \
				    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

static inline void canopy_impl_release(void)
{
	int fd = __atomic_exchange_n(&canopy_impl_process_1.fd_plus_one, 0, __ATOMIC_ACQ_REL) - 1;

	if (fd >= 0)
		canopy_impl_syscall(SYS_close, (long)fd);
	CANOPY_IMPL_SET(device, 0);
}

/* The child has none of the other writers, may close any descriptor, and needs its own ids. */
CANOPY_IMPL_SLOW void canopy_impl_forked(void)
{
	int saved = errno;

	canopy_impl_release();
	CANOPY_IMPL_SET(tried_at, 0);
	canopy_impl_thread_1.random = 0;
	errno = saved;
}

CANOPY_IMPL_SLOW bool canopy_impl_open(uint32_t second)
{
	const long flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | CANOPY_IMPL_CLOEXEC;
	const long working_directory = -100;
	uint32_t closed = 0;
	int saved = errno;
	long fd = -1;

	/* Two threads may both get here; the handler bears running twice. */
	if (!CANOPY_IMPL_GET(handles_fork) && !pthread_atfork(NULL, NULL, canopy_impl_forked))
		CANOPY_IMPL_SET(handles_fork, 1);
	if (CANOPY_IMPL_GET(handles_fork) && CANOPY_IMPL_SWAP(device, closed, CANOPY_IMPL_HELD)) {
		fd = canopy_impl_syscall(SYS_openat, working_directory, CANOPY_MARK_DEVICE, flags);
		CANOPY_IMPL_SET(fd_plus_one, (int)fd + 1);
		CANOPY_IMPL_SET(device, fd < 0 ? 0 : CANOPY_IMPL_HELD | CANOPY_IMPL_OPEN);
	}
	CANOPY_IMPL_SET(tried_at, second);
	errno = saved;
	return CANOPY_IMPL_GET(device) & CANOPY_IMPL_OPEN;
}

static inline bool canopy_impl_on(void)
{
	uint32_t second;

	if (CANOPY_IMPL_GET(device) & CANOPY_IMPL_OPEN)
		return true;
	second = (uint32_t)time(NULL);
	return second != CANOPY_IMPL_GET(tried_at) && canopy_impl_open(second);
}

static inline bool canopy_impl_join(void)
{
	uint32_t seen = CANOPY_IMPL_GET(device);

	while (seen & CANOPY_IMPL_OPEN)
		if (CANOPY_IMPL_SWAP(device, seen, seen + CANOPY_IMPL_WRITER))
			return true;
	return false;
}

static inline void canopy_impl_part(bool shut)
{
	uint32_t *device = &canopy_impl_process_1.device;

	if (shut) {
		CANOPY_IMPL_SET(tried_at, (uint32_t)time(NULL));
		__atomic_fetch_and(device, ~CANOPY_IMPL_OPEN, __ATOMIC_ACQ_REL);
	}
	if (__atomic_sub_fetch(device, CANOPY_IMPL_WRITER, __ATOMIC_ACQ_REL) == CANOPY_IMPL_HELD)
		canopy_impl_release();
}

CANOPY_IMPL_SLOW void canopy_impl_put(const void *bytes, size_t size)
{
	int saved = errno;
	long fd;
	bool shut;

	if (!canopy_impl_join())
		return;
	fd = CANOPY_IMPL_GET(fd_plus_one) - 1;
	/* Over the rate limit the kernel counts the loss, and the next write may pass. */
	shut = canopy_impl_syscall(SYS_write, fd, bytes, size) < 0 && errno != EAGAIN &&
	       errno != EINTR;
	/* The program closed it, so the number is no longer ours to close. */
	if (shut && errno == EBADF)
		CANOPY_IMPL_SET(fd_plus_one, 0);
	canopy_impl_part(shut);
	errno = saved;
}

static inline size_t canopy_impl_append(char *to, size_t used, const char *text)
{
	while (text && *text && used <= CANOPY_IMPL_TEXT_MAX)
		to[used++] = *text++;
	return used;
}

CANOPY_IMPL_SLOW void canopy_impl_format(enum canopy_impl_event event, const struct canopy_id *id,
					 uint64_t link, uint8_t flags, const char *text,
					 const char *value)
{
	struct canopy_impl_write record;
	size_t used = canopy_impl_append(record.text, 0, text);

	if (event == CANOPY_IMPL_LABEL) {
		used = canopy_impl_append(record.text, used, "=");
		used = canopy_impl_append(record.text, used, value);
	}
	memcpy(record.magic, CANOPY_IMPL_MAGIC, sizeof(record.magic));
	record.version = CANOPY_IMPL_VERSION;
	record.event = (uint8_t)event;
	record.flags = flags;
	record.reserved = 0;
	memcpy(record.trace, id->trace, sizeof(record.trace));
	record.span = id->span;
	record.link = link;
	canopy_impl_put(&record, __builtin_offsetof(struct canopy_impl_write, text) + used);
}

static inline void canopy_impl_emit(enum canopy_impl_event event, const struct canopy_id *id,
				    uint64_t link, uint8_t flags, const char *text,
				    const char *value)
{
	if (id->sampled && !id->remote && canopy_impl_on())
		canopy_impl_format(event, id, link, flags, text, value);
}

static inline uint64_t canopy_impl_now_ns(void)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_usec * 1000u;
}

/* SplitMix64, never 0. */
CANOPY_IMPL_SLOW uint64_t canopy_impl_random(void)
{
	uint64_t *state = &canopy_impl_thread_1.random, value;

	if (!*state) {
		const long without_waiting = 1;
		int saved = errno;

		if (canopy_impl_syscall(SYS_getrandom, state, sizeof(*state), without_waiting) < 0)
			*state = canopy_impl_now_ns() ^ (uint64_t)canopy_impl_syscall(SYS_gettid)
								<< 40;
		errno = saved;
	}
	value = *state += UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ? value ^ value >> 31 : 1;
}

static inline bool canopy_impl_take_token(void)
{
	uint64_t interval = CANOPY_IMPL_GET(interval_ns), burst = CANOPY_IMPL_GET(burst_ns);
	uint64_t seen = CANOPY_IMPL_GET(full_at_ns), now, full_at;

	if (!interval)
		return true;
	do {
		/* Read after @seen, so that only a clock set back puts it beyond a burst. */
		now = canopy_impl_now_ns();
		full_at = (seen < now || seen > now + burst ? now : seen) + interval;
		if (full_at > now + burst)
			return false;
	} while (!CANOPY_IMPL_SWAP(full_at_ns, seen, full_at));
	return true;
}

CANOPY_IMPL_SLOW void canopy_impl_start(struct canopy_id *id, const char *name)
{
	uint8_t flags = id->remote ? CANOPY_MARK_REMOTE : 0;
	uint64_t parent = id->span;

	if (!parent) {
		uint64_t halves[2] = { canopy_impl_random(), canopy_impl_random() };

		memcpy(id->trace, halves, sizeof(id->trace));
		id->sampled = canopy_impl_random() >> 32 >= CANOPY_IMPL_GET(skip_below) &&
			      canopy_impl_take_token();
	}
	id->span = canopy_impl_random();
	id->remote = false;
	canopy_impl_emit(CANOPY_IMPL_BEGIN, id, parent, flags, name, NULL);
}

static inline void canopy_impl_push(struct canopy_scope *scope)
{
	struct canopy_impl_thread *thread = &canopy_impl_thread_1;

	scope->outer = thread->current;
	scope->thread = thread;
	scope->depth = ++thread->depth;
	thread->current = scope->id;
}

/* Spans that were entered later and not left are set aside with it. */
static inline void canopy_impl_pop(struct canopy_scope *scope)
{
	struct canopy_impl_thread *thread = &canopy_impl_thread_1;

	if (scope->thread == thread &&
	    (thread->depth > scope->depth ||
	     (thread->depth == scope->depth && thread->current.span == scope->id.span))) {
		thread->current = scope->outer;
		thread->depth = scope->depth - 1;
	}
	scope->thread = NULL;
}

/* A span that is not recorded stands for its parent, so that a traceparent passes through. */
static inline void canopy_impl_begin(struct canopy_scope *scope, const struct canopy_id *parent,
				     const char *name)
{
	if (parent)
		scope->id = *parent;
	else
		memset(&scope->id, 0, sizeof(scope->id));
	scope->flags = 0;
	if ((!parent || parent->sampled) && canopy_impl_on())
		canopy_impl_start(&scope->id, name);
	else if (scope->id.sampled)
		scope->id.remote = true;
	canopy_impl_push(scope);
}

/* The calls */

/* Starts a child of the thread's current span, or else a request, and makes it current. */
static inline void canopy_begin(struct canopy_scope *scope, const char *name)
{
	const struct canopy_impl_thread *thread = &canopy_impl_thread_1;

	canopy_impl_begin(scope, thread->depth ? &thread->current : NULL, name);
}

/* The same under @parent, whatever is current. NULL, or no span, starts a request. */
static inline void canopy_begin_under(struct canopy_scope *scope, const struct canopy_id *parent,
				      const char *name)
{
	canopy_impl_begin(scope, parent && parent->span ? parent : NULL, name);
}

/* What was current before the span is current again. A span set aside may end on any thread. */
static inline void canopy_end(struct canopy_scope *scope)
{
	canopy_impl_emit(CANOPY_IMPL_END, &scope->id, 0, scope->flags, NULL, NULL);
	canopy_impl_pop(scope);
}

/* The span will end as failed. */
static inline void canopy_fail(struct canopy_scope *scope)
{
	scope->flags |= CANOPY_MARK_FAILED;
}

/* For event loops: set a span aside, and take it up again later, on any thread. */
static inline void canopy_leave(struct canopy_scope *scope)
{
	canopy_impl_emit(CANOPY_IMPL_LEAVE, &scope->id, 0, 0, NULL, NULL);
	canopy_impl_pop(scope);
}

static inline void canopy_enter(struct canopy_scope *scope)
{
	canopy_impl_pop(scope);
	canopy_impl_push(scope);
	canopy_impl_emit(CANOPY_IMPL_ENTER, &scope->id, 0, 0, NULL, NULL);
}

static inline struct canopy_id canopy_current(void)
{
	return canopy_impl_thread_1.current;
}

/* Whether the current span is being recorded: a reason to work out a costly label. */
static inline bool canopy_recording(void)
{
	const struct canopy_id *id = &canopy_impl_thread_1.current;

	return id->sampled && !id->remote && canopy_impl_on();
}

/* For queues: call this just before the current span's work goes in. */
static inline struct canopy_handoff canopy_send(void)
{
	struct canopy_handoff handoff = { canopy_current(), 0 };

	if (canopy_recording()) {
		handoff.token = canopy_impl_random();
		canopy_impl_emit(CANOPY_IMPL_SEND, &handoff.from, handoff.token, 0, NULL, NULL);
	}
	return handoff;
}

/* When it comes out, start a child of the sender's span... */
static inline void canopy_receive(struct canopy_scope *scope, const struct canopy_handoff *handoff,
				  const char *name)
{
	canopy_begin_under(scope, &handoff->from, name);
	if (handoff->token)
		canopy_impl_emit(CANOPY_IMPL_RECEIVE, &scope->id, handoff->token, 0, NULL, NULL);
}

/* ...or take up the span itself, which the sender set aside. */
static inline void canopy_resume(struct canopy_scope *scope, const struct canopy_handoff *handoff)
{
	canopy_enter(scope);
	if (handoff->token)
		canopy_impl_emit(CANOPY_IMPL_RECEIVE, &scope->id, handoff->token, 0, NULL, NULL);
}

/* An instant in the current span. */
static inline void canopy_point(const char *name)
{
	canopy_impl_emit(CANOPY_IMPL_POINT, &canopy_impl_thread_1.current, 0, 0, name, NULL);
}

/* A label on the current span, which its children inherit. The key has no '='. */
static inline void canopy_label(const char *key, const char *value)
{
	canopy_impl_emit(CANOPY_IMPL_LABEL, &canopy_impl_thread_1.current, 0, 0, key, value);
}

/* A label on all that the thread does from now on. An empty value removes it. */
static inline void canopy_thread_label(const char *key, const char *value)
{
	static const struct canopy_id none = { { 0 }, 0, true, false };

	canopy_impl_emit(CANOPY_IMPL_LABEL, &none, 0, 0, key, value);
}

/* Text on the timeline, outside any span. */
static inline void canopy_mark(const char *text)
{
	if (text && *text && canopy_impl_on())
		canopy_impl_put(text, strlen(text));
}

/* Closes the device for now. Call it before closing descriptors that are not yours. */
static inline void canopy_close(void)
{
	int saved = errno;

	if (canopy_impl_join())
		canopy_impl_part(true);
	errno = saved;
}

/* Records this share of requests. Children follow their request, in other processes too. */
static inline void canopy_sample_probability(double probability)
{
	double skipped = probability >= 1 ? 0 : probability > 0 ? 1 - probability : 1;

	CANOPY_IMPL_SET(skip_below, (uint64_t)(skipped * 4294967296.0));
}

/* And of those, no more than a token bucket lets through. A rate of 0 is no limit. */
static inline void canopy_sample_rate(double per_second, unsigned int burst)
{
	const double longest = 1e18;
	double interval = per_second > 0 ? 1e9 / per_second : 0;
	double room = interval * (burst ? burst : 1);

	CANOPY_IMPL_SET(burst_ns, (uint64_t)(room < longest ? room : longest));
	CANOPY_IMPL_SET(interval_ns, (uint64_t)(interval < longest ? interval : longest));
}

/* Reads @count bytes in lower-case hexadecimal, and stops at the first other character. */
static inline bool canopy_impl_from_hex(const char *text, uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < 2 * count; i++) {
		char c = text[i];
		int digit = c >= '0' && c <= '9' ? c - '0' :
			    c >= 'a' && c <= 'f' ? c - 'a' + 10 :
						   -1;

		if (digit < 0)
			return false;
		bytes[i / 2] = (uint8_t)(i % 2 ? bytes[i / 2] | digit : digit << 4);
	}
	return true;
}

/* Reads a W3C traceparent. One that is missing or malformed gives no span. */
static inline struct canopy_id canopy_parse_traceparent(const char *header)
{
	const struct canopy_id none = { { 0 }, 0, false, false };
	struct canopy_id id = none;
	uint8_t version = 0, span[8] = { 0 }, flags = 0;
	const char *rest;

	if (!header)
		return none;
	header += strspn(header, " \t");
	if (!canopy_impl_from_hex(header, &version, 1) || header[2] != '-' ||
	    !canopy_impl_from_hex(header + 3, id.trace, 16) || header[35] != '-' ||
	    !canopy_impl_from_hex(header + 36, span, 8) || header[52] != '-' ||
	    !canopy_impl_from_hex(header + 53, &flags, 1) || version == 0xff)
		return none;
	/* Later versions may add fields. The header may be a line in a larger buffer. */
	rest = header + 55 + strspn(header + 55, " \t");
	if (*rest && *rest != '\r' && *rest != '\n' && !(version && header[55] == '-'))
		return none;
	for (size_t i = 0; i < sizeof(span); i++)
		id.span = id.span << 8 | span[i];
	id.sampled = flags & 1;
	id.remote = true;
	return id.span && memcmp(id.trace, none.trace, sizeof(id.trace)) ? id : none;
}

static inline char *canopy_impl_to_hex(char *to, uint64_t value, int digits)
{
	while (digits--)
		*to++ = "0123456789abcdef"[value >> 4 * digits & 15];
	return to;
}

/* Writes the current span's. With none, it writes "" and returns false. */
static inline bool canopy_traceparent(char header[CANOPY_TRACEPARENT_SIZE])
{
	const struct canopy_id *id = &canopy_impl_thread_1.current;
	char *to = header;

	if (id->span) {
		to = canopy_impl_to_hex(to, 0, 2);
		*to++ = '-';
		for (size_t i = 0; i < sizeof(id->trace); i++)
			to = canopy_impl_to_hex(to, id->trace[i], 2);
		*to++ = '-';
		to = canopy_impl_to_hex(to, id->span, 16);
		*to++ = '-';
		to = canopy_impl_to_hex(to, id->sampled, 2);
	}
	*to = '\0';
	return to != header;
}

#ifdef __cplusplus
}
#endif

#endif
