/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lines of text in a terminal's columns. Text given to a page is already
 * escaped. Lines never end in spaces.
 */
#ifndef OUTPUT_PAGE_H
#define OUTPUT_PAGE_H

#include "base/sink.h"
#include "report/table.h"

#define PAGE_BOLD "1"
#define PAGE_DIM "2"
#define PAGE_WARNING "33"
#define PAGE_BAR "36"

struct page {
	struct sink *out;
	size_t width;
	size_t at; /* the column reached on this line */
	size_t owed; /* spaces before it that are not written yet */
	bool unicode; /* the user's locale can draw blocks */
};

struct page page_open(struct sink *out);
size_t text_width(const char *text);

/* @style is a PAGE_ constant or NULL. */
void page_put(struct page *page, const char *style, const char *text);
void page_move(struct page *page, size_t column);
void page_end_line(struct page *page);

/* Cuts the middle out of text that is wider than @width. */
void page_put_within(struct page *page, const char *style, const char *text, size_t width);

/* Wraps at spaces, going on at @indent, and ends the line. */
void page_paragraph(struct page *page, const char *style, const char *text, size_t indent);

/* A line for each power of two. */
void page_chart(struct page *page, const struct histogram *histogram, enum column_type unit,
		size_t indent);

/* A character for each of the powers of two from @first to before @end. */
void page_sparkline(const struct page *page, struct buffer *out, const struct histogram *histogram,
		    unsigned int first, unsigned int end);

#endif
