// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/request_digest.h"

#include <xxhash.h>

#define FEW_LINES 10 /* a path as short as this is shown whole */
#define LONG_PART 20 /* a segment of this part of the path keeps its place */
#define SMALL_PART 100 /* a line of less goes to the remainder */

/* What a line says; the detail, the stack and the request ahead are those of its longest piece. */
static u64 key_of(const struct segment *segment)
{
	uintptr_t parts[] = { segment->cause,
			      segment->host,
			      (uintptr_t)segment->where,
			      (uintptr_t)segment->culprit,
			      (uintptr_t)segment->via,
			      (uintptr_t)segment->span->name };

	return XXH3_64bits(parts, sizeof(parts));
}

static void absorb(struct digest_line *line, const struct digest_line *more)
{
	struct segment sum = line->segment;

	if (more->longest_ns > line->longest_ns) {
		line->segment = more->segment;
		line->longest_ns = more->longest_ns;
	}
	line->segment.start_ns = sum.start_ns;
	line->segment.duration_ns = sum.duration_ns + more->segment.duration_ns;
	line->pieces += more->pieces - (more->segment.start_ns == line->end_ns);
	line->end_ns = more->end_ns;
}

static void append(struct digest *digest, size_t *count, struct digest_line line)
{
	struct digest_line *last = *count ? &digest->lines.items[*count - 1] : NULL;

	if (last && key_of(&last->segment) == key_of(&line.segment))
		absorb(last, &line);
	else
		digest->lines.items[(*count)++] = line;
}

static void sum_short_lines(struct digest *digest, u64 long_ns)
{
	struct map since_long = { 0 };
	size_t count = 0;

	vec_for_each(line, &digest->lines) {
		u64 key = key_of(&line->segment);
		struct digest_line *same = map_get(&since_long, key);

		if (line->segment.duration_ns >= long_ns) {
			map_free(&since_long, NULL);
			digest->lines.items[count++] = *line;
		} else if (same) {
			absorb(same, line);
		} else {
			digest->lines.items[count] = *line;
			map_put(&since_long, key, &digest->lines.items[count++]);
		}
	}
	digest->lines.count = count;
	map_free(&since_long, NULL);
}

static void drop_small_lines(struct digest *digest, u64 small_ns)
{
	size_t count = 0;

	vec_for_each(line, &digest->lines) {
		if (line->segment.duration_ns >= small_ns) {
			append(digest, &count, *line);
		} else {
			digest->rest_ns += line->segment.duration_ns;
			digest->rest_pieces += line->pieces;
		}
	}
	digest->lines.count = count;
}

void request_digest(const struct segments *path, struct digest *digest)
{
	size_t count = 0;
	u64 total = 0;

	digest->rest_ns = digest->rest_pieces = 0;
	vec_reserve(&digest->lines, path->count);
	vec_for_each(segment, path) {
		append(digest, &count,
		       (struct digest_line){ *segment, segment->duration_ns, 1,
					     segment->start_ns + segment->duration_ns });
		total += segment->duration_ns;
	}
	digest->lines.count = count;
	if (count <= FEW_LINES)
		return;
	sum_short_lines(digest, total / LONG_PART);
	drop_small_lines(digest, total / SMALL_PART);
}
