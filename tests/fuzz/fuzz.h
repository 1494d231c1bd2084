/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Entry points that take any bytes, for libFuzzer (scripts/fuzz) and for the
 * unit suite that replays its findings. Refusing an input is fine. A crash, a
 * leak, a hang or a broken promise is a fault.
 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/sink.h"
#include "model/request.h"
#include "report/profile.h"
#include "source/source.h"

struct fuzz_target {
	const char *name;
	/* Whether the input was accepted, and had something in it. */
	bool (*run)(const u8 *bytes, size_t size);
	/* Appends an input that is accepted. Any @number will do; the first @seeds differ. */
	void (*seed)(struct buffer *out, unsigned int number);
	unsigned int seeds;
};

REGISTRY_DECLARE(fuzz_targets, struct fuzz_target);

#define FUZZ_TARGET(name, run, seed, seeds)                                          \
	static const struct fuzz_target name##_target = { #name, run, seed, seeds }; \
	REGISTRY_ADD(fuzz_targets, name##_target)

/* The same, with strings as its seeds. */
#define TEXT_TARGET(name, run, ...)                                                \
	static const char *const name##_seeds[] = { __VA_ARGS__ };                 \
	static void seed_##name(struct buffer *out, unsigned int number)           \
	{                                                                          \
		buffer_text(out, name##_seeds[number % ARRAY_SIZE(name##_seeds)]); \
	}                                                                          \
	FUZZ_TARGET(name, run, seed_##name, ARRAY_SIZE(name##_seeds))

/* NULL if there is none. */
const struct fuzz_target *fuzz_target_named(const char *name);

/* Aborts unless @kept. */
void fuzz_promise(bool kept, const char *promise);

/* Frees @err, and says whether there was none. */
bool fuzz_ok(struct error *err);

/* A file in memory, and its path for as long as it is open. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file(const void *bytes, size_t size);
void fuzz_file_close(struct fuzz_file *file);

/* NULL if it is refused. */
struct source_file *fuzz_source(const void *bytes, size_t size);

/* Discards what it is given. */
struct sink fuzz_sink(void);

/* Below @bound, and the same on every machine. */
u64 fuzz_random(u64 *state, u64 bound);

/* These put what was read through the models and writers, and free it. */
bool fuzz_use_traces(struct trace **traces, size_t count);
bool fuzz_use_requests(struct request_set *set);
bool fuzz_use_profile(struct profile *profile);

/* A made-up trace in which tasks, disks, connections and spans have to do with each other. */
struct trace *fuzz_sample_trace(unsigned int number);

#endif
