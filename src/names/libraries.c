// SPDX-License-Identifier: MIT
#include "names/libraries.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "names/launch.h"
#include "util/file.h"
#include "util/text.h"

#define CACHE_SIZE (4U << 20)
#define GLIBC_DIRECTORIES "/lib64:/usr/lib64:/lib:/usr/lib"
#define MUSL_DIRECTORIES "/lib:/usr/local/lib:/usr/lib"
#define HWCAPS "glibc-hwcaps/"
#define MAX_OBJECTS 1024

#ifdef __x86_64__
#include <sys/platform/x86.h>
#define MUSL_PATH_FILE "/etc/ld-musl-x86_64.path"
#else
#define MUSL_PATH_FILE "/etc/ld-musl-aarch64.path"
#endif

struct loading {
	struct scope *scope;
	struct launch launch;
	const struct object *program;
	size_t first; /* the program's index in the scope; its libraries come after it */
	bool musl;
};

bool library_is_called(const char *file, const char *name)
{
	if (!text_starts(file, name) && text_starts(file, "lib"))
		file += 3;
	if (!text_starts(file, name))
		return false;
	file += strlen(name);
	return !*file || text_starts(file, ".so") ||
	       ((*file == '-' || *file == '.') && isdigit((unsigned char)file[1]));
}

bool library_is_libc(const char *name)
{
	static const char *const parts[] = { "libc",  "libm",  "libpthread",
					     "librt", "libdl", "libutil" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (library_is_called(parts[i], name) || library_is_called(name, parts[i]))
			return true;
	return text_starts(name, "libc.musl-");
}

bool object_is_musl(const struct object *object)
{
	const char *file = text_basename(object->path);

	/* Most systems link ld-musl-ARCH.so.1 to libc.so. glibc's libc.so is a linker script. */
	return text_starts(file, "ld-musl-") || !strcmp(file, "libc.so");
}

/*
 * The subdirectories in which glibc looks for a build for this CPU, best first, ending with "" and
 * NULL. GLIBC_TUNABLES masks CPU features for procstat just as it will for the command.
 */
static const char *const *hwcaps_directories(void)
{
	static const char *const all[] = { HWCAPS "x86-64-v4/", HWCAPS "x86-64-v3/",
					   HWCAPS "x86-64-v2/", "", NULL };
	int level = 0;

#ifdef __x86_64__
	bool v2 = CPU_FEATURE_ACTIVE(CMPXCHG16B) && CPU_FEATURE_ACTIVE(LAHF64_SAHF64) &&
		  CPU_FEATURE_ACTIVE(POPCNT) && CPU_FEATURE_ACTIVE(SSE3) &&
		  CPU_FEATURE_ACTIVE(SSSE3) && CPU_FEATURE_ACTIVE(SSE4_1) &&
		  CPU_FEATURE_ACTIVE(SSE4_2);
	bool v3 = v2 && CPU_FEATURE_ACTIVE(AVX) && CPU_FEATURE_ACTIVE(AVX2) &&
		  CPU_FEATURE_ACTIVE(BMI1) && CPU_FEATURE_ACTIVE(BMI2) &&
		  CPU_FEATURE_ACTIVE(F16C) && CPU_FEATURE_ACTIVE(FMA) &&
		  CPU_FEATURE_ACTIVE(LZCNT) && CPU_FEATURE_ACTIVE(MOVBE);
	bool v4 = v3 && CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) &&
		  CPU_FEATURE_ACTIVE(AVX512CD) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
		  CPU_FEATURE_ACTIVE(AVX512VL);

	level = v2 + v3 + v4;
#endif
	return all + 3 - level;
}

/*
 * Adds the file at @path to the scope and returns it, or NULL. @pid is as for open_as_seen_by().
 * The object's path has symbolic links resolved.
 */
static struct object *try_file(struct scope *scope, int pid, const char *path, struct error *error)
{
	int fd = open_as_seen_by(scope->proc, pid, path);
	char link[32], real[PATH_MAX] = "";
	struct object *object;

	snprintf(link, sizeof(link), "self/fd/%d", fd);
	if (fd < 0)
		return NULL;
	if (readlinkat(scope->proc, link, real, sizeof(real) - 1) > 0)
		path = real;
	return scope_adopt(scope, fd, path, &object, error) ? NULL : object;
}

/*
 * Adds @file from the first of @directories that has it, and returns whether one did. The list is
 * separated by colons or line ends, and may be NULL. $ORIGIN in it is the directory of @importer.
 */
static bool search(const struct loading *loading, const char *directories,
		   const struct object *importer, const char *file)
{
	char path[PATH_MAX];

	for (struct word dir = { directories }; text_next_word(&dir, ":\n");) {
		int token = text_starts(dir.start, "$ORIGIN")	? 7 :
			    text_starts(dir.start, "${ORIGIN}") ? 9 :
								  0;
		int origin = token ? (int)(text_basename(importer->path) - importer->path) : 0;

		for (const char *const *hwcaps = hwcaps_directories(); *hwcaps; hwcaps++) {
			snprintf(path, sizeof(path), "%.*s%.*s/%s%s", origin, importer->path,
				 dir.length - token, dir.start + token, *hwcaps, file);
			if ((!loading->musl || !**hwcaps) &&
			    try_file(loading->scope, 0, path, NULL))
				return true;
		}
	}
	return false;
}

static bool is_for_level(const char *path, const char *hwcaps)
{
	return *hwcaps ? !!strstr(path, hwcaps) : !strstr(path, HWCAPS);
}

/*
 * Adds and returns the library @name from ld.so.cache, or NULL. Unless @exact, it is a short name.
 * Every format of the cache holds each path as a terminated string, so the file is just scanned for
 * those.
 */
static struct object *search_cache(struct scope *scope, int pid, const char *name, bool exact)
{
	int fd = open_as_seen_by(scope->proc, pid, "/etc/ld.so.cache");
	char *cache = fd < 0 ? NULL : calloc(CACHE_SIZE, 1);
	ssize_t size = cache ? read(fd, cache, CACHE_SIZE - 1) : 0;
	struct object *found = NULL;

	for (const char *const *hwcaps = hwcaps_directories(); *hwcaps; hwcaps++) {
		for (ssize_t at = 0; !found && at < size; at += (ssize_t)strlen(cache + at) + 1) {
			const char *path = cache + at, *file = text_basename(path);

			if (*path == '/' && is_for_level(path, *hwcaps) &&
			    (exact ? !strcmp(file, name) : library_is_called(file, name)))
				found = try_file(scope, pid, path, NULL);
		}
	}
	free(cache);
	if (fd >= 0)
		close(fd);
	return found;
}

struct object *scope_add_library(struct scope *scope, const char *name)
{
	return search_cache(scope, scope->pid, name, false);
}

static void search_as_musl(const struct loading *loading, const struct object *importer,
			   const char *file)
{
	const struct object *const importers[] = { importer, loading->program };
	char system[PATH_MAX];

	if (library_is_libc(file) ||
	    search(loading, loading->launch.library_path, loading->program, file))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(importers); i++) {
		const char *run_path = object_dynamic_text(importers[i], DT_RUNPATH, 0);

		if (search(loading,
			   run_path ? run_path : object_dynamic_text(importers[i], DT_RPATH, 0),
			   importers[i], file))
			return;
	}
	search(loading,
	       file_read(AT_FDCWD, system, sizeof(system), MUSL_PATH_FILE) < 0 ? MUSL_DIRECTORIES :
										 system,
	       importer, file);
}

static void search_as_glibc(const struct loading *loading, const struct object *importer,
			    const char *file)
{
	const char *run_path = object_dynamic_text(importer, DT_RUNPATH, 0);
	const struct object *program = loading->program;

	if (!run_path &&
	    (search(loading, object_dynamic_text(importer, DT_RPATH, 0), importer, file) ||
	     search(loading, object_dynamic_text(program, DT_RPATH, 0), program, file)))
		return;
	if (!search(loading, loading->launch.library_path, program, file) &&
	    !search(loading, run_path, importer, file) &&
	    !search_cache(loading->scope, 0, file, true))
		search(loading, GLIBC_DIRECTORIES, importer, file);
}

static void add_library(const struct loading *loading, const struct object *importer,
			const char *file)
{
	const struct vec *objects = &loading->scope->objects;

	/* The loader reuses a loaded library, such as a preloaded one, if the soname matches. */
	for (size_t at = loading->first; at < objects->count; at++) {
		const char *soname = object_dynamic_text(objects->items[at], DT_SONAME, 0);

		if (soname && !strcmp(soname, file))
			return;
	}
	if (strchr(file, '/'))
		try_file(loading->scope, 0, file, NULL);
	else if (loading->musl)
		search_as_musl(loading, importer, file);
	else
		search_as_glibc(loading, importer, file);
}

/* @list has blanks or colons between the files, and may be NULL. */
static void add_preloads(const struct loading *loading, const char *list)
{
	char file[PATH_MAX];

	for (struct word word = { list }; text_next_word(&word, " \t\n:");) {
		snprintf(file, sizeof(file), "%.*s", word.length, word.start);
		add_library(loading, loading->program, file);
	}
}

void scope_add_command(struct scope *scope, const char *path, char *const *arguments)
{
	struct loading loading = { .scope = scope, .first = scope->objects.count };
	const char *tunables = getenv("GLIBC_TUNABLES");
	char interpreter[PATH_MAX], preloads[PATH_MAX];
	struct object *program, *loader;

	scope->shadow_stack |= tunables && strstr(tunables, "SHSTK");
	launch_resolve(&loading.launch, scope->proc, path, arguments);
	program = try_file(scope, 0, loading.launch.program, &scope->refusal);
	if (!program)
		return;
	program->program = true;
	loading.program = program;
	/* A static program has no loader, and so no libraries. */
	if (!object_interpreter(program, interpreter))
		return;
	loader = try_file(scope, 0, interpreter, NULL);
	if (loader) {
		loader->loader = true;
		loading.musl = object_is_musl(loader);
	}
	add_preloads(&loading, loading.launch.preload);
	if (!loading.musl &&
	    file_read(AT_FDCWD, preloads, sizeof(preloads), "/etc/ld.so.preload") > 0)
		add_preloads(&loading, preloads);
	for (size_t at = loading.first;
	     at < scope->objects.count && at < loading.first + MAX_OBJECTS; at++) {
		const struct object *importer = scope->objects.items[at];
		const char *file;

		for (size_t nth = 0;
		     nth < MAX_OBJECTS && (file = object_dynamic_text(importer, DT_NEEDED, nth));
		     nth++)
			add_library(&loading, importer, file);
	}
}
