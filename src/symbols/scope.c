// SPDX-License-Identifier: MIT
#include "symbols/scope.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

#define DELETED " (deleted)"

int scope_adopt(struct scope *scope, int fd, const char *path, struct object **object,
		struct error *error)
{
	struct stat status = { 0 };
	struct object *known;
	int result;

	fstat(fd, &status);
	vec_for_each(known, &scope->objects) {
		if (file_is_same(&known->status, &status)) {
			*object = known;
			close(fd);
			return 0;
		}
	}
	result = object_open(fd, path, object, error);
	if (result || !vec_push(&scope->objects, *object))
		return result;
	object_free(*object);
	return error_no_memory(error);
}

/*
 * map_files has the very file, also if it was replaced. It takes more privilege than the path does.
 */
static int open_mapping(const struct scope *scope, int pid, u64 start, u64 end, const char *path)
{
	struct stat status;
	char link[64];

	snprintf(link, sizeof(link), "%d/map_files/%llx-%llx", pid, start, end);
	if (fstatat(scope->proc, link, &status, 0))
		return open_as_seen_by(scope->proc, pid, path);
	return S_ISREG(status.st_mode) ?
		       openat(scope->proc, link, O_RDONLY | O_CLOEXEC | O_NONBLOCK) :
		       -1;
}

/* /proc gives paths from procstat's root, and a process in a chroot knows them from its own. */
static char *within_root(const struct scope *scope, int pid, char *path)
{
	char link[32], root[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "%d/root", pid);
	length = readlinkat(scope->proc, link, root, sizeof(root));
	return length > 1 && !strncmp(path, root, (size_t)length) && path[length] == '/' ?
		       path + length :
		       path;
}

/* @line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static int add_mapping(struct scope *scope, int pid, char *line, const struct stat *program)
{
	char *path = strchr(line, '/'), *rest;
	u64 start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
	struct stat status = { 0 };
	struct object *object;
	struct error error;
	size_t length;
	int fd, result;

	if (!path || rest[3] != 'x')
		return 0;
	path = within_root(scope, pid, path);
	length = strcspn(path, "\n");
	path[length] = '\0';
	fd = open_mapping(scope, pid, start, end, path);
	if (fd < 0)
		return 0;
	if (length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
		path[length - strlen(DELETED)] = '\0';
	fstat(fd, &status);
	result = scope_adopt(scope, fd, path, &object, &error);
	if (result && file_is_same(&status, program))
		scope->refusal = error;
	if (result)
		return result == -ENOMEM ? result : 0;
	object->program |= file_is_same(&object->status, program);
	if (!object->pid) {
		object->pid = pid;
		object->mapped_at = start;
		object->mapped_offset = strtoull(rest + strlen(" r-xp "), NULL, 16);
	}
	return 0;
}

int scope_add_process(struct scope *scope, int pid)
{
	FILE *maps = file_open(scope->proc, "%d/maps", pid);
	struct stat program = { 0 };
	char link[32], *line = NULL;
	int result = 0;
	size_t room;

	if (!maps && errno == EACCES)
		error_set(&scope->refusal, -EACCES, "run it as root",
			  "no permission to see what process %d has mapped", pid);
	if (!maps)
		return 0;
	snprintf(link, sizeof(link), "%d/exe", pid);
	if (!fstatat(scope->proc, link, &program, 0) && !scope->pid)
		scope->pid = pid;
	while (!result && getline(&line, &room, maps) > 0)
		result = add_mapping(scope, pid, line, &program);
	free(line);
	fclose(maps);
	return result;
}

bool library_is_called(const char *file, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(file, name, length) != 0 && !strncmp(file, "lib", 3))
		file += 3;
	if (strncmp(file, name, length) != 0)
		return false;
	file += length;
	return !*file || !strncmp(file, ".so", 3) ||
	       ((*file == '-' || *file == '.') && isdigit((unsigned char)file[1]));
}

static bool is_called(const struct object *object, const char *name)
{
	const char *soname;

	if (!name)
		return object->program;
	if (strchr(name, '/'))
		return !strcmp(object->path, name);
	soname = object_dynamic_text(object, DT_SONAME, 0);
	return library_is_called(text_basename(object->path), name) ||
	       (soname && library_is_called(soname, name));
}

/* The target's view of a path comes before procstat's, which differs if it is in a container. */
static int add_path(struct scope *scope, const char *path, struct object **object,
		    struct error *error)
{
	int fd = *path == '/' && scope->pid ? open_as_seen_by(scope->proc, scope->pid, path) : -1;
	char real[PATH_MAX];

	if (fd < 0 && realpath(path, real))
		path = real;
	if (fd < 0)
		fd = open_as_seen_by(scope->proc, 0, path);
	if (fd < 0)
		return error_set(
			error, -EINVAL,
			"give the path of an executable or a library, or a library's short name",
			"cannot read %s: %s", path,
			errno == ENOEXEC ? "it is not a file" : strerror(errno));
	return scope_adopt(scope, fd, path, object, error);
}

int scope_select(struct scope *scope, const char *name, struct vec *objects, struct error *error)
{
	size_t before = objects->count;
	struct object *object;
	int result;

	vec_for_each(object, &scope->objects) {
		if (is_called(object, name) && vec_push(objects, object))
			return error_no_memory(error);
	}
	if (objects->count > before)
		return 0;
	if (!name && *scope->refusal.cause) {
		*error = scope->refusal;
		return -ENOEXEC;
	}
	if (!name)
		return error_set(error, -EINVAL,
				 "start it first, or give the file's path with the probe",
				 "the target is not running, so its executable is not known");
	object = strchr(name, '/') ? NULL : scope_add_library(scope, name);
	result = object ? 0 : add_path(scope, name, &object, error);
	if (result == -EINVAL && !strchr(name, '/'))
		return error_set(error, result, "give its path, or a short name such as libc",
				 "the target has no library called %s", name);
	return result ? result : vec_push(objects, object) ? error_no_memory(error) : 0;
}

void scope_release(struct scope *scope)
{
	vec_clear(&scope->objects, object_free);
}
