// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "symbol/kallsyms.h"
#include "unit.h"

static const char listing[] = "0000000000001000 A per_cpu_thing\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000100 t __do_sys_getpid\n"
			      "ffffffff81000100 T __ia32_sys_getpid\n"
			      "ffffffff81000100 T __x64_sys_getpid\n"
			      "ffffffff81000200 T last_function\n"
			      "ffffffff81003000 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffffc0001100 t second\t[disk]\n"
			      "ffffffffc0001000 t disk_init\t[disk]\n"
			      "ffffffffc0001000 T init_module\t[disk]\n"
			      "ffffffffc0100000 t bpf_prog_1\t[bpf]";

static struct error *read_bytes(struct kallsyms *table, const void *bytes, size_t size)
{
	int fd = memfd_create("kallsyms", 0);
	struct error *err;
	char path[32];

	ck_assert_int_eq(write(fd, bytes, size), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	err = kallsyms_read_text(table, path);
	close(fd);
	return err;
}

static struct kallsyms *listed(void)
{
	struct kallsyms *table = kallsyms_new();

	assert_ok(read_bytes(table, listing, strlen(listing)));
	return table;
}

static const char *name_at(struct kallsyms *table, u64 address, const char *module)
{
	struct kernel_symbol symbol;

	return kallsyms_find(table, address, module, &symbol) ? symbol.name : "none";
}

/* Every digit in every place, and names that end at every place in a word. */
START_TEST(any_address_and_length_of_name_is_read)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz.$_0123456789~!";
	scoped(buffer_free) struct buffer text = { 0 };
	struct kallsyms *table = kallsyms_new();
	const u64 step = 0x9e3779b97f4a7c15;

	for (u64 i = 1; i <= 2000; i++)
		buffer_format(&text, i % 7 ? "%016" PRIx64 " t %s\n" : "%016" PRIX64 " t %s\n",
			      i * step, letters + i % strlen(letters));
	buffer_text(&text,
		    "ffffffff8100000g t bad_digit\nffffffff:1000000 t bad_digit\n# The end.\n");
	assert_ok(read_bytes(table, text.bytes, text.size));
	ck_assert_uint_eq(kallsyms_count(table), 2000);
	for (u64 i = 1; i <= 2000; i++) {
		struct kernel_symbol symbol;

		ck_assert(kallsyms_find(table, i * step, "", &symbol));
		ck_assert_uint_eq(symbol.start, i * step);
		ck_assert_str_eq(symbol.name, letters + i % strlen(letters));
	}
	kallsyms_free(table);
}
END_TEST

START_TEST(aliases_give_the_telling_name)
{
	struct kallsyms *table = listed();

	ck_assert_str_eq(name_at(table, 0xffffffff810000ff, NULL), "startup_64");
	ck_assert_str_eq(name_at(table, 0xffffffff81000100, NULL), "__x64_sys_getpid");
	ck_assert_str_eq(name_at(table, 0xffffffffc0001010, NULL), "disk_init");
	kallsyms_free(table);
}
END_TEST

START_TEST(addresses_outside_code_have_no_name)
{
	struct kallsyms *table = listed();

	ck_assert_str_eq(name_at(table, 0xffffffff81002fff, NULL), "last_function");
	ck_assert_str_eq(name_at(table, 0xffffffff81003000, NULL), "none");
	ck_assert_str_eq(name_at(table, 0xffffffff82000008, NULL), "none");
	ck_assert_str_eq(name_at(table, 0xffffffff80ffffff, NULL), "none");
	ck_assert_str_eq(name_at(table, 0x10, NULL), "none");
	ck_assert_str_eq(name_at(table, 0xffffffffc0100010, NULL), "bpf_prog_1");
	ck_assert_str_eq(name_at(table, 0xffffffffc0108000, NULL), "none");

	/* Only one who knows the module's extent may go far past its last symbol. */
	ck_assert_str_eq(name_at(table, 0xffffffffc0002200, NULL), "none");
	ck_assert_str_eq(name_at(table, 0xffffffffc0002200, "disk"), "second");
	ck_assert_str_eq(name_at(table, 0xffffffffc0001200, "other"), "none");
	kallsyms_free(table);
}
END_TEST

START_TEST(another_boot_moves_the_kernel_and_loses_its_modules)
{
	struct kallsyms *table = listed();

	assert_ok(kallsyms_relocate(table, 0xffffffff9a000000));
	ck_assert_str_eq(name_at(table, 0xffffffff9a000210, NULL), "last_function");
	ck_assert_str_eq(name_at(table, 0xffffffff81000210, NULL), "none");
	ck_assert_str_eq(name_at(table, 0xffffffffc0001010, "disk"), "none");
	kallsyms_free(table);
}
END_TEST

START_TEST(hidden_and_foreign_lists_are_refused)
{
	static const char hidden[] = "0000000000000000 T _stext\n0000000000000000 t f\t[disk]\n";
	struct kallsyms *table = kallsyms_new();

	assert_fails(read_bytes(table, hidden, strlen(hidden)), "kptr_restrict");
	assert_fails(read_bytes(table, "dear diary\n", 11), "no line of the form");
	assert_fails(kallsyms_read_vmlinux(table, "/proc/self/status", NULL), "not an ELF file");
	assert_fails(kallsyms_read_vmlinux(table, "/proc/self/exe", "00ff"), "another kernel's");
	assert_fails(kallsyms_relocate(table, 1), "_stext");
	kallsyms_free(table);
}
END_TEST

START_TEST(a_list_saved_on_windows_reads_the_same)
{
	struct kallsyms *table = kallsyms_new();
	u16 wide[2 * sizeof(listing)] = { 0xfeff };
	size_t count = 1;

	for (const char *at = listing; *at; at++) {
		if (*at == '\n')
			wide[count++] = '\r';
		wide[count++] = (u8)*at;
	}
	assert_ok(read_bytes(table, wide, count * sizeof(*wide)));
	ck_assert_uint_eq(kallsyms_count(table), 13);
	ck_assert_str_eq(name_at(table, 0xffffffffc0001100, "disk"), "second");
	kallsyms_free(table);
}
END_TEST

START_TEST(an_elf_file_gives_its_functions)
{
	struct kallsyms *table = kallsyms_new();
	u64 distance = (uintptr_t)kallsyms_find - (uintptr_t)kallsyms_new;

	assert_ok(kallsyms_read_vmlinux(table, "/proc/self/exe", NULL));
	ck_assert_str_eq(
		name_at(table, kallsyms_address(table, "kallsyms_new") + distance + 1, NULL),
		"kallsyms_find");
	kallsyms_free(table);
}
END_TEST

UNIT_SUITE(kallsyms, any_address_and_length_of_name_is_read, aliases_give_the_telling_name,
	   addresses_outside_code_have_no_name, another_boot_moves_the_kernel_and_loses_its_modules,
	   hidden_and_foreign_lists_are_refused, a_list_saved_on_windows_reads_the_same,
	   an_elf_file_gives_its_functions);
