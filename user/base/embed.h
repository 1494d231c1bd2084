/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Builds a file into the program as a C string. The path starts at user/. An
 * object is rebuilt when any page, script, style or query beside it changes.
 */
#ifndef BASE_EMBED_H
#define BASE_EMBED_H

#define EMBED(name, path)                                           \
	__asm__(".pushsection .rodata\n"                            \
		".globl " #name "\n.hidden " #name "\n" #name ":\n" \
		".incbin \"user/" path "\"\n"                       \
		".byte 0\n.popsection");                            \
	extern const char(name)[]

#endif
