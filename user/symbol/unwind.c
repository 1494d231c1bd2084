// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbol/unwind.h"

/* Looks up the code at @address, and unless there is none, adds its frame. */
static const struct cfi_rule *enter(const struct unwind_input *input, struct unwind_result *result,
				    u64 address, bool exact)
{
	const struct cfi_rule *rule = NULL;
	enum code_kind kind = input->find(input->context, address - !exact, &rule);
	bool leaf = !result->count;

	if ((kind == CODE_NONE && !leaf) || result->count == UNWIND_FRAMES_MAX)
		return NULL;
	/* A signal handler "returns" to the very first byte of the trampoline. */
	exact |= rule && rule->signal;
	result->frames[result->count++] = address + (exact && !leaf);
	if (!result->file_missing)
		result->sure_count = result->count;
	result->file_missing |= kind == CODE_FILE_MISSING;
	return rule ? rule : &cfi_frame_pointer_rule;
}

/*
 * Where the kernel's chain has the caller of the frame that @frame's rbp points to; 0 if its
 * walk, retraced here from @link, never came to that frame.
 */
static size_t place_in_chain(const struct cfi_frame *frame, u64 link, size_t chain_count)
{
	if (!(frame->known >> CFI_RBP & 1))
		return 0;
	for (size_t at = 1; at < chain_count; at++) {
		if (link == frame->registers[CFI_RBP])
			return at;
		if (!cfi_load(frame, link, &link))
			break;
	}
	return 0;
}

/* The chain holds only as far as each function in it keeps a frame pointer. */
static bool follow_chain(const struct unwind_input *input, struct unwind_result *result, size_t at)
{
	for (; at && at < input->chain_count; at++) {
		const struct cfi_rule *rule = enter(input, result, input->chain[at], false);

		if (!rule || rule->outermost || !rule->frame_pointer)
			return rule && rule->outermost;
	}
	return false;
}

/* Returns whether the walk came to the start of the thread. */
static bool walk(const struct unwind_input *input, struct unwind_result *result)
{
	struct cfi_frame frame = { .known = (1U << CFI_REGISTERS) - 1,
				   .stack = input->stack,
				   .stack_size = input->stack_size };
	u64 *registers = frame.registers, first_link;
	bool exact = true;

	memcpy(registers, input->registers, CFI_REGISTERS * sizeof(u64));
	frame.stack_start = registers[CFI_RSP];
	first_link = registers[CFI_RBP];
	for (;;) {
		const struct cfi_rule *rule = enter(input, result, registers[CFI_RIP], exact);
		u64 below = registers[CFI_RSP];

		if (!rule || rule->outermost || (rule->after_clone && !registers[CFI_RAX]))
			return rule;
		if (rule->frame_pointer && !exact && registers[CFI_RBP] < below)
			return false;
		if (!cfi_step(&frame, rule))
			return rule->frame_pointer &&
			       follow_chain(input, result,
					    place_in_chain(&frame, first_link, input->chain_count));
		/* Only a signal changes stacks, and only a leaf can have its return address
		 * elsewhere. */
		if (!rule->signal &&
		    (registers[CFI_RSP] < below || (registers[CFI_RSP] == below && !exact)))
			return false;
		/* Some runtimes mark a thread's first frame by a null return address. */
		if (!registers[CFI_RIP])
			return rule != &cfi_frame_pointer_rule;
		exact = rule->signal;
	}
}

void unwind(const struct unwind_input *input, struct unwind_result *result)
{
	result->count = result->sure_count = 0;
	result->file_missing = false;
	result->cut = !walk(input, result) || result->file_missing;
}
