// SPDX-License-Identifier: MIT
#include "elf/mapped.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

#define DELETED " (deleted)"

bool mapped_is_deleted(const struct mapping *mapping)
{
	return text_ends(mapping->path, DELETED);
}

void mapped_path(int proc, int tid, const struct mapping *mapping, char path[PATH_MAX])
{
	const char *text = mapping->path;
	char link[32], root[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "%d/root", tid);
	length = readlinkat(proc, link, root, sizeof(root));
	if (length > 1 && !strncmp(text, root, (size_t)length) && text[length] == '/')
		text += length;
	snprintf(path, PATH_MAX, "%.*s",
		 (int)(strlen(text) - (text_ends(text, DELETED) ? strlen(DELETED) : 0)), text);
}

int mapped_open(int proc, int tid, const struct mapping *mapping)
{
	struct stat status;
	char link[64];

	snprintf(link, sizeof(link), "%d/map_files/%llx-%llx", tid, mapping->start, mapping->end);
	if (fstatat(proc, link, &status, 0) || !S_ISREG(status.st_mode))
		return -1;
	return openat(proc, link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
