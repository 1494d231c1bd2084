/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Flame graphs, each one file that needs no network. A paired profile gives a
 * differential graph, drawn from both sides so that what vanished still shows.
 *
 * To put graphs in another page, write flame_write_assets() once in its head
 * and call Canopy.flame(element, DATA) with what flame_write_data() gives.
 * web/theme.css has the colours, for light and dark, that such a page can share.
 */
#ifndef OUTPUT_FLAME_H
#define OUTPUT_FLAME_H

#include "base/sink.h"
#include "report/profile_filter.h"
#include "report/report.h"

#define FLAME_SMALL_NAME "[smaller stacks]"

struct flame_graph {
	const struct profile *profile;
	const char *title;
	const char *sides[2]; /* of a paired profile */
	const struct report *report; /* its notes, and any table "changes"; may be NULL */
	/* Not applied yet: the page gets a switch for each part. May be NULL. SVG ignores it. */
	const struct profile_filter *filter;
	/* The smallest stacks are merged to stay within this; 0 allows about 8 MB of data. */
	size_t max_nodes;
};

void flame_write_svg(struct sink *out, const struct flame_graph *graph);
void flame_write_html(struct sink *out, const struct flame_graph *graph);

/* A <style> and a <script>. */
void flame_write_assets(struct sink *out);

/* A JSON object that is safe inside a <script>. */
void flame_write_data(struct sink *out, const struct flame_graph *graph);

#endif
