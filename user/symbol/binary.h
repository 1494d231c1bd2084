/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a program or library says about its own code: names, lines and unwind
 * rules, by offset in the file. All is read at once and the files are closed, so
 * a binary holds no mount busy and does not change when its file does.
 */
#ifndef SYMBOL_BINARY_H
#define SYMBOL_BINARY_H

#include "symbol/cfi.h"
#include "symbol/lines.h"
#include "symbol/locate.h"

/* How much was found. Recordings store these values. */
enum binary_state {
	BINARY_MISSING,
	BINARY_STRIPPED, /* only the names that it exports */
	BINARY_FULL,
};

struct binary;

/*
 * Takes @program, which is what locate_program() gave, and looks for its debug file. Returns
 * NULL if neither is to be had, or if one changed while it was being read.
 */
struct binary *binary_load(const struct file_search *search, struct elf_file *program,
			   bool with_lines);
void binary_free(struct binary *binary);

enum binary_state binary_state(const struct binary *binary);
const struct build_id *binary_build_id(const struct binary *binary);

/* Roughly the memory that it takes. */
size_t binary_bytes(const struct binary *binary);

/* As line_index_find(), with the last frame named too if it can be. Names are mangled. */
size_t binary_describe(struct binary *binary, u64 offset, struct source_frame *frames);

/* False if only the debug file was found: .eh_frame is not in it. */
bool binary_has_rules(const struct binary *binary);
const struct cfi_rule *binary_rule(struct binary *binary, u64 offset, struct intern *store);

#endif
