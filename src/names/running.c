// SPDX-License-Identifier: MIT
#include "names/running.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "elf/mapped.h"
#include "util/file.h"

#define STATUS_SIZE 16384

struct reading {
	struct scope *scope;
	int pid;
	int tid; /* the thread under which /proc shows its memory */
	struct stat executable;
	struct vec mappings;
	struct object *own; /* the object for its executable */
};

/*
 * Adds the mapping's file to the scope. Sets @object to it, or to NULL if it is not an ELF file
 * that can be probed. Returns 0 or -ENOMEM.
 */
static int add_file(struct reading *reading, const struct mapping *mapping, struct object **object)
{
	struct stat status;
	struct error error;
	char path[PATH_MAX];
	bool is_executable;
	int proc = reading->scope->proc, fd, result;

	*object = NULL;
	mapped_path(proc, reading->tid, mapping, path);
	fd = *path == '/' ? mapped_open(proc, reading->tid, mapping) : -1;
	if (fd < 0 && *path == '/' && !mapped_is_deleted(mapping))
		fd = open_as_seen_by(proc, reading->tid, path);
	if (fd < 0)
		return 0;
	is_executable = !fstat(fd, &status) && file_is_same(&status, &reading->executable);
	result = scope_adopt(reading->scope, fd, path, object, &error);
	if (is_executable && result)
		reading->scope->refusal = error;
	else if (is_executable)
		reading->own = *object;
	return result == -ENOMEM ? result : 0;
}

/*
 * A file's data follows its code. Returns the first data mapping after index @at if a file backs
 * it, or else NULL.
 */
static const struct mapping *data_after(const struct vec *mappings, size_t at)
{
	while (++at < mappings->count) {
		const struct mapping *mapping = mappings->items[at];

		/* A gap between segments is neither executable nor readable. */
		if (!mapping->executable && mapping->readable)
			return mapping->inode ? mapping : NULL;
	}
	return NULL;
}

/*
 * Detects code that a process has moved out of its file, as to huge pages. The mapping at @at is
 * executable but belongs to no ELF file, which is also true of a JIT's code. It is moved code if it
 * lies where the file's code belongs, judging by the data mapping after it.
 */
static int note_moved_code(struct reading *reading, size_t at)
{
	const struct mapping *code = reading->mappings.items[at];
	const struct mapping *data = data_after(&reading->mappings, at);
	struct object *object = NULL;
	u64 address;

	if (*code->path == '[' && strstr(code->path, "[anon") != code->path) /* the vDSO */
		return 0;
	if (data && add_file(reading, data, &object))
		return -ENOMEM;
	if (!object || !object_address(object, data->offset, false, &address))
		return 0;
	if (object_has_code_in(object, address - (data->start - code->start),
			       code->end - code->start))
		object->moved_in = reading->pid;
	return 0;
}

static int add_code(struct reading *reading, size_t at, struct vec *programs)
{
	const struct mapping *mapping = reading->mappings.items[at];
	struct object *object;

	if (add_file(reading, mapping, &object))
		return -ENOMEM;
	if (!object)
		return note_moved_code(reading, at);
	if (!object->pid) {
		object->pid = reading->tid;
		object->mapped_at = mapping->start;
		object->mapped_offset = mapping->offset;
	}
	return object->library ? 0 : vec_push(programs, object);
}

static void note_status(const struct reading *reading)
{
	struct scope *scope = reading->scope;
	char status[STATUS_SIZE];

	if (file_read(scope->proc, status, sizeof(status), "%d/status", reading->tid) <= 0)
		return;
	if (!strstr(status, "\nTracerPid:\t0\n"))
		scope->debugged = reading->pid;
	if (strstr(status, "\nx86_Thread_features:\tshstk"))
		scope->shadow_stack = true;
}

int scope_add_process(struct scope *scope, int pid)
{
	struct reading reading = { .scope = scope,
				   .pid = pid,
				   .tid = mappings_live_thread(scope->proc, pid) };
	int result = mappings_read(scope->proc, reading.tid, &reading.mappings);
	struct vec programs = { 0 };
	char link[32];

	if (result == -EACCES)
		error_set(&scope->refusal, -EACCES, "run it as root",
			  "no permission to see what process %d has mapped", pid);
	note_status(&reading);
	snprintf(link, sizeof(link), "%d/exe", reading.tid);
	if (!result && !fstatat(scope->proc, link, &reading.executable, 0) && !scope->pid)
		scope->pid = reading.tid;
	for (size_t at = 0; !result && at < reading.mappings.count; at++)
		if (((const struct mapping *)reading.mappings.items[at])->executable)
			result = add_code(&reading, at, &programs);
	/* After "ld.so PROGRAM", the executable is the loader. */
	if (reading.own && reading.own->library && programs.count)
		reading.own = programs.items[0];
	if (reading.own)
		reading.own->program = true;
	vec_clear(&programs, NULL);
	vec_clear(&reading.mappings, free);
	return result == -ENOMEM ? result : 0;
}
