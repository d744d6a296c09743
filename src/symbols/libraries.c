// SPDX-License-Identifier: MIT
/*
 * What a program will have mapped, worked out as the kernel and the loader would, without running
 * it.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "symbols/scope.h"
#include "util/file.h"
#include "util/text.h"

#define CACHE_SIZE (4U << 20)
#define USUAL_DIRECTORIES "/lib64:/usr/lib64:/lib:/usr/lib"
#define MAX_INTERPRETERS 4
#define MAX_OBJECTS 1024

static struct object *try_file(struct scope *scope, const char *path, struct error *error)
{
	char real[PATH_MAX];
	int fd = realpath(path, real) ? open_as_seen_by(scope->proc, 0, real) : -1;
	struct object *object;

	return fd < 0 || scope_adopt(scope, fd, real, &object, error) ? NULL : object;
}

/* @directories has colons between them, and may be NULL. */
static struct object *search(struct scope *scope, const char *directories,
			     const struct object *user, const char *file)
{
	struct object *found = NULL;
	struct error unused;

	for (const char *at = directories; !found && at && *at; at += strspn(at, ":")) {
		int length = (int)strcspn(at, ":");
		int origin = !strncmp(at, "$ORIGIN", 7) ? 7 : !strncmp(at, "${ORIGIN}", 9) ? 9 : 0;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%.*s/%s",
			 origin ? (int)(text_basename(user->path) - user->path) : 0, user->path,
			 length - origin, at + origin, file);
		found = length ? try_file(scope, path, &unused) : NULL;
		at += length;
	}
	return found;
}

/* Whatever its format, the loader's cache holds each library's path as a terminated string. */
static struct object *search_cache(struct scope *scope, const char *name, bool exact)
{
	char *cache = malloc(CACHE_SIZE);
	ssize_t size = cache ? file_read(AT_FDCWD, cache, CACHE_SIZE, "/etc/ld.so.cache") : 0;
	struct object *found = NULL;
	struct error unused;

	for (ssize_t at = 0; !found && at < size; at += (ssize_t)strlen(cache + at) + 1) {
		const char *file = text_basename(cache + at);

		if (cache[at] == '/' &&
		    (exact ? !strcmp(file, name) : library_is_called(file, name)))
			found = try_file(scope, cache + at, &unused);
	}
	free(cache);
	return found;
}

struct object *scope_add_library(struct scope *scope, const char *name)
{
	return search_cache(scope, name, false);
}

static void add_needed(struct scope *scope, const struct object *program, const struct object *user,
		       const char *file)
{
	const char *run_path = object_dynamic_text(user, DT_RUNPATH, 0);
	struct error unused;

	if (strchr(file, '/'))
		try_file(scope, file, &unused);
	else if ((run_path ||
		  (!search(scope, object_dynamic_text(user, DT_RPATH, 0), user, file) &&
		   !search(scope, object_dynamic_text(program, DT_RPATH, 0), program, file))) &&
		 !search(scope, getenv("LD_LIBRARY_PATH"), program, file) &&
		 !search(scope, run_path, user, file) && !search_cache(scope, file, true))
		search(scope, USUAL_DIRECTORIES, user, file);
}

/* Replaces a script's path with its interpreter's, looking through env(1). */
static bool follow_script(const struct scope *scope, char path[PATH_MAX])
{
	int fd = open_as_seen_by(scope->proc, 0, path);
	char line[256] = "", *word, *rest;
	bool script = fd >= 0 && read(fd, line, sizeof(line) - 1) > 2 && !strncmp(line, "#!", 2);

	if (fd >= 0)
		close(fd);
	line[strcspn(line, "\n")] = '\0';
	word = script ? strtok_r(line + 2, " \t", &rest) : NULL;
	if (word && !strcmp(text_basename(word), "env"))
		while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
			;
	return word && !program_find(word, getenv("PATH"), path);
}

int scope_add_program(struct scope *scope, const char *given)
{
	size_t first = scope->objects.count;
	struct object *program;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", given);
	for (int i = 0; i < MAX_INTERPRETERS && follow_script(scope, path); i++)
		;
	program = try_file(scope, path, &scope->refusal);
	if (!program)
		return 0;
	program->program = true;
	for (size_t at = first; at < scope->objects.count && at < first + MAX_OBJECTS; at++) {
		const struct object *user = scope->objects.items[at];
		const char *file;

		for (size_t nth = 0;
		     nth < MAX_OBJECTS && (file = object_dynamic_text(user, DT_NEEDED, nth)); nth++)
			add_needed(scope, program, user, file);
	}
	return 0;
}
