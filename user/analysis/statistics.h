/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The few distributions and tests that errors and comparisons rest on. All are two-sided. */
#ifndef ANALYSIS_STATISTICS_H
#define ANALYSIS_STATISTICS_H

#include "base/compiler.h"

/* A running mean and variance. Starts as { 0 }. */
struct moments {
	double count;
	double mean;
	double deviations; /* their squares, summed */
};

void moments_add(struct moments *moments, double value, double count);

/* 0 for fewer than two values. */
double moments_variance(const struct moments *moments);

/* The chance of Student's |t| or more. Infinite @freedom gives the normal distribution. */
double student_tail(double t, double freedom);

/* The inverse. */
double student_critical(double tail, double freedom);

/*
 * How far apart the rates of two Poisson counts are, in standard errors. It
 * holds for small counts and unequal exposures, where difference over error does not.
 */
double rates_distance(double count_a, double exposure_a, double count_b, double exposure_b);

/*
 * Half the 95% interval of the share @part / @whole, given the sums of squared
 * weights of the samples in each. It does not fall to 0 at either end.
 */
double share_error(double part, double part_squares, double whole, double whole_squares);

/* The samples that measure @share to within @error of itself, at @sigmas standard errors. */
double samples_needed(double share, double error, double sigmas);

#endif
