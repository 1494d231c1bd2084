// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbol/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "base/notice.h"
#include "symbol/elf.h"

#define PAGE_BYTES UINT64_C(4096)
/* No kernel function comes near this. It bounds the harm of a list that lacks its end marks. */
#define FUNCTION_MAX (UINT64_C(1) << 20)

struct entry {
	u64 address;
	u32 name; /* offset in names */
	u16 module; /* id in modules; 0 is the kernel proper */
	u8 code;
	u8 rank; /* of several at one address, the highest is shown */
};

struct kallsyms {
	VEC(struct entry) entries;
	struct buffer names;
	struct intern modules;
	bool sorted;
};

struct kallsyms *kallsyms_new(void)
{
	struct kallsyms *table = xcalloc(1, sizeof(*table));

	intern_text(&table->modules, "");
	table->sorted = true;
	return table;
}

void kallsyms_free(struct kallsyms *table)
{
	if (!table)
		return;
	vec_free(&table->entries);
	buffer_free(&table->names);
	intern_free(&table->modules);
	free(table);
}

/* The linker's marks have the type of code, but what follows an end mark is not a function. */
static bool ends_code(const char *name)
{
	const char *tail;

	if (name[0] != '_')
		return false;
	tail = strstr(name, "text_end");
	return (tail && !tail[8]) || strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

static u8 rank_of(char type, const char *name)
{
	size_t underscores = strspn(name, "_");

	if (underscores && (strstr(name, "text_start") || strcmp(name, "_stext") == 0 ||
			    strcmp(name, "_text") == 0 || strcmp(name, "_sinittext") == 0))
		return 1;
	/* A module's entry points are aliases of functions with more telling names. */
	if (strcmp(name, "init_module") == 0 || strcmp(name, "cleanup_module") == 0)
		return 2;
	/* A system call without arguments is one function under the names of all its ABIs. */
	if (strncmp(name, "__x64_", 6) == 0)
		return 20;
	return (u8)(10 - 2 * min_of(underscores, 3) + (type == 'T'));
}

void kallsyms_add(struct kallsyms *table, u64 address, char type, const char *name,
		  const char *module)
{
	struct entry entry = { .address = address, .name = (u32)table->names.size };
	u32 module_id =
		module && *module ? intern_add(&table->modules, module, strlen(module))->id : 0;

	if (!address || !*name || module_id > UINT16_MAX || table->names.size > INT32_MAX)
		return;
	entry.module = (u16)module_id;
	entry.code = type && strchr("tTwW", type) && !ends_code(name);
	entry.rank = entry.code ? rank_of(type, name) : 0;
	if (table->entries.count && address < vec_last(&table->entries)->address)
		table->sorted = false;
	buffer_add(&table->names, name, strlen(name) + 1);
	vec_push(&table->entries, entry);
}

static bool add_line(struct kallsyms *table, char *line)
{
	char *type, *name, *module, *end;
	u64 address = strtoull(line, &end, 16);

	if (end == line || !isblank((unsigned char)*end))
		return false;
	type = strtok_r(end, " \t\r\n", &end);
	name = strtok_r(NULL, " \t\r\n", &end);
	module = strtok_r(NULL, "[] \t\r\n", &end);
	if (!type || type[1] || !name)
		return false;
	kallsyms_add(table, address, *type, name, module);
	return true;
}

struct error *kallsyms_read_text(struct kallsyms *table, const char *path)
{
	size_t before = table->entries.count, good = 0, bad = 0;
	FILE *file = fopen(path, "re");
	struct buffer line = { 0 };
	int errnum, c;

	if (!file)
		return error_system(errno, "%s", path);
	do {
		c = getc_unlocked(file);
		/* Dropping these reads ASCII text the same with a byte order mark, and as UTF-16.
		 */
		if (c > 0 && c < 0x80 && c != '\n' && c != '\r' && line.size < 4096) {
			buffer_char(&line, (char)c);
		} else if ((c == '\n' || c == '\r' || c == EOF) && line.size) {
			char *text = buffer_string(&line);

			text += strspn(text, " \t");
			if (*text && *text != '#')
				++*(add_line(table, text) ? &good : &bad);
			line.size = 0;
		}
	} while (c != EOF);
	errnum = ferror(file) ? errno : 0;
	fclose(file);
	buffer_free(&line);
	if (errnum)
		return error_system(errnum, "%s", path);
	if (!good)
		return error_new("%s: no line of the form 'ADDRESS TYPE NAME'", path);
	if (table->entries.count == before)
		return error_new(
			"%s: every address is hidden: read it as root, after 'sysctl kernel.kptr_restrict=1'",
			path);
	if (bad)
		notice(NOTICE_WARNING, "%s: skipped %zu lines that are not 'ADDRESS TYPE NAME'",
		       path, bad);
	return NULL;
}

static struct error *add_elf(struct kallsyms *table, struct elf_file *file, const char *build_id)
{
	struct elf_symbols symbols;

	if (!file)
		return error_new("not an ELF file: a vmlinuz will not do, it takes the vmlinux");
	if (build_id && *build_id && strcasecmp(build_id, build_id_hex(&file->build_id).text) != 0)
		return error_new("another kernel's: its build id is '%s', not '%s'",
				 build_id_hex(&file->build_id).text, build_id);
	if (!elf_file_symbols(file, SHT_SYMTAB, &symbols))
		return error_new("no symbol table: use the vmlinux of the kernel's debug package");
	for (size_t i = 0; i < symbols.count; i++) {
		GElf_Sym symbol;
		GElf_Shdr section;
		const char *name = elf_symbol_at(&symbols, i, &symbol);
		const char *letters;

		if (!name || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE ||
		    !gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section))
			continue;
		letters = section.sh_flags & SHF_EXECINSTR ? "Tt" : "Dd";
		kallsyms_add(table, symbol.st_value,
			     letters[GELF_ST_BIND(symbol.st_info) == STB_LOCAL], name, NULL);
	}
	return NULL;
}

struct error *kallsyms_read_vmlinux(struct kallsyms *table, const char *path, const char *build_id)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct elf_file *file;
	struct error *err;

	if (fd < 0)
		return error_system(errno, "%s", path);
	file = elf_file_open(fd);
	err = add_elf(table, file, build_id);
	elf_file_close(file);
	return error_wrap(err, "%s", path);
}

struct error *kallsyms_relocate(struct kallsyms *table, u64 stext)
{
	u64 listed = kallsyms_address(table, "_stext");
	size_t kept = 0;

	if (!listed)
		return error_new("the kernel's symbols lack _stext, so they cannot be placed");
	if (listed == stext)
		return NULL;
	vec_for_each(entry, &table->entries) {
		/* Below the code are only per-CPU offsets, which do not move. */
		if (entry->module || entry->address < listed)
			continue;
		entry->address += stext - listed;
		table->entries.items[kept++] = *entry;
	}
	table->entries.count = kept;
	table->sorted = false;
	return NULL;
}

size_t kallsyms_count(const struct kallsyms *table)
{
	return table->entries.count;
}

u64 kallsyms_address(const struct kallsyms *table, const char *name)
{
	vec_for_each(entry, &table->entries)
		if (!entry->module && strcmp(table->names.bytes + entry->name, name) == 0)
			return entry->address;
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->address != b->address ? compare_of(a->address, b->address) :
					  compare_of(a->name, b->name);
}

/* How many entries start at or before @address. */
static size_t entries_up_to(struct kallsyms *table, u64 address)
{
	size_t low = 0, high = table->entries.count;

	if (!table->sorted)
		vec_sort(&table->entries, by_address);
	table->sorted = true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->entries.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool kallsyms_find(struct kallsyms *table, u64 address, const char *module,
		   struct kernel_symbol *found)
{
	size_t next = entries_up_to(table, address);
	const struct entry *entries = table->entries.items, *best;
	bool end_known;

	if (!next)
		return false;
	best = &entries[next - 1];
	for (size_t i = next - 1; i-- && entries[i].address == best->address;)
		if (entries[i].rank >= best->rank)
			best = &entries[i];
	found->start = best->address;
	found->name = table->names.bytes + best->name;
	found->module = intern_get(&table->modules, best->module)->bytes;
	if (!best->code || address - best->address >= FUNCTION_MAX)
		return false;
	if (module)
		return strcmp(module, found->module) == 0;
	/* Outside the kernel proper, unlisted code may lie between two symbols of one module. */
	end_known = next < table->entries.count && entries[next].module == best->module &&
		    (!best->module || entries[next].address - best->address <= 16 * PAGE_BYTES);
	return end_known || address / PAGE_BYTES == best->address / PAGE_BYTES;
}
