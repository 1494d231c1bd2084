// SPDX-License-Identifier: GPL-2.0-or-later
/* Which frames lack names, and what would give them some. */
#include "model/stack/site.h"

#define NO_KERNEL_SYMBOLS \
	"the kernel's symbols were not to be had: record with kernel.kptr_restrict below 2, or give a dump --kallsyms"

static const char *const advice[PLACE_KINDS][BINARY_FULL + 1] = {
	[PLACE_KERNEL] = {
		[BINARY_MISSING] = NO_KERNEL_SYMBOLS,
		[BINARY_FULL] = "code that the kernel does not list; for BPF, set net.core.bpf_jit_kallsyms=1",
	},
	[PLACE_MODULE] = {
		[BINARY_MISSING] = NO_KERNEL_SYMBOLS,
		[BINARY_FULL] = "the module was not listed, or was unloaded before its symbols were read",
	},
	[PLACE_FILE] = {
		[BINARY_MISSING] = "the file that ran was not found: give a copy's directory with --symbols",
		[BINARY_STRIPPED] = "stripped: give the directory of its debug file with --symbols",
		[BINARY_FULL] = "code that is outside every symbol of the file",
	},
	[PLACE_JIT] = {
		[BINARY_MISSING] = "no /tmp/perf-PID.map: use node --perf-basic-prof, java -XX:+DumpPerfMapAtExit or python -X perf",
		[BINARY_STRIPPED] = "/tmp/perf-PID.map was a link, another user's, or older than the process",
		[BINARY_FULL] = "code that /tmp/perf-PID.map does not list",
	},
	[PLACE_UNKNOWN] = {
		[BINARY_MISSING] = "no mapping was recorded at these addresses",
	},
};

static bool is_packaged(const char *path)
{
	static const char *const starts[] = { "/usr/", "/lib", "/bin/", "/sbin/" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncmp(path, starts[i], strlen(starts[i])) == 0)
			return strncmp(path, "/usr/local/", 11) != 0;
	return false;
}

static const char *advise(const struct place *place)
{
	const char *text = advice[place->kind][place->state];

	if (place->kind != PLACE_FILE || place->state != BINARY_STRIPPED)
		return text ? text : "";
	if (strcmp(place->object, "[vdso]") == 0)
		return "the vdso names only its entry points: install the kernel's debug package";
	if (strstr(place->object, "/libc.so.6") || strstr(place->object, "/ld-linux"))
		return "stripped: install libc6-dbg (Debian, Ubuntu) or glibc-debuginfo (Fedora)";
	if (is_packaged(place->object))
		return "stripped: install its package's -dbgsym (Debian, Ubuntu) or -debuginfo (Fedora)";
	return text;
}

static int by_cause(const void *left, const void *right)
{
	const struct stack_gap *a = left, *b = right;
	int order = strcmp(a->object, b->object);

	if (!order)
		order = strcmp(a->build_id, b->build_id);
	return order ? order : strcmp(a->advice, b->advice);
}

static int by_frames(const void *left, const void *right)
{
	const struct stack_gap *a = left, *b = right;

	return a->frames != b->frames ? compare_of(b->frames, a->frames) : by_cause(a, b);
}

/* Each process has its own place for compiled code, and each container its own copy of a file. */
static void merge_alike(struct stacks *stacks)
{
	struct stack_gap *gaps = stacks->gaps.items;
	size_t kept = 0;

	vec_sort(&stacks->gaps, by_cause);
	for (size_t i = 0; i < stacks->gaps.count; i++) {
		if (kept && by_cause(&gaps[kept - 1], &gaps[i]) == 0)
			gaps[kept - 1].frames += gaps[i].frames;
		else
			gaps[kept++] = gaps[i];
	}
	stacks->gaps.count = kept;
}

const struct stack_tally *stacks_tally(struct stacks *stacks)
{
	stacks->gaps.count = 0;
	for (size_t kind = 0; kind < PLACE_KINDS; kind++) {
		map_for_each(slot, &stacks->places[kind]) {
			const struct place *place = slot->value;

			if (place->unnamed_frames)
				vec_push(&stacks->gaps,
					 (struct stack_gap){ place->object, place->build_id,
							     place->unnamed_frames,
							     advise(place) });
		}
	}
	merge_alike(stacks);
	vec_sort(&stacks->gaps, by_frames);
	stacks->tally.gaps = stacks->gaps.items;
	stacks->tally.gap_count = stacks->gaps.count;
	return &stacks->tally;
}
