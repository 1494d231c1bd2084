/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A distribution of 64-bit values. The count, sum, minimum and maximum are
 * exact, and a percentile is within 0.8% of a value of that rank. It takes 8
 * bytes for each distinct value while there are few, and never over 30 KiB.
 * Starts as { 0 }.
 */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include "base/compiler.h"

/* Each power of two is cut into 1 << HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS 6

struct histogram {
	u64 count;
	u64 sum; /* stops at UINT64_MAX */
	u64 min;
	u64 max;

	/* Sparse: @used sorted pairs of bucket and count. Dense: @span counts from @first on. */
	u64 *slots;
	u16 used;
	u16 first;
	u16 span;
};

/* The values from @low to @high, both included. */
struct histogram_bucket {
	u64 low;
	u64 high;
	u64 count;
	u32 next;
};

void histogram_add_many(struct histogram *histogram, u64 value, u64 times);
void histogram_add(struct histogram *histogram, u64 value);

/* Starts to fetch the memory that adding @value will need. */
void histogram_prefetch(const struct histogram *histogram, u64 value);

/* Adds all of @from. Merging into an empty one makes a copy. */
void histogram_merge(struct histogram *into, const struct histogram *from);

/* By nearest rank; @percent runs from 0 to 100. These give 0 if it is empty. */
u64 histogram_percentile(const struct histogram *histogram, double percent);
u64 histogram_mean(const struct histogram *histogram);

/* Moves @bucket, which starts as { 0 }, to the next one that is not empty. */
bool histogram_next(const struct histogram *histogram, struct histogram_bucket *bucket);

/* Declares @bucket, a struct histogram_bucket, lowest first. */
#define histogram_for_each(bucket, histogram) \
	for (struct histogram_bucket(bucket) = { 0 }; histogram_next(histogram, &(bucket));)

/* Leaves it empty and ready for use. */
void histogram_free(struct histogram *histogram);

#endif
