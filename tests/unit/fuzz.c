// SPDX-License-Identifier: GPL-2.0-or-later
/* The fuzz targets without libFuzzer: what it has found, and fixed mutations of the seeds. */
#include "../fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>

#include "unit.h"

#define FOUND "tests/fuzz/found/"
#define MUTANTS 100

/* A copy of the exact size lets the sanitizer see a read past the end. */
static bool run(const struct fuzz_target *target, const struct buffer *input)
{
	autofree u8 *bytes = xmemdup(input->bytes, input->size);

	return target->run(bytes, input->size);
}

START_TEST(every_seed_is_accepted)
{
	registry_for_each(row, fuzz_targets)
		for (unsigned int i = 0; i < (*row)->seeds; i++) {
			scoped(buffer_free) struct buffer input = { 0 };

			(*row)->seed(&input, i);
			ck_assert_msg(run(*row, &input), "%s refuses seed %u", (*row)->name, i);
		}
}
END_TEST

static void replay(const char *path)
{
	const char *base = path + strlen(FOUND);
	autofree char *name = xstrndup(base, strcspn(base, "-"));
	const struct fuzz_target *target = fuzz_target_named(name);
	scoped(buffer_free) struct buffer input = { 0 };
	FILE *file = fopen(path, "r");

	ck_assert_msg(target && file, "cannot replay %s", path);
	while (!feof(file) && !ferror(file))
		input.size += fread(buffer_reserve(&input, BUFSIZ), 1, BUFSIZ, file);
	fclose(file);
	fprintf(stderr, "replaying %s\n", path);
	run(target, &input);
}

START_TEST(what_was_found_stays_fixed)
{
	glob_t found;

	ck_assert_int_eq(glob(FOUND "*", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay(found.gl_pathv[i]);
	globfree(&found);
}
END_TEST

static void mutate(struct buffer *input, u64 *random)
{
	size_t at = fuzz_random(random, input->size), from = fuzz_random(random, input->size);
	size_t length = 1 + fuzz_random(random, min_of(input->size - max_of(at, from), 8));

	switch (fuzz_random(random, 8)) {
	case 0:
		input->size = at + 1;
		break;
	case 1:
		memmove(input->bytes + at, input->bytes + from, length);
		break;
	case 2:
		memset(input->bytes + at, 0xff, length);
		break;
	case 3:
		memset(input->bytes + at, 0, length);
		break;
	default:
		((u8 *)input->bytes)[at] ^= 1 << fuzz_random(random, 8);
	}
}

START_TEST(mutated_seeds_do_no_harm)
{
	registry_for_each(row, fuzz_targets) {
		unsigned int accepted = 0;
		u64 random = 1;

		fprintf(stderr, "mutating %s\n", (*row)->name);
		for (unsigned int i = 0; i < MUTANTS; i++) {
			scoped(buffer_free) struct buffer input = { 0 };

			(*row)->seed(&input, i % (*row)->seeds);
			for (unsigned int changes = 0; changes <= i % 4; changes++)
				mutate(&input, &random);
			accepted += run(*row, &input);
		}
		ck_assert_msg(accepted, "no mutant gets far into %s", (*row)->name);
	}
}
END_TEST

/* Far deeper than a fuzzer's inputs get, and than recursion would bear. */
START_TEST(depth_has_no_limit)
{
	scoped(buffer_free) struct buffer stack = { 0 }, chain = { 0 };

	for (unsigned int i = 0; i < 200000; i++)
		buffer_format(&stack, "f%u;", i % 7);
	buffer_text(&stack, "leaf 5\n");
	ck_assert(run(fuzz_target_named("folded"), &stack));

	for (unsigned int i = 1; i <= 30000; i++)
		buffer_format(&chain,
			      "{\"traceId\":\"a1\",\"id\":\"%x\",\"parentId\":\"%x\","
			      "\"timestamp\":17000000%08u,\"duration\":%u}\n",
			      i, i - 1, i, 100000 - 2 * i);
	ck_assert(run(fuzz_target_named("spans"), &chain));
}
END_TEST

UNIT_SUITE(fuzz, every_seed_is_accepted, what_was_found_stays_fixed, mutated_seeds_do_no_harm,
	   depth_has_no_limit);
