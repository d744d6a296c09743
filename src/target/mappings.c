// SPDX-License-Identifier: MIT
#include "target/mappings.h"

#include <string.h>
#include <sys/sysmacros.h>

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

/* @line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static int add_mapping(const char *line, struct vec *mappings)
{
	struct mapping *mapping = vec_push_new(mappings, sizeof(*mapping) + strlen(line) + 1);
	unsigned int major = 0, minor = 0;
	char permissions[5] = "";

	if (!mapping)
		return -ENOMEM;
	sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %[^\n]", &mapping->start, &mapping->end,
	       permissions, &mapping->offset, &major, &minor, &mapping->inode, mapping->path);
	mapping->device = makedev(major, minor);
	mapping->readable = permissions[0] == 'r';
	mapping->executable = permissions[2] == 'x';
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
