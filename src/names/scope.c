// SPDX-License-Identifier: MIT
#include "names/scope.h"

#include <unistd.h>

#include "util/file.h"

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
	*object = NULL;
	return error_no_memory(error);
}

void scope_release(struct scope *scope)
{
	vec_clear(&scope->objects, object_free);
}
