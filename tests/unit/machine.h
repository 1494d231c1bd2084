/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small x86-64 machine's memory, built by hand and saved as an ELF dump. */
#ifndef UNIT_MACHINE_H
#define UNIT_MACHINE_H

#include "base/buffer.h"

#define MACHINE_PAGE UINT64_C(4096)
#define MACHINE_FRAMES 256
#define MACHINE_IMAGE_PAGES 16

/* One boot of a kernel: its image is at frame @image, and starts with its top page table. */
struct boot {
	u64 image;
	u64 stext;
	unsigned int levels;
	struct buffer vmcoreinfo;
};

struct machine {
	u8 pages[MACHINE_FRAMES][MACHINE_PAGE];
	u64 used; /* frames */
	struct buffer notes;
};

struct machine *machine_new(void);
void machine_free(struct machine *machine);
u64 machine_frame(struct machine *machine);

/* init_uts_ns is the image's second page. Free @boot->vmcoreinfo afterwards. */
void machine_boot(struct machine *machine, struct boot *boot, u64 stext, unsigned int levels);
void machine_map(struct machine *machine, const struct boot *boot, u64 address, u64 frame);

/* Copies bytes into the image at @offset, and names them in VMCOREINFO. */
void machine_symbol(struct machine *machine, struct boot *boot, const char *name, u64 offset,
		    const void *bytes, size_t size);

void machine_note(struct machine *machine, const char *name, u32 type, const void *bytes,
		  size_t size);
void machine_dump(const struct machine *machine, struct buffer *elf);

#endif
