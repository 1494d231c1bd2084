// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: fuzz_marks SEED ROUNDS
 *
 * Writes seeded marks and spans that are nearly right, checks each result against
 * what canopy/events.h promises, and prints the counts as JSON. Each buffer ends
 * at a page that cannot be read, and some claim to go on into it.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <canopy/events.h>

#define PAGE ((size_t)4096)
#define HEADER sizeof(struct canopy_span_write)

static size_t below(size_t limit)
{
	return random() % limit;
}

static void fill(char *bytes, size_t size)
{
	struct canopy_span_write span = {
		CANOPY_SPAN_MAGIC,
		.version = below(8) ? CANOPY_SPAN_VERSION : below(256),
		.event = below(4) ? CANOPY_EVENT_span_begin - 1 + below(10) : below(256),
		.flags = below(256),
		.reserved = !below(8),
		.trace = { below(3) },
		.span = below(4),
		.link = below(4),
	};

	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)random();
	if (below(4))
		memcpy(bytes, &span, size < HEADER ? size : HEADER);
}

static int expected_error(const char *bytes, size_t size, size_t claimed)
{
	struct canopy_span_write span = {};

	if (claimed > size && size < HEADER + CANOPY_TEXT_MAX)
		return EFAULT;
	memcpy(&span, bytes, size < HEADER ? size : HEADER);
	if (memcmp(span.magic, CANOPY_SPAN_MAGIC, sizeof(span.magic)) != 0)
		return 0;
	if (size < HEADER || span.version != CANOPY_SPAN_VERSION || span.reserved)
		return EINVAL;
	return span.event < CANOPY_EVENT_span_begin || span.event > CANOPY_EVENT_span_receive ?
		       EINVAL :
		       0;
}

int main(int argc, char **argv)
{
	static const size_t edges[] = { 4, HEADER, CANOPY_TEXT_MAX, HEADER + CANOPY_TEXT_MAX,
					2000 };
	char *page =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int device = open("/dev/canopy-mark", O_WRONLY);
	long rounds, taken = 0;

	if (argc != 3)
		errx(2, "usage: fuzz_marks SEED ROUNDS");
	if (device < 0 || mprotect(page + PAGE, PAGE, PROT_NONE))
		err(1, "/dev/canopy-mark");
	srandom(strtoul(argv[1], NULL, 10));
	rounds = strtol(argv[2], NULL, 10);

	for (long round = 0; round < rounds; round++) {
		size_t size = below(2) ? 1 + below(100) : edges[below(5)] - 2 + below(5);
		size_t claimed = below(16) ? size : size + 1 + below(1 << 20);
		char *bytes = page + PAGE - size;
		int error;

		fill(bytes, size);
		error = write(device, bytes, claimed) == (ssize_t)claimed ? 0 : errno;
		if (error != expected_error(bytes, size, claimed))
			errx(1, "round %ld: error %d for %zu of %zu bytes", round, error, size,
			     claimed);
		taken += !error;
	}
	printf("{\"taken\":%ld,\"refused\":%ld}\n", taken, rounds - taken);
	return 0;
}
