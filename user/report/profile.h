/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Weighted stacks from any source. Frames, stacks and sets of labels are each
 * kept once and numbered from 0. A profile starts as { 0 }: set its unit, then
 * make frames, a stack of them, and a sample of that.
 *
 * A sample's weight says how much it stands for, and its count how many
 * observations that rests on. Errors and significance come from the counts, so
 * never put a period or a time there.
 */
#ifndef REPORT_PROFILE_H
#define REPORT_PROFILE_H

#include "base/error.h"
#include "base/intern.h"

enum profile_frame_kind {
	PROFILE_USER,
	PROFILE_KERNEL,
	PROFILE_JIT,
	PROFILE_INLINED,
	PROFILE_PROCESS, /* the thread's name, at the root */
	PROFILE_NOTE, /* not code: PROFILE_CUT, a state, a waker */
};

/* Stands where the missing frames of a cut stack would be. */
#define PROFILE_CUT "[truncated]"

enum profile_unit {
	PROFILE_SAMPLES, /* at a rate that is not known */
	PROFILE_NS,
	PROFILE_EVENTS, /* of the counter that @event names */
};

/* The sets side=before and side=after, in a profile that is paired. */
enum profile_side {
	PROFILE_BEFORE = 1,
	PROFILE_AFTER,
};

struct profile_sample {
	u64 ts_ns; /* 0: not known */
	double weight;
	u32 stack;
	u32 labels : 31; /* from profile_labels(); 0: none */
	u32 measured : 1; /* not sampled: a timed stretch of @weight ns from ts_ns */
	double count;
};

/* Usual keys: host, comm, pid, tid, cgroup, request, endpoint, group. */
struct profile_label {
	const char *key;
	const char *value;
};

struct profile {
	enum profile_unit unit;
	char event[48]; /* "cpu-clock", "cycles", "off-cpu", "wall"; "" if not known */
	u64 start_ns; /* on the samples' clock */
	u64 duration_ns; /* how long it watched; 0: not known */
	bool paired; /* a comparison: each sample's labels are an enum profile_side */
	bool counts_guessed; /* the source gave weights only */
	bool kinds_unknown; /* the source does not tell kernel from user frames */
	bool annotated; /* the source marked kinds with _[k] and its like */
	VEC(struct profile_sample) samples;
	struct intern frames; /* a byte of kind, then the name */
	struct intern stacks;
	struct intern label_sets; /* keys and values, each ended by a NUL */
};

struct profile_stack {
	const u32 *frames; /* root first */
	size_t depth;
};

/* Sums of samples. The variance of @weight is about @squares. */
struct profile_sum {
	double weight;
	double count;
	double squares;
};

/* A NUL in the name becomes a space. */
u32 profile_frame(struct profile *profile, enum profile_frame_kind kind, const char *name,
		  size_t size);
u32 profile_stack(struct profile *profile, const u32 *frames, size_t depth);
u32 profile_labels(struct profile *profile, const struct profile_label *labels, size_t count);

/* The set with one more label, unless it has that key already. */
u32 profile_labels_with(struct profile *profile, u32 labels, const char *key, const char *value);

/* Ignores a sample with no weight. A count of 0 is taken as 1. */
void profile_add(struct profile *profile, struct profile_sample sample);

static inline size_t profile_frame_count(const struct profile *profile)
{
	return profile->frames.by_id.count;
}

static inline size_t profile_stack_count(const struct profile *profile)
{
	return profile->stacks.by_id.count;
}

static inline const char *profile_frame_name(const struct profile *profile, u32 frame)
{
	return intern_get(&profile->frames, frame)->bytes + 1;
}

static inline enum profile_frame_kind profile_frame_kind(const struct profile *profile, u32 frame)
{
	return (u8)intern_get(&profile->frames, frame)->bytes[0];
}

static inline struct profile_stack profile_get_stack(const struct profile *profile, u32 stack)
{
	const struct interned *item = intern_get(&profile->stacks, stack);

	return (struct profile_stack){ (const u32 *)item->bytes, item->size / sizeof(u32) };
}

/* Steps through a set. @label starts as { 0 }. */
bool profile_next_label(const struct profile *profile, u32 labels, struct profile_label *label);

/* NULL if the set has no such key. */
const char *profile_label(const struct profile *profile, u32 labels, const char *key);

static inline void profile_sum_add(struct profile_sum *sum, struct profile_sum more)
{
	sum->weight += more.weight;
	sum->count += more.count;
	sum->squares += more.squares;
}

static inline struct profile_sum profile_sum_of(const struct profile_sample *sample)
{
	return (struct profile_sum){ sample->weight, sample->count,
				     sample->weight * sample->weight / sample->count };
}

struct profile_sum profile_total(const struct profile *profile);

/* An array with a sum for each stack, for the caller to free. */
struct profile_sum *profile_stack_sums(const struct profile *profile);

/* "samples", "ns", or the counter's name. */
const char *profile_unit_name(const struct profile *profile);

const char *profile_kind_name(enum profile_frame_kind kind);

/* Whether weights of the two can be added or subtracted. */
bool profile_same_unit(const struct profile *a, const struct profile *b);

/*
 * Moves the samples of @from into @into and frees @from. Durations add up.
 * Fails, changing nothing, if the units differ.
 */
must_check struct error *profile_merge(struct profile *into, struct profile *from);

/* @to starts empty. */
void profile_copy(struct profile *to, const struct profile *from);

/*
 * Maps each frame of @from to one of @into, in an array for the caller to free.
 * Where either does not know kinds, frames of one name are one frame.
 */
u32 *profile_copy_frames(struct profile *into, const struct profile *from);
u32 profile_copy_stack(struct profile *into, struct profile_stack stack, const u32 *frame_map);

void profile_free(struct profile *profile);

#endif
