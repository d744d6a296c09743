// SPDX-License-Identifier: MIT
#include "target/mappings.h"

#include <string.h>

#include "target/proc.h"
#include "util/file.h"

int mappings_live_thread(int proc, int pid)
{
	DIR *threads = dir_open(proc, "%d/task", pid);
	struct proc_entry entry;
	int tid = 0;

	/* The main thread is listed first. */
	while (threads && (tid = dir_next_number(threads)))
		if (!proc_read(proc, pid, tid, &entry) && !entry.exiting)
			break;
	if (threads)
		closedir(threads);
	return tid ? tid : pid;
}

static char *skip_word(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* @line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static int add_mapping(char *line, struct vec *mappings)
{
	char *permissions = skip_word(line), *offset = skip_word(permissions);
	char *inode = skip_word(skip_word(offset)), *path = skip_word(inode), *dash;
	size_t length = strcspn(path, "\n");
	struct mapping *mapping = vec_push_new(mappings, sizeof(*mapping) + length + 1);

	if (!mapping)
		return -ENOMEM;
	mapping->start = strtoull(line, &dash, 16);
	mapping->end = strtoull(dash + 1, NULL, 16);
	mapping->offset = strtoull(offset, NULL, 16);
	mapping->inode = strtoull(inode, NULL, 10);
	mapping->readable = permissions[0] == 'r';
	mapping->executable = permissions[2] == 'x';
	memcpy(mapping->path, path, length);
	return 0;
}

int mappings_read(int proc, int tid, struct vec *mappings)
{
	FILE *maps = file_open(proc, "%d/maps", tid);
	char *line = NULL;
	int result = 0;
	size_t room;

	if (!maps)
		return -errno;
	while (!result && getline(&line, &room, maps) > 0)
		result = add_mapping(line, mappings);
	free(line);
	fclose(maps);
	return result;
}
