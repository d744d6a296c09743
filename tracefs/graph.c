// SPDX-License-Identifier: MIT
#include "tracefs/graph.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/file.h"
#include "util/machine.h"

#define TRACER "function_graph"
#define FUNCTION "hrtimer_interrupt"
#define NO_FILTER "#### all functions enabled ####"
#define NO_EXCLUSION "#### no functions disabled ####"
#define LEAST_TOP_KB 256
#define TREE_ROLE "tree_"
#define SYSCALL_ENTRIES SYSCALL_FUNCTION_PREFIX "*"
#define SYSCALL_INFIX "_sys_"
#define OTHER_TRACER "stop the other tracer, or use another hrtimer source"

struct untouched {
	const char *file;
	const char *value;
};

/* Any other value of these settings silently hides the function from every instance. */
static const struct untouched shared_settings[] = {
	{ "set_graph_function", NO_FILTER }, { "set_graph_notrace", NO_EXCLUSION },
	{ "tracing_thresh", "0" },	     { "max_graph_depth", "0" },
	{ "options/funcgraph-irqs", "1" },   { 0 },
};

static const struct untouched top_settings[] = {
	{ "current_tracer", "nop" },	     { "set_event", "" },
	{ "set_ftrace_filter", NO_FILTER },  { "set_ftrace_notrace", NO_EXCLUSION },
	{ "set_ftrace_pid", "no pid" },	     { "set_ftrace_notrace_pid", "no pid" },
	{ "function_profile_enabled", "0" }, { "options/overwrite", "1" },
	{ "options/function-fork", "0" },    { 0 },
};

static int in_use(const char *what, struct error *error)
{
	return error_set(error, -EBUSY, OTHER_TRACER, "another tracer is using ftrace (%s)", what);
}

static int check_untouched(const struct session *session, const struct untouched *settings,
			   struct error *error)
{
	for (; settings->file; settings++)
		if (!faccessat(session->root, settings->file, F_OK, 0) &&
		    !setting_is(NULL, settings->file, settings->value))
			return in_use(settings->file, error);
	return 0;
}

/* Until its first use the buffer is tiny, and shows the size that it will take. */
static long top_buffer_kb(void)
{
	char text[SETTING_SIZE];
	const char *promised = strchr(setting_read(NULL, "buffer_size_kb", text), ':');

	return strtol(promised ? promised + 1 : text, NULL, 10);
}

/* Changing the tracer erases the buffer, so someone's leftover trace also counts as in use. */
static int check_top_buffer(const struct session *session, const char *all_cpus,
			    struct error *error)
{
	char text[SETTING_SIZE];
	if (top_buffer_kb() < LEAST_TOP_KB)
		return in_use("buffer_size_kb", error);
	if (!setting_is(NULL, "tracing_cpumask", all_cpus))
		return in_use("tracing_cpumask", error);
	for (int cpu = 0;
	     file_read(session->root, text, sizeof(text), "per_cpu/cpu%d/stats", cpu) > 0; cpu++)
		if (strncmp(text, "entries: 0\n", strlen("entries: 0\n")) != 0)
			return in_use("its buffer holds a trace", error);
	return 0;
}

/* One run at a time uses or restores the top level. The lock is released if that run dies. */
static int lock_top(const struct session *session)
{
	int lock = openat(session->root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB)) {
		close(lock);
		return -1;
	}
	return lock;
}

/* The filter comes first: without one the tracer would hook every function in the kernel. */
static int trace_function(struct tracefs_instance *instance)
{
	int result = setting_write(instance, "set_ftrace_filter", FUNCTION);

	return result ? result : setting_write(instance, "current_tracer", TRACER);
}

/* "top_[tree_KB_]ON_CLOCK" */
static void marker_role(char *role, size_t size, bool tree)
{
	char on[SETTING_SIZE], clocks[SETTING_SIZE], kept[48] = "";
	const char *clock = strchr(setting_read(NULL, "trace_clock", clocks), '[');

	clock = clock ? clock + 1 : "local";
	if (tree)
		snprintf(kept, sizeof(kept), TREE_ROLE "%ld_", top_buffer_kb());
	snprintf(role, size, TOP_ROLE "%s%c_%.*s", kept,
		 *setting_read(NULL, "tracing_on", on) == '0' ? '0' : '1', (int)strcspn(clock, "]"),
		 clock);
}

/* set_graph_function is written first: it tells a clean-up that the other settings are ours. */
static int trace_syscalls(const struct graph_tree *tree)
{
	/*
	 * A system call with no argument may be listed only under its inner name, __do_sys_*. On
	 * newer kernels, uprobes make system calls of their own, which are left out.
	 */
	static const char *const changes[] = { "__do_sys_*", "!__*_sys_uretprobe",
					       "!__*_sys_uprobe" };
	int result = setting_write(NULL, "set_graph_function", SYSCALL_ENTRIES);

	for (size_t i = 0; !result && i < ARRAY_SIZE(changes); i++)
		tracefs_instance_file_append(NULL, "set_graph_function", changes[i]);
	result = result ? result : setting_write_number(NULL, "buffer_size_kb", tree->kb);
	result = result ? result : setting_write_number(NULL, "max_graph_depth", tree->depth);
	result = result ? result : setting_write_number(NULL, "options/funcgraph-irqs", 0);
	result = result ? result : setting_write_number(NULL, "options/function-fork", 1);
	result = result ? result : setting_write_number(NULL, "set_ftrace_pid", tree->first_pid);
	return result ? result : setting_write(NULL, "current_tracer", TRACER);
}

/* @tree is NULL for hrtimer_interrupt. */
static int start_at_top(struct session *session, struct tracefs_instance *own,
			const struct graph_tree *tree, struct error *error)
{
	char role[SETTING_SIZE], name[NAME_MAX], all_cpus[SETTING_SIZE];
	struct tracefs_instance *marker;
	int result = check_untouched(session, top_settings, error);

	if (!result)
		result = check_top_buffer(session, setting_read(own, "tracing_cpumask", all_cpus),
					  error);
	if (result)
		return result;
	marker_role(role, sizeof(role), tree);
	result = session_instance(session, role, 0, &marker, error);
	if (result)
		return result;
	result = tree ? trace_syscalls(tree) : trace_function(NULL);
	if (!result)
		result = setting_write(NULL, "trace_clock", "mono");
	if (!result)
		result = setting_write(NULL, "tracing_on", "1");
	if (!result)
		return 0;
	snprintf(name, sizeof(name), "%s_%s", session->name, role);
	graph_restore_top(session, name);
	return result == -EBUSY ? in_use("trace_pipe is open", error) :
				  setting_failure(TRACER, result, error);
}

static int take_top(struct session *session, struct tracefs_instance *own,
		    const struct graph_tree *tree, struct error *error)
{
	int result;

	session->top_lock = lock_top(session);
	if (session->top_lock < 0)
		return in_use("another procstat", error);
	result = start_at_top(session, own, tree, error);
	if (result) {
		close(session->top_lock);
		session->top_lock = -1;
	}
	return result;
}

static bool offers_tracer(struct tracefs_instance *instance)
{
	char tracers[SETTING_SIZE];

	return strstr(setting_read(instance, "available_tracers", tracers), TRACER);
}

static int check_available(const struct session *session, struct error *error)
{
	int result;

	if (!offers_tracer(NULL))
		return error_set(error, -ENODEV, "use another hrtimer source",
				 "the kernel has no " TRACER);
	result = machine_function_hooks(error);
	return result ? result : check_untouched(session, shared_settings, error);
}

int graph_start(struct session *session, struct tracefs_instance *instance, struct error *error)
{
	int result = check_available(session, error);

	if (result || !offers_tracer(instance))
		return result ? result : take_top(session, instance, NULL, error);
	result = trace_function(instance);
	return result ? setting_failure(TRACER, result, error) : 0;
}

/* Fails if an instance runs function_graph: the shared settings would silently alter its trace. */
static int check_no_instance_graphs(const struct session *session, struct error *error)
{
	DIR *instances = dir_open(session->root, "instances");
	const struct dirent *entry;
	char tracer[SETTING_SIZE];
	int result = 0;

	while (!result && instances && (entry = readdir(instances)))
		if (*entry->d_name != '.' &&
		    file_read(dirfd(instances), tracer, sizeof(tracer), "%s/current_tracer",
			      entry->d_name) > 0 &&
		    strstr(tracer, TRACER))
			result = in_use(entry->d_name, error);
	if (instances)
		closedir(instances);
	return result;
}

int graph_start_tree(struct session *session, struct tracefs_instance *own, struct graph_tree tree,
		     struct error *error)
{
	int result = check_available(session, error);

	if (!result)
		result = check_no_instance_graphs(session, error);
	return result ? result : take_top(session, own, &tree, error);
}

static int put_back_tree(u64 kb)
{
	int result = setting_write(NULL, "set_ftrace_pid", "\n");

	result = result ? result : setting_write_number(NULL, "options/function-fork", 0);
	result = result ? result : setting_write_number(NULL, "options/funcgraph-irqs", 1);
	result = result ? result : setting_write_number(NULL, "max_graph_depth", 0);
	return result ? result : setting_write_number(NULL, "buffer_size_kb", kb);
}

/* Restores the top level, unless someone has since set up a tracer of their own there. */
static int put_back(const char *saved)
{
	bool tree = !strncmp(saved, TREE_ROLE, strlen(TREE_ROLE));
	const char *filter_file = tree ? "set_graph_function" : "set_ftrace_filter";
	char filter[SETTING_SIZE], tracer[SETTING_SIZE], *rest;
	u64 kb = tree ? strtoull(saved + strlen(TREE_ROLE), &rest, 10) : 0;
	int result;

	saved = tree ? rest + (*rest != '\0') : saved;
	/* Neither file is ever empty, so an empty text means that the read failed. */
	if (strlen(saved) <= 2 || !*setting_read(NULL, filter_file, filter) ||
	    !*setting_read(NULL, "current_tracer", tracer))
		return -EIO;
	if ((tree ? !strstr(filter, SYSCALL_INFIX) : strcmp(filter, FUNCTION) != 0) ||
	    (strcmp(tracer, TRACER) != 0 && strcmp(tracer, "nop") != 0))
		return 0;
	result = setting_write(NULL, "current_tracer", "nop");
	if (!result && tree)
		result = put_back_tree(kb);
	result = result ? result : setting_write(NULL, "trace_clock", saved + 2);
	result = result ? result : setting_write_number(NULL, "tracing_on", *saved != '0');
	/* The filter goes last: while it is set, the next clean-up resumes an interrupted one. */
	return result ? result : setting_write(NULL, filter_file, "\n");
}

bool graph_restore_top(const struct session *session, const char *marker)
{
	const char *saved = strstr(marker, TOP_ROLE) + strlen(TOP_ROLE);
	int lock = session->top_lock >= 0 ? dup(session->top_lock) : lock_top(session);
	char path[PATH_MAX];
	bool done;

	if (lock < 0)
		return false;
	snprintf(path, sizeof(path), "instances/%s", marker);
	/* If the marker has gone, another clean-up held the lock first. */
	done = faccessat(session->root, path, F_OK, 0) ||
	       (!put_back(saved) && !unlinkat(session->root, path, AT_REMOVEDIR));
	close(lock);
	return done;
}
