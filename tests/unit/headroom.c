// SPDX-License-Identifier: GPL-2.0-or-later
/* The memory that is left, on made-up machines. */
#include "base/headroom.h"

#include <ftw.h>
#include <stdio.h>

#include "base/directory.h"
#include "base/memory.h"
#include "unit.h"

static void put(const char *root, const char *folder, const char *name, const char *text)
{
	autofree char *directory = xformat("%s/%s", root, folder);
	autofree char *path = xformat("%s/%s", directory, name);
	FILE *file;

	assert_ok(directory_make(directory, 0700));
	file = fopen(path, "w");
	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	fclose(file);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

START_TEST(the_tightest_of_the_machine_and_its_cgroups_counts)
{
	char root[] = "/tmp/canopy-headroom.XXXXXX";

	ck_assert_ptr_nonnull(mkdtemp(root));
	put(root, "proc", "meminfo", "MemFree:    5 kB\nMemAvailable:    9000 kB\n");
	ck_assert_uint_eq(memory_headroom(root), 9216000);

	put(root, "proc/self", "cgroup", "0::/a/b\n");
	put(root, "sys/fs/cgroup/a/b", "memory.max", "max\n");
	ck_assert_uint_eq(memory_headroom(root), 9216000);
	put(root, "sys/fs/cgroup/a", "memory.max", "800000\n");
	put(root, "sys/fs/cgroup/a", "memory.current", "700000\n");
	put(root, "sys/fs/cgroup/a", "memory.stat",
	    "anon 1\ninactive_file 20000\nactive_file 3000\n");
	ck_assert_uint_eq(memory_headroom(root), 123000);

	/* The older hierarchy, from inside a container. */
	put(root, "proc/self", "cgroup", "5:cpu:/x\n4:memory:/docker/1\n0::/\n");
	put(root, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "5000\n");
	put(root, "sys/fs/cgroup/memory", "memory.usage_in_bytes", "6000\n");
	ck_assert_uint_eq(memory_headroom(root), 0);
	put(root, "sys/fs/cgroup/memory", "memory.stat", "active_file 9\ntotal_active_file 1500\n");
	ck_assert_uint_eq(memory_headroom(root), 500);
	ck_assert_int_eq(nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}
END_TEST

UNIT_SUITE(headroom, the_tightest_of_the_machine_and_its_cgroups_counts);
