// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbol/mounts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/memory.h"

/* The fields of a line of mountinfo, as far as they matter. */
enum {
	MOUNT_DEVICE = 2,
	MOUNT_ROOT,
	MOUNT_POINT,
	MOUNT_FIELDS
};

/* Blanks and backslashes are written as in "\040". */
static const char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 |
				       (from[3] - '0'));
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return text;
}

static char *path_through(char *line, const char *device, const char *path)
{
	char *fields[MOUNT_FIELDS];
	const char *root;
	size_t length;

	for (size_t i = 0; i < MOUNT_FIELDS; i++)
		fields[i] = strsep(&line, " ");
	if (!line || strcmp(fields[MOUNT_DEVICE], device) != 0)
		return NULL;
	root = unescape(fields[MOUNT_ROOT]);
	length = strcmp(root, "/") == 0 ? 0 : strlen(root);
	if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return xformat("%s%s", unescape(fields[MOUNT_POINT]), path + length);
}

char *mounted_path(u32 pid, dev_t device, const char *path)
{
	autofree char *list =
		pid ? xformat("/proc/%u/mountinfo", pid) : xstrdup("/proc/self/mountinfo");
	autofree char *number = xformat("%u:%u", major(device), minor(device));
	autofree char *line = NULL;
	FILE *mounts = fopen(list, "re");
	char *found = NULL;
	size_t room = 0;

	if (!mounts)
		return NULL;
	while (!found && getline(&line, &room, mounts) > 0)
		found = path_through(line, number, path);
	fclose(mounts);
	return found;
}
