// SPDX-License-Identifier: MIT
#include "symbols/running.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "target/mappings.h"
#include "util/file.h"

#define DELETED " (deleted)"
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
 * Opens a mapping's file. /proc/PID/map_files gives the very file that is mapped, even if it has
 * since been replaced, but needs more privilege. @path is the fallback.
 */
static int open_mapping(const struct reading *reading, const struct mapping *mapping,
			const char *path)
{
	int proc = reading->scope->proc;
	struct stat status;
	char link[64];

	snprintf(link, sizeof(link), "%d/map_files/%llx-%llx", reading->tid, mapping->start,
		 mapping->end);
	if (fstatat(proc, link, &status, 0))
		return open_as_seen_by(proc, reading->tid, path);
	return S_ISREG(status.st_mode) ? openat(proc, link, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/* Returns @path as the process sees it. /proc shows it from procstat's root, even for a chroot. */
static char *within_root(const struct reading *reading, char *path)
{
	char link[32], root[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "%d/root", reading->tid);
	length = readlinkat(reading->scope->proc, link, root, sizeof(root));
	return length > 1 && !strncmp(path, root, (size_t)length) && path[length] == '/' ?
		       path + length :
		       path;
}

/*
 * Adds the mapping's file to the scope. Sets @object to it, or to NULL if it is not an ELF file
 * that can be probed. Returns 0 or -ENOMEM.
 */
static int add_file(struct reading *reading, const struct mapping *mapping, struct object **object)
{
	char whole[PATH_MAX], *path;
	struct stat status;
	struct error error;
	bool is_executable;
	size_t length;
	int fd, result;

	*object = NULL;
	snprintf(whole, sizeof(whole), "%s", mapping->path);
	path = within_root(reading, whole);
	fd = *path == '/' ? open_mapping(reading, mapping, path) : -1;
	if (fd < 0)
		return 0;
	length = strlen(path);
	if (length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
		path[length - strlen(DELETED)] = '\0';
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

		if (!mapping->executable &&
		    mapping->readable) /* a gap between segments is neither */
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
	scope->main_thread_gone |= reading.tid != pid;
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
