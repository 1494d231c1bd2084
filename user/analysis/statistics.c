// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/statistics.h"

#include <math.h>

#define Z_95 1.959964

/* Beyond this, Student's distribution is the normal one to three places. */
#define FREEDOM_AS_NORMAL 1e5

void moments_add(struct moments *moments, double value, double count)
{
	double step = value - moments->mean;

	if (count <= 0)
		return;
	moments->count += count;
	moments->mean += step * count / moments->count;
	moments->deviations += count * step * (value - moments->mean);
}

double moments_variance(const struct moments *moments)
{
	return moments->count > 1 ? fmax(moments->deviations, 0) / (moments->count - 1) : 0;
}

/* The regularised incomplete beta function, for x below its mean, by its continued fraction. */
static double beta_below_mean(double x, double a, double b)
{
	double front = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / a;
	double value = 1, upper = 1, lower = 0;

	for (int i = 1; i < 2000; i++) {
		double m = floor(i / 2.0);
		double term = i % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) :
				      m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));

		lower = 1 / (1 + term * lower);
		upper = 1 + term / upper;
		value *= upper * lower;
		if (fabs(upper * lower - 1) < 1e-12)
			break;
	}
	return front / value;
}

double student_tail(double t, double freedom)
{
	double x = freedom / (freedom + t * t), a = freedom / 2;

	if (freedom > FREEDOM_AS_NORMAL)
		return erfc(fabs(t) / M_SQRT2);
	if (x <= 0 || x >= 1)
		return x >= 1;
	if (x < (a + 1) / (a + 2.5))
		return beta_below_mean(x, a, 0.5);
	return 1 - beta_below_mean(1 - x, 0.5, a);
}

double student_critical(double tail, double freedom)
{
	double low = 1e-6, high = 1e15;

	for (int i = 0; i < 36; i++) {
		double middle = sqrt(low * high);

		if (student_tail(middle, freedom) > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

static double deviance(double count, double expected)
{
	return count > 0 ? 2 * count * log(count / expected) : 0;
}

/* The root of the likelihood ratio statistic, with a correction for whole counts. */
double rates_distance(double count_a, double exposure_a, double count_b, double exposure_b)
{
	double both = count_a + count_b;
	double expected_a = both * exposure_a / (exposure_a + exposure_b);
	double expected_b = both * exposure_b / (exposure_a + exposure_b);
	double correction = count_a > expected_a ? 0.5 : -0.5;

	if (fabs(count_a - expected_a) <= 0.5)
		return 0;
	return sqrt(fmax(deviance(count_a - correction, expected_a) +
				 deviance(count_b + correction, expected_b),
			 0));
}

/* Agresti and Coull's interval: about two more samples are imagined on each side. */
double share_error(double part, double part_squares, double whole, double whole_squares)
{
	double each = whole_squares / whole, added = Z_95 * Z_95 / 2 * each;
	double share = (part + added) / (whole + 2 * added);
	double inside = part_squares + added * each;
	double outside = fmax(whole_squares - part_squares, 0) + added * each;

	return Z_95 * sqrt((1 - share) * (1 - share) * inside + share * share * outside) /
	       (whole + 2 * added);
}

double samples_needed(double share, double error, double sigmas)
{
	return round(sigmas * sigmas / (error * error * share));
}
