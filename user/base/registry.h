/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tables whose rows are written beside the code that they describe, and that
 * the linker gathers: verbs, formats, test suites. Row order means nothing.
 */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

#define REGISTRY_DECLARE(table, type)                                     \
	extern const type *const __start_##table[] __attribute__((weak)); \
	extern const type *const __stop_##table[] __attribute__((weak))

#define REGISTRY_ADD(table, row) \
	static __typeof__(row) *const table##_##row __attribute__((used, section(#table))) = &(row)

/* Declares @row, which points to a pointer to each row in turn. */
#define registry_for_each(row, table)                                                        \
	for (__typeof__ (&*__start_##table)(row) = __start_##table; (row) != __stop_##table; \
	     (row)++)

#endif
