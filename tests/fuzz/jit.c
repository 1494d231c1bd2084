// SPDX-License-Identifier: GPL-2.0-or-later
/* A JIT map, which must give the same names whether it is read whole or as it grows. */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"
#include "symbol/jit.h"

static bool run(const u8 *bytes, size_t size)
{
	const struct jit_process self = { getpid(), getpid(), getuid() };
	struct jit_map *whole = jit_map_new(&self), *grown = jit_map_new(&self);
	autofree char *path = xformat("/tmp/perf-%u.map", self.pid);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	bool any = false;

	for (size_t at = 0, piece; at < size; at += piece) {
		piece = min_of(size - at, 1 + size / 3);
		fuzz_promise(write(fd, bytes + at, piece) == (ssize_t)piece, "/tmp takes a map");
		jit_map_refresh(grown);
	}
	jit_map_refresh(whole);
	close(fd);
	unlink(path);
	for (u64 i = 0; i < 128; i++) {
		u64 address = i % 2 ? i * 0x80 : -i;
		const char *name = jit_map_find(whole, address),
			   *same = jit_map_find(grown, address);

		fuzz_promise(!strcmp(name ?: "", same ?: ""), "pieces give what the whole does");
		fuzz_promise(!name || memmem(bytes, size, name, strlen(name)),
			     "a name is in the map");
		any |= !!name;
	}
	jit_map_free(whole);
	jit_map_free(grown);
	return any;
}

TEXT_TARGET(jit, run, "1000 200 JS:~f a.js:1\r\n0x3f00 0x4200 Interpreter\n1080 4 JS:*f\n",
	    "ffffffffffffff00 f0\tlast\n0 3ffffff all\n80 1 Ljava/lang/String;::length\n");
