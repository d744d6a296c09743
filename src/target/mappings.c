// SPDX-License-Identifier: MIT
#include "target/mappings.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "target/proc.h"
#include "util/file.h"
#include "util/thread.h"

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

struct maps_read {
	int proc;
	int tid;
	struct vec mappings;
};

static void read_maps(void *job)
{
	struct maps_read *self = job;

	mappings_read(self->proc, self->tid, &self->mappings);
}

static void discard_maps(void *job)
{
	vec_clear(&((struct maps_read *)job)->mappings, free);
	free(job);
}

struct vec mappings_unless_locked(int proc, int tid)
{
	struct maps_read *job = malloc(sizeof(*job));
	struct vec mappings = { 0 };

	if (!job)
		return mappings;
	*job = (struct maps_read){ proc, tid };
	if (thread_run_within(read_maps, job, discard_maps, MMAP_LOCK_PATIENCE_MS)) {
		mappings = job->mappings;
		free(job);
	}
	return mappings;
}
