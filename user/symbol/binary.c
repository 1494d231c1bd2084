// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbol/binary.h"

#include <elfutils/libdwelf.h>

#include "symbol/cfi_screen.h"
#include "symbol/functions.h"

#define PAGE_BYTES UINT64_C(4096)
/* libdw reads all of a file's DWARF or none. */
#define DWARF_FOR_LINES_MAX memory_share(UINT64_C(4) << 30, 2)
#define DWARF_FOR_RULES_MAX memory_share(UINT64_C(128) << 20, 8)
/* The dynamic loader starts with this much assembly that no table covers. */
#define ENTRY_CODE_BYTES 80
/* A 16-byte stub has pushed nothing before this offset; a lazy binding goes on from there. */
#define STUB_PUSHES_AT 11
/* glibc ends the table of clone() just before its two-byte system call. */
#define CLONE_GAP 3

struct segment {
	u64 offset;
	u64 size;
	u64 address;
};

/* Code that often has no unwind table, but whose frames are known all the same. */
struct known_code {
	u64 start;
	u64 size;
	const struct cfi_rule *rule; /* NULL for PLT stubs */
};

struct binary {
	struct elf_file *program, *debug, *shared;
	struct build_id build_id;
	enum binary_state state;
	VEC(struct segment) segments;
	VEC(struct known_code) known;
	bool is_libc;
	struct function_table functions;
	Dwarf_CFI *eh_frame, *debug_frame;
	Dwarf *dwarf, *shared_dwarf;
	struct line_index lines;
	size_t bytes;
};

static void read_segments(struct binary *binary)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->program->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			vec_push(&binary->segments,
				 (struct segment){ segment.p_offset, segment.p_filesz,
						   segment.p_vaddr });
}

/*
 * A debug file has lost its program's file offsets. A mapping of just the size of the one
 * segment of code gives them back; any other would shift every name, so it is not used.
 */
static void infer_segment(struct binary *binary, const struct file_search *search)
{
	u64 mapped = search->map_end - search->map_start, first = 0, end = 0;
	GElf_Phdr segment;
	int count = 0;

	for (int i = 0; gelf_getphdr(binary->debug->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		first = segment.p_vaddr & -PAGE_BYTES;
		end = (segment.p_vaddr + segment.p_memsz + PAGE_BYTES - 1) & -PAGE_BYTES;
		count++;
	}
	if (count == 1 && end - first == mapped)
		vec_push(&binary->segments, (struct segment){ search->map_offset, mapped, first });
}

static void read_functions(struct binary *binary)
{
	struct function_table *table = &binary->functions;
	const struct elf_file *program = binary->program;
	bool full = binary->debug && function_table_add_symbols(table, binary->debug, SHT_SYMTAB);

	if (program) {
		full = full || function_table_add_symbols(table, program, SHT_SYMTAB);
		/* MiniDebugInfo leaves out what is exported, and a .symtab may have been thinned.
		 */
		function_table_add_symbols(table, program, SHT_DYNSYM);
		full = full || function_table_add_minidebuginfo(table, program);
		function_table_add_stubs(table, program);
	}
	function_table_finish(table);
	binary->state = full ? BINARY_FULL : BINARY_STRIPPED;
	/* libelf holds on to the tables that these came from. */
	binary->bytes += 3 * (table->names.size + table->extents.count * sizeof(Elf64_Sym));
}

/* Left to itself, libdw would open whatever path the file names, even a FIFO. */
static bool attach_shared_dwarf(struct binary *binary, const struct file_search *search)
{
	struct build_id id = { 0 };
	const void *bytes;
	const char *path;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &path, &bytes);

	if (size <= 0 || size > BUILD_ID_MAX)
		return size == 0;
	id.size = (u8)size;
	memcpy(id.bytes, bytes, id.size);
	binary->shared = locate_shared_debug_file(search, path, &id);
	if (!binary->shared || elf_file_weigh(binary->shared, ".debug_") > DWARF_FOR_LINES_MAX)
		return false;
	binary->shared_dwarf = dwarf_begin_elf(binary->shared->elf, DWARF_C_READ, NULL);
	if (!binary->shared_dwarf ||
	    dwelf_dwarf_gnu_debugaltlink(binary->shared_dwarf, &path, &bytes))
		return false;
	binary->bytes += elf_file_weigh(binary->shared, ".debug_");
	elf_file_end_dwarf_strings(binary->shared);
	dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	return true;
}

static bool is_x86_64(const struct elf_file *file)
{
	GElf_Ehdr header;

	return gelf_getehdr(file->elf, &header) && header.e_machine == EM_X86_64 &&
	       header.e_ident[EI_DATA] == ELFDATA2LSB;
}

static void read_dwarf(struct binary *binary, const struct file_search *search, bool with_lines)
{
	struct elf_file *file = binary->debug && elf_file_has(binary->debug, ".debug_") ?
					binary->debug :
					binary->program;
	u64 bytes;

	if (!file || !(with_lines || elf_file_has(file, ".debug_frame") ||
		       elf_file_has(file, ".zdebug_frame")))
		return;
	bytes = elf_file_weigh(file, ".debug_") + 4 * elf_file_weigh(file, ".zdebug_");
	if (bytes > (with_lines ? DWARF_FOR_LINES_MAX : DWARF_FOR_RULES_MAX))
		return;
	binary->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!binary->dwarf)
		return;
	dwarf_new_oom_handler(binary->dwarf, memory_ran_out);
	binary->bytes += bytes;
	if (is_x86_64(file) && cfi_screen_debug_frame(file))
		binary->debug_frame = dwarf_getcfi(binary->dwarf);
	if (with_lines && attach_shared_dwarf(binary, search)) {
		elf_file_end_dwarf_strings(file);
		binary->lines.dwarf = binary->dwarf;
	}
}

static void read_eh_frame(struct binary *binary)
{
	u64 bytes = elf_file_weigh(binary->program, ".eh_frame");

	/* With no section headers, libdw reads the whole file. */
	if (!elf_nextscn(binary->program->elf, NULL))
		bytes = (u64)binary->program->status.st_size;
	else if (!elf_file_data(binary->program, ".eh_frame"))
		return;
	if (bytes > ELF_SECTION_MAX || !is_x86_64(binary->program) ||
	    !cfi_screen_eh_frame(binary->program))
		return;
	binary->eh_frame = dwarf_getcfi_elf(binary->program->elf);
	if (binary->eh_frame)
		binary->bytes += bytes;
}

static void note_known_code(struct binary *binary, const char *path)
{
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	static const char *const starts[] = { ".init", ".fini" };
	GElf_Ehdr header;
	GElf_Shdr section;

	if (!is_x86_64(binary->program))
		return;
	binary->is_libc = strstr(path, "/libc.so") || strstr(path, "/libc-");
	if (strstr(path, "/ld-") && gelf_getehdr(binary->program->elf, &header))
		vec_push(&binary->known, (struct known_code){ header.e_entry, ENTRY_CODE_BYTES,
							      &cfi_outermost_rule });
	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
		if (elf_file_section(binary->program, stubs[i], &section))
			vec_push(&binary->known,
				 (struct known_code){ section.sh_addr, section.sh_size });
	/* A library's first page fault is at the first byte of one of these. */
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (elf_file_section(binary->program, starts[i], &section))
			vec_push(&binary->known,
				 (struct known_code){ section.sh_addr, 1, &cfi_just_called_rule });
}

struct binary *binary_load(const struct file_search *search, struct elf_file *program,
			   bool with_lines)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	GElf_Shdr header;
	bool intact;

	binary->program = program;
	if (!binary->program || !elf_file_section(binary->program, ".debug_info", &header))
		binary->debug = locate_debug_file(search, binary->program);
	if (binary->program) {
		binary->build_id = binary->program->build_id;
		read_segments(binary);
		read_eh_frame(binary);
		note_known_code(binary, search->path);
	} else if (binary->debug) {
		binary->build_id = binary->debug->build_id;
		infer_segment(binary, search);
	}
	if (binary->segments.count) {
		read_functions(binary);
		read_dwarf(binary, search, with_lines);
	}
	intact = elf_file_let_go(binary->program) && elf_file_let_go(binary->debug) &&
		 elf_file_let_go(binary->shared);
	if (!intact || !binary->segments.count) {
		binary_free(binary);
		return NULL;
	}
	if (!binary->dwarf) {
		elf_file_close(binary->debug);
		binary->debug = NULL;
	}
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	line_index_free(&binary->lines);
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	dwarf_cfi_end(binary->eh_frame);
	elf_file_close(binary->program);
	elf_file_close(binary->debug);
	elf_file_close(binary->shared);
	function_table_free(&binary->functions);
	vec_free(&binary->segments);
	vec_free(&binary->known);
	free(binary);
}

enum binary_state binary_state(const struct binary *binary)
{
	return binary->state;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
	return &binary->build_id;
}

size_t binary_bytes(const struct binary *binary)
{
	return binary->bytes + (size_t)32 * 1024;
}

bool binary_has_rules(const struct binary *binary)
{
	return binary->program;
}

static bool address_of(const struct binary *binary, u64 offset, u64 *address)
{
	vec_for_each(segment, &binary->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

size_t binary_describe(struct binary *binary, u64 offset, struct source_frame *frames)
{
	size_t count;
	u64 address;

	if (!address_of(binary, offset, &address)) {
		frames[0] = (struct source_frame){ .source = "" };
		return 1;
	}
	count = line_index_find(&binary->lines, address, frames);
	frames[count - 1].name = function_table_find(&binary->functions, address);
	return count;
}

static const struct cfi_rule *known_rule(struct binary *binary, u64 address, struct intern *store)
{
	const struct cfi_rule *before;

	vec_for_each(code, &binary->known) {
		if (address - code->start >= code->size)
			continue;
		if (code->rule)
			return code->rule;
		return address % 16 < STUB_PUSHES_AT ? &cfi_just_called_rule : NULL;
	}
	before = binary->is_libc ? cfi_rule_at(binary->eh_frame, address - CLONE_GAP, store) : NULL;
	if (before && before->cfa.base == CFI_RSP && before->cfa.offset == 8)
		return &cfi_after_clone_rule;
	return NULL;
}

const struct cfi_rule *binary_rule(struct binary *binary, u64 offset, struct intern *store)
{
	const struct cfi_rule *rule;
	u64 address;

	if (!address_of(binary, offset, &address))
		return NULL;
	rule = cfi_rule_at(binary->eh_frame, address, store);
	if (!rule)
		rule = cfi_rule_at(binary->debug_frame, address, store);
	return rule ? rule : known_rule(binary, address, store);
}
