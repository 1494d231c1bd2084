/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps arbitrary bytes as text wherever they go. The output is always valid
 * UTF-8: a byte that is not part of a character appears as \xNN.
 */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/buffer.h"

/* One line with no control, escape or direction-changing character. */
void escape_terminal(struct buffer *out, const char *text, size_t size);

/* A JSON string with its quotes, also safe inside an HTML <script>. */
void escape_json(struct buffer *out, const char *text, size_t size);

/* Content or a quoted attribute's value in HTML or SVG. */
void escape_markup(struct buffer *out, const char *text, size_t size);

/* A CSV cell. What a spreadsheet would run as a formula gets a leading apostrophe. */
void escape_csv(struct buffer *out, const char *text, size_t size);

/* The length of the valid character at @text, or 0. */
size_t utf8_decode(const char *text, size_t size, u32 *code);

#endif
