// SPDX-License-Identifier: MIT
#include "symbols/scope.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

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

bool library_is_libc(const char *name)
{
	static const char *const parts[] = { "libc",  "libm",  "libpthread",
					     "librt", "libdl", "libutil" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (library_is_called(parts[i], name) || library_is_called(name, parts[i]))
			return true;
	return strstr(name, "libc.musl-") == name;
}

bool object_is_musl(const struct object *object)
{
	const char *file = text_basename(object->path);

	/* Most systems have ld-musl-ARCH.so.1 as a link to libc.so. glibc's libc.so is a script. */
	return strstr(file, "ld-musl-") == file || !strcmp(file, "libc.so");
}

void scope_release(struct scope *scope)
{
	vec_clear(&scope->objects, object_free);
}
