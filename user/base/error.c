// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <string.h>

#include "base/memory.h"

static struct error *error_make(enum error_kind kind, int errnum, char *message)
{
	struct error *err = xmalloc(sizeof(*err));

	err->kind = kind;
	err->errnum = errnum;
	err->message = message;
	return err;
}

struct error *error_of(enum error_kind kind, const char *format, ...)
{
	va_list args;
	char *message;

	va_start(args, format);
	message = xvformat(format, args);
	va_end(args);
	return error_make(kind, 0, message);
}

struct error *error_system(int errnum, const char *format, ...)
{
	autofree char *what = NULL;
	va_list args;

	va_start(args, format);
	what = xvformat(format, args);
	va_end(args);
	return error_make(ERROR_FAILED, errnum, xformat("%s: %s", what, strerror(errnum)));
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	autofree char *context = NULL;
	va_list args;
	char *message;

	if (!err)
		return NULL;
	va_start(args, format);
	context = xvformat(format, args);
	va_end(args);
	message = xformat("%s: %s", context, err->message);
	free(err->message);
	err->message = message;
	return err;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *err)
{
	if (err)
		free(err->message);
	free(err);
}
