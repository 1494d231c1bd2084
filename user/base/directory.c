// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/directory.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

struct error *directory_make(const char *path, mode_t mode)
{
	size_t size = 0;
	struct stat status;

	do {
		autofree char *part = NULL;
		bool last;

		size += strspn(path + size, "/");
		size += strcspn(path + size, "/");
		part = xstrndup(path, size);
		last = !path[size + strspn(path + size, "/")];
		if (stat(part, &status) && mkdir(part, last ? mode : 0755) && errno != EEXIST)
			return error_system(errno, "cannot make the directory %s", part);
	} while (path[size]);
	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return error_new("%s is not a directory", path);
	return NULL;
}
