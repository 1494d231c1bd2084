// SPDX-License-Identifier: GPL-2.0-or-later
#include <libiberty/demangle.h>
#include <setjmp.h>

#undef ARRAY_SIZE

#include "symbol/demangle.h"

/* Back references let a short name stand for an exponentially long one. */
#define DEMANGLED_MAX 4096

typedef int demangler(const char *name, int options, demangle_callbackref put, void *context);

struct printer {
	struct buffer *out;
	size_t limit;
	jmp_buf too_long;
};

static void put(const char *text, size_t size, void *context)
{
	struct printer *printer = context;

	if (printer->out->size + size > printer->limit)
		longjmp(printer->too_long, 1);
	buffer_add(printer->out, text, size);
}

static bool attempt(demangler *language, struct buffer *out, const char *name)
{
	struct printer printer = { .out = out, .limit = out->size + DEMANGLED_MAX };

	if (!setjmp(printer.too_long)) {
		if (language(name, DMGL_NO_OPTS, put, &printer))
			return true;
	}
	printer.out->size = printer.limit - DEMANGLED_MAX;
	return false;
}

void demangle(struct buffer *out, const char *name)
{
	const char *tag = strchrnul(name, '@');

	if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')) {
		autofree char *bare = xstrndup(name, (size_t)(tag - name));

		/* Rust's older scheme is also valid C++, with a hash at its end. */
		if (attempt(rust_demangle_callback, out, bare) ||
		    attempt(cplus_demangle_v3_callback, out, bare))
			name = tag;
	}
	buffer_text(out, name);
}
