// SPDX-License-Identifier: MIT
#include "source/plan.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/duration.h"

#define EXERCISE_CALLS 200
#define MANY_PROBES 500
#define KERNEL_ENOTSUPP 524

struct probed_file *plan_add_file(struct probe_plan *plan, int fd, const char *path,
				  enum file_kind kind)
{
	struct probed_file *file = vec_push_new(&plan->files, sizeof(*file));
	struct stat status;

	if (!file)
		return NULL;
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	file->path = strdup(path);
	file->kind = kind;
	if (file->fd < 0 || !file->path || fstat(fd, &status))
		return NULL;
	file->index = (u32)plan->files.count - 1;
	file->inode = status.st_ino;
	snprintf(file->link, sizeof(file->link), "/proc/self/fd/%d", file->fd);
	/* The kernel checks that an instruction can be probed only while the file is mapped. */
	file->mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	file->size = file->mapping == MAP_FAILED ? 0 : (size_t)status.st_size;
	return file;
}

int plan_add_probe(struct probe_plan *plan, struct probe probe)
{
	struct probe *added = vec_push_new(&plan->probes, sizeof(*added));

	if (!added)
		return -ENOMEM;
	*added = probe;
	added->name = probe.name ? plan_keep_text(plan, probe.name) : NULL;
	added->group = probe.group ? plan_keep_text(plan, probe.group) : NULL;
	return !added->name == !probe.name && !added->group == !probe.group ? 0 : -ENOMEM;
}

char *plan_keep_text(struct probe_plan *plan, const char *text)
{
	char *copy = vec_push_new(&plan->texts, strlen(text) + 1);

	if (copy)
		stpcpy(copy, text);
	return copy;
}

void plan_announce(const struct probe_plan *plan)
{
	const struct probed_file *file;

	vec_for_each(file, &plan->files) {
		if (plan->probe_all && file->kind == FILE_LIBRARY)
			notice("with --probe-all, every process that uses %s pays for these probes",
			       file->path);
	}
	if (plan->probes.count >= MANY_PROBES)
		notice("attaching %zu probes", plan->probes.count);
}

int probe_failure(const char *what, int code, struct error *error)
{
	return error_set(
		error, code,
		code == -EPERM || code == -EACCES ?
			"run it as root" :
		code == -EMFILE || code == -ENOMEM ?
			"raise the limits on open files and memory" :
			"leave that out; the kernel does not let every function or instruction be probed",
		"cannot probe %s: %s", what, strerror(code == -KERNEL_ENOTSUPP ? ENOTSUP : -code));
}

static int by_value(const void *first, const void *second)
{
	u64 a = *(const u64 *)first, b = *(const u64 *)second;

	return (a > b) - (a < b);
}

/* The median leaves out the calls that were interrupted. */
static u64 median_call_ns(void (*code)(void))
{
	u64 times[EXERCISE_CALLS];

	for (size_t call = 0; call < EXERCISE_CALLS; call++) {
		u64 began = clock_ns(CLOCK_MONOTONIC);

		code();
		times[call] = clock_ns(CLOCK_MONOTONIC) - began;
	}
	qsort(times, EXERCISE_CALLS, sizeof(*times), by_value);
	return times[EXERCISE_CALLS / 2];
}

void plan_exercise(const struct probe_plan *plan, u64 trap_ns[TRAP_NONE])
{
	const struct function *function;

	/*
	 * A function with a return probe is listed after the one that gives its entry trap's cost.
	 */
	vec_for_each(function, &plan->functions) {
		enum trap_kind entry = function->traps[0], exit = function->traps[1];
		u64 ns = function->own ? median_call_ns(function->code) : 0;

		if (function->own)
			trap_ns[exit] = entry == exit ? ns / 2 : sat_sub(ns, trap_ns[entry]);
	}
}

static void file_free(void *item)
{
	struct probed_file *file = item;

	if (file->size)
		munmap(file->mapping, file->size);
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file);
}

static void function_free(void *item)
{
	struct function *function = item;

	free(function->name);
	free(function->symbol);
	free(function->object);
	free(function);
}

void plan_release(struct probe_plan *plan)
{
	vec_clear(&plan->files, file_free);
	vec_clear(&plan->probes, free);
	vec_clear(&plan->functions, function_free);
	vec_clear(&plan->steps, NULL);
	vec_clear(&plan->counts, NULL);
	vec_clear(&plan->texts, free);
	vec_clear(&plan->call_filter.kernel_roots, free);
	vec_clear(&plan->call_filter.kernel_hides, free);
}
