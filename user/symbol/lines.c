// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbol/lines.h"

#include <dwarf.h>

#define SCOPE_DEPTH_MAX 128

static int by_start(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return compare_of(a->start, b->start);
}

/* libdw's own search needs .debug_aranges, which clang and Go do not write. */
static void build(struct line_index *index)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	/* Asking for a unit's sub-DIE would have libdw open a file that the program names. */
	while (dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Addr base, start, end;
		ptrdiff_t at = 0;
		int tag = dwarf_tag(&die);

		if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
			continue;
		/* Code that the linker discarded is left at 0. */
		while ((at = dwarf_ranges(&die, at, &base, &start, &end)) > 0)
			if (start && start < end)
				vec_push(&index->ranges,
					 (struct unit_range){ start, end, dwarf_dieoffset(&die) });
	}
	vec_sort(&index->ranges, by_start);
	index->built = true;
}

static int holds(const void *key, const void *item)
{
	const struct unit_range *range = item;
	u64 address = *(const u64 *)key;

	return address < range->start ? -1 : address >= range->end;
}

struct inlined_calls {
	Dwarf_Die dies[INLINE_DEPTH_MAX]; /* outermost first */
	size_t count;
	Dwarf_Off reached;
};

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_enumeration_type ||
	       tag == DW_TAG_union_type;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool descend(Dwarf_Die *scope, u64 address, struct inlined_calls *calls, int depth)
{
	Dwarf_Die child;

	if (depth > SCOPE_DEPTH_MAX || dwarf_child(scope, &child) != 0)
		return false;
	do {
		int tag = dwarf_tag(&child);

		/* A sibling that lies among the children would double the work at each level. */
		if (dwarf_dieoffset(&child) <= calls->reached)
			return false;
		calls->reached = dwarf_dieoffset(&child);
		if (may_hold_functions(tag)) {
			if (descend(&child, address, calls, depth + 1))
				return true;
		} else if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
			    tag == DW_TAG_lexical_block) &&
			   dwarf_haspc(&child, address) > 0) {
			if (tag == DW_TAG_inlined_subroutine && calls->count < INLINE_DEPTH_MAX)
				calls->dies[calls->count++] = child;
			descend(&child, address, calls, depth + 1);
			return true;
		}
	} while (dwarf_siblingof(&child, &child) == 0);
	return false;
}

static const char *function_name(Dwarf_Die *die)
{
	static const unsigned int kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));

		if (name && *name)
			return name;
	}
	return "[inlined]";
}

static struct source_frame call_site(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	const char *source;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct source_frame){ .source = "" };
	source = dwarf_filesrc(files, file, NULL, NULL);
	return (struct source_frame){ .source = source ? source : "", .line = (u32)line };
}

size_t line_index_find(struct line_index *index, u64 address, struct source_frame *frames)
{
	const struct unit_range *range = NULL;
	struct inlined_calls calls = { .count = 0 };
	const char *source;
	Dwarf_Line *line;
	Dwarf_Die unit;
	int number;

	frames[0] = (struct source_frame){ .source = "" };
	if (index->dwarf && !index->built)
		build(index);
	if (index->ranges.count)
		range = bsearch(&address, index->ranges.items, index->ranges.count, sizeof(*range),
				holds);
	if (!range || !dwarf_offdie(index->dwarf, range->unit, &unit))
		return 1;
	line = dwarf_getsrc_die(&unit, address);
	source = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	if (source && dwarf_lineno(line, &number) == 0)
		frames[0] = (struct source_frame){ .source = source, .line = (u32)number };
	descend(&unit, address, &calls, 0);
	for (size_t i = 0; i < calls.count; i++) {
		Dwarf_Die *call = &calls.dies[calls.count - 1 - i];

		frames[i].name = function_name(call);
		frames[i + 1] = call_site(&unit, call);
	}
	return calls.count + 1;
}

void line_index_free(struct line_index *index)
{
	vec_free(&index->ranges);
}
