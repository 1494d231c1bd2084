/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Errors are values. A function that can fail returns NULL or an error that
 * the caller now owns; each caller may add what it was doing. A message names
 * the thing, the cause and, where there is one, the cure.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/compiler.h"

/* The values are canopy-read's exit statuses. */
enum error_kind {
	ERROR_FAILED = 1,
	ERROR_USAGE = 2,
	ERROR_CHECK = 3, /* a check that the user asked for did not hold */
};

struct error {
	enum error_kind kind;
	int errnum; /* 0 unless a system call failed */
	char *message;
};

#define ERROR_MAKER must_check __attribute__((returns_nonnull))

ERROR_MAKER printf_like(2, 3) struct error *error_of(enum error_kind kind, const char *format, ...);
#define error_new(...) error_of(ERROR_FAILED, __VA_ARGS__)
#define error_usage(...) error_of(ERROR_USAGE, __VA_ARGS__)

/* "TEXT: strerror(errnum)" */
ERROR_MAKER printf_like(2, 3) struct error *error_system(int errnum, const char *format, ...);

/* Puts "TEXT: " before the message. NULL stays NULL. */
must_check printf_like(2, 3) struct error *error_wrap(struct error *err, const char *format, ...);

/* Returns the earlier of two results, freeing the other. */
must_check struct error *error_first(struct error *first, struct error *second);

void error_free(struct error *err);

/* Returns from the calling function if the call fails. */
#define TRY(call)                               \
	do {                                    \
		struct error *failure = (call); \
		if (unlikely(failure))          \
			return failure;         \
	} while (0)

#endif
