// SPDX-License-Identifier: GPL-2.0-or-later
#include "machine.h"

#include <elf.h>

#define KERNEL_MAP UINT64_C(0xffffffff80000000)

struct machine *machine_new(void)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));

	machine->used = 1;
	return machine;
}

void machine_free(struct machine *machine)
{
	buffer_free(&machine->notes);
	free(machine);
}

u64 machine_frame(struct machine *machine)
{
	return machine->used++;
}

void machine_map(struct machine *machine, const struct boot *boot, u64 address, u64 frame)
{
	u64 table = boot->image;

	for (unsigned int level = boot->levels; level; level--) {
		u64 *entry = (u64 *)machine->pages[table] + (address >> (3 + 9 * level)) % 512;

		if (!*entry)
			*entry = (level > 1 ? machine_frame(machine) : frame) * MACHINE_PAGE | 1;
		table = *entry / MACHINE_PAGE;
	}
}

void machine_symbol(struct machine *machine, struct boot *boot, const char *name, u64 offset,
		    const void *bytes, size_t size)
{
	memcpy((u8 *)machine->pages + boot->image * MACHINE_PAGE + offset, bytes, size);
	buffer_format(&boot->vmcoreinfo, "SYMBOL(%s)=%" PRIx64 "\n", name, boot->stext + offset);
}

void machine_boot(struct machine *machine, struct boot *boot, u64 stext, unsigned int levels)
{
	static const char uts[] = "Linux\0host\0"
				  "9.9.9";

	machine->used += machine->used % 2;
	*boot = (struct boot){ machine->used, stext, levels };
	machine->used += MACHINE_IMAGE_PAGES;
	for (u64 i = 0; i < MACHINE_IMAGE_PAGES; i++)
		machine_map(machine, boot, stext + i * MACHINE_PAGE, boot->image + i);
	buffer_format(&boot->vmcoreinfo,
		      "OSRELEASE=9.9.9\nNUMBER(phys_base)=%" PRId64
		      "\nNUMBER(pgtable_l5_enabled)=%d\n",
		      (s64)(boot->image * MACHINE_PAGE - (stext - KERNEL_MAP)), levels == 5);
	machine_symbol(machine, boot, "_stext", 0, "", 0);
	machine_symbol(machine, boot, "swapper_pg_dir", 0, "", 0);
	machine_symbol(machine, boot, "init_uts_ns", MACHINE_PAGE, uts, sizeof(uts));
}

static void add_padded(struct buffer *out, const void *bytes, size_t size)
{
	buffer_add(out, bytes, size);
	buffer_add(out, "\0\0\0", -size & 3);
}

void machine_note(struct machine *machine, const char *name, u32 type, const void *bytes,
		  size_t size)
{
	Elf64_Nhdr header = { strlen(name) + 1, size, type };

	buffer_add(&machine->notes, &header, sizeof(header));
	add_padded(&machine->notes, name, header.n_namesz);
	add_padded(&machine->notes, bytes, size);
}

void machine_dump(const struct machine *machine, struct buffer *elf)
{
	const u64 notes_at = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr);
	const u64 size = machine->used * MACHINE_PAGE;
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 2,
	};
	const Elf64_Phdr segments[] = {
		{ .p_type = PT_NOTE, .p_offset = notes_at, .p_filesz = machine->notes.size },
		{ .p_type = PT_LOAD,
		  .p_offset = notes_at + machine->notes.size,
		  .p_filesz = size,
		  .p_memsz = size },
	};

	buffer_add(elf, &header, sizeof(header));
	buffer_add(elf, segments, sizeof(segments));
	buffer_add(elf, machine->notes.bytes, machine->notes.size);
	buffer_add(elf, machine->pages, size);
}
