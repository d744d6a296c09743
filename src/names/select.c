// SPDX-License-Identifier: MIT
#include "names/select.h"

#include <string.h>

#include "names/libraries.h"
#include "util/text.h"

/* Whether @object is a program with the C library statically linked in. */
static bool has_libc_inside(const struct scope *scope, struct object *object)
{
	char interpreter[PATH_MAX];
	const struct symbol *symbol;

	if (!object->program || object_interpreter(object, interpreter) ||
	    object_read_symbols(object, scope->proc))
		return false;
	vec_for_each(symbol, &object->symbols) {
		if (!strcmp(symbol->name, "__libc_start_main"))
			return true;
	}
	return false;
}

static bool is_called(const struct scope *scope, struct object *object, const char *name)
{
	const char *soname;

	if (!name)
		return object->program;
	if (strchr(name, '/'))
		return !strcmp(object->path, name);
	if (library_is_libc(name) && (object_is_musl(object) || has_libc_inside(scope, object)))
		return true;
	soname = object_dynamic_text(object, DT_SONAME, 0);
	return library_is_called(text_basename(object->path), name) ||
	       (soname && library_is_called(soname, name));
}

/*
 * Adds the file at @path. The target's view of the path is tried before procstat's, as the two
 * differ if the target is in a container.
 */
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
		if (is_called(scope, object, name) && vec_push(objects, object))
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
