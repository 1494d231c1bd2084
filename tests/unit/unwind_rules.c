// SPDX-License-Identifier: GPL-2.0-or-later
/* Unwind tables that would cost libdw gigabytes, and their neighbours that must still work. */
#include <dwarf.h>

#include "program.h"
#include "symbol/binary.h"
#include "unit.h"

enum form {
	EH_FRAME,
	DEBUG_FRAME,
	ONLY_IN_INDEX,
	NO_SECTIONS,
	FORMS
};

#define CIE_BYTES 24
#define INDEX_BYTES 24

/* The walk in order ends at an entry of length 0. The index points past that. */
static void hide_behind_index(struct program *program)
{
	Elf64_Shdr entries = *vec_last(&program->sections);
	autofree char *table = xcalloc(1, entries.sh_size + 8);
	const char *plain = program->bytes.bytes + entries.sh_offset;
	const s32 index[INDEX_BYTES / 4] = { 0x3b031b01, INDEX_BYTES - 4, 1,
					     PROGRAM_TEXT - PROGRAM_END,
					     INDEX_BYTES + CIE_BYTES + 8 };

	memcpy(table, plain, CIE_BYTES);
	memcpy(table + CIE_BYTES + 8, plain + CIE_BYTES, entries.sh_size - CIE_BYTES);
	table[CIE_BYTES + 12] += 8;
	program->bytes.size = entries.sh_offset;
	program->sections.count--;
	program_section(program, ".eh_frame_hdr", SHT_PROGBITS, index, sizeof(index))->sh_addr =
		PROGRAM_END;
	entries.sh_offset += sizeof(index);
	entries.sh_addr = PROGRAM_END + sizeof(index);
	entries.sh_size += 8;
	program->bytes.size = entries.sh_offset;
	buffer_add(&program->bytes, table, entries.sh_size);
	vec_push(&program->sections, entries);
}

static void drop_sections(struct buffer *image, u64 index_offset)
{
	Elf64_Ehdr *header = (void *)image->bytes;
	Elf64_Phdr segments[2] = { [1] = { PT_GNU_EH_FRAME, .p_offset = index_offset,
					   .p_vaddr = PROGRAM_END, .p_filesz = INDEX_BYTES } };

	memcpy(segments, header + 1, sizeof(*segments));
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	header->e_phoff = image->size;
	header->e_phnum = 2;
	buffer_add(image, segments, sizeof(segments));
}

/* Whether the frame's size is found, after @count copies of these rules. */
static bool is_used(enum form form, const void *rules, size_t size, size_t count)
{
	scoped(buffer_free) struct buffer all = { 0 };
	struct program program = { 0 };
	struct buffer image = { 0 };
	struct intern store = { 0 };
	const struct cfi_rule *rule;
	struct binary *binary;
	u64 offset;
	bool used;

	while (count--)
		buffer_add(&all, rules, size);
	buffer_add(&all, (u8[]){ DW_CFA_def_cfa_offset, 72 }, 2);
	program_rules(&program, form == DEBUG_FRAME, all.bytes, all.size);
	offset = vec_last(&program.sections)->sh_offset;
	if (form >= ONLY_IN_INDEX)
		hide_behind_index(&program);
	program_finish(&program, &image);
	if (form == NO_SECTIONS)
		drop_sections(&image, offset);
	binary = binary_load(&(struct file_search){ .path = "/nowhere/a" },
			     elf_file_of_image(image.bytes, image.size), false);
	rule = binary_rule(binary, PROGRAM_TEXT, &store);
	used = rule && rule->cfa.offset == 72;
	binary_free(binary);
	intern_free(&store);
	return used;
}

START_TEST(a_register_has_a_small_number)
{
	static const u8 codes[] = { DW_CFA_offset_extended,
				    DW_CFA_restore_extended,
				    DW_CFA_undefined,
				    DW_CFA_same_value,
				    DW_CFA_register,
				    DW_CFA_expression,
				    DW_CFA_offset_extended_sf,
				    DW_CFA_val_offset,
				    DW_CFA_val_offset_sf,
				    DW_CFA_val_expression,
				    DW_CFA_GNU_negative_offset_extended };

	for (enum form form = 0; form < FORMS; form++) {
		for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
			ck_assert(is_used(form, (u8[]){ codes[i], 0xff, 1, 0 }, 4, 1));
			ck_assert(!is_used(form, (u8[]){ codes[i], 0x80, 2, 0 }, 4, 1));
		}
	}
}
END_TEST

START_TEST(few_states_are_remembered_at_once)
{
	static const u8 pair[] = { DW_CFA_remember_state, DW_CFA_restore_state };

	for (enum form form = 0; form < FORMS; form++) {
		ck_assert(is_used(form, pair, 1, 1024));
		ck_assert(!is_used(form, pair, 1, 1025));
		ck_assert(is_used(form, pair, 2, 2000));
	}
}
END_TEST

START_TEST(a_function_has_a_megabyte_of_rules_at_most)
{
	for (enum form form = 0; form < FORMS; form++) {
		ck_assert(is_used(form, (u8[]){ DW_CFA_nop }, 1, 1000000));
		ck_assert(!is_used(form, (u8[]){ DW_CFA_nop }, 1, 1 << 20));
	}
}
END_TEST

UNIT_SUITE(unwind_rules, a_register_has_a_small_number, few_states_are_remembered_at_once,
	   a_function_has_a_megabyte_of_rules_at_most);
