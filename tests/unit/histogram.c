// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/histogram.h"

#include "base/vec.h"
#include "unit.h"

static u64 next_random(u64 *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state ^ *state >> 29;
}

static int ascending(const void *a, const void *b)
{
	return compare_of(*(const u64 *)a, *(const u64 *)b);
}

/* Sparse and dense, whole and merged from parts, against a sorted copy. */
START_TEST(percentiles_match_sorting)
{
	static const size_t counts[] = { 1, 2, 7, 100, 129, 1000, 20000 };
	u64 seed = 1;

	for (size_t c = 0; c < ARRAY_SIZE(counts); c++) {
		struct histogram whole = { 0 }, parts[3] = { 0 }, merged = { 0 };
		VEC(u64) values = { 0 };
		u64 sum = 0, seen = 0;

		for (size_t i = 0; i < counts[c]; i++) {
			u64 shift = 20 + next_random(&seed) % 44,
			    value = next_random(&seed) >> shift;

			vec_push(&values, value);
			histogram_add(&whole, value);
			histogram_add(&parts[i % 10 ? i % 2 : 2], value);
			sum += value;
		}
		for (size_t i = ARRAY_SIZE(parts); i--;) {
			histogram_merge(&merged, &parts[i]);
			histogram_free(&parts[i]);
		}
		vec_sort(&values, ascending);
		for (size_t percent = 1; percent <= 100; percent++) {
			u64 want = values.items[(percent * counts[c] + 99) / 100 - 1];
			u64 got = histogram_percentile(&whole, (double)percent);

			ck_assert_uint_le(got > want ? got - want : want - got, want / 125);
			ck_assert_uint_eq(histogram_percentile(&merged, (double)percent), got);
		}
		histogram_for_each(bucket, &merged)
			seen += bucket.count;
		ck_assert_uint_eq(seen, counts[c]);
		ck_assert_uint_eq(merged.sum, sum);
		ck_assert_uint_eq(merged.min, values.items[0]);
		ck_assert_uint_eq(merged.max, *vec_last(&values));
		histogram_free(&whole);
		histogram_free(&merged);
		vec_free(&values);
	}
}
END_TEST

START_TEST(extremes_do_not_wrap)
{
	struct histogram histogram = { 0 };

	ck_assert_uint_eq(histogram_percentile(&histogram, 50), 0);
	histogram_add(&histogram, 0);
	histogram_add_many(&histogram, 1000, UINT64_C(1) << 60);
	histogram_add(&histogram, UINT64_MAX);
	ck_assert_uint_eq(histogram.sum, UINT64_MAX);
	ck_assert_uint_eq(histogram_percentile(&histogram, 0), 0);
	ck_assert_uint_eq(histogram_percentile(&histogram, 50), 1003);
	ck_assert_uint_eq(histogram_percentile(&histogram, 100), UINT64_MAX);
	histogram_free(&histogram);
}
END_TEST

UNIT_SUITE(histogram, percentiles_match_sorting, extremes_do_not_wrap);
