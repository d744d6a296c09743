// SPDX-License-Identifier: MIT
#include "cli/probes.h"

#include <string.h>

#include "planner/planner.h"
#include "util/file.h"
#include "util/text.h"

#define SERVICE_DIRECTORIES "/usr/local/sbin:/usr/sbin:/sbin"

static bool find_program(const char *name, char path[PATH_MAX])
{
	return !program_find(name, getenv("PATH"), path) ||
	       !program_find(name, SERVICE_DIRECTORIES, path);
}

static void add_program(struct scope *scope, const char *name, char *const *arguments)
{
	char path[PATH_MAX];

	if (find_program(name, path))
		scope_add_command(scope, path, arguments);
}

int probes_open_scope(struct scope *scope, const struct target *target, struct error *error)
{
	const struct member_rule *rule = &target->rule;
	const struct proc_entry *entry;
	struct vec members = { 0 };
	int result = target_scan(target, NULL, &members, error);

	*scope = (struct scope){ .proc = target->proc };
	vec_for_each(entry, &members) {
		if (scope_add_process(scope, entry->pid))
			result = error_no_memory(error);
	}
	if (rule->kind == TARGET_COMMAND)
		add_program(scope, target->command.argv[0], target->command.argv + 1);
	for (u32 i = 0; rule->kind == TARGET_NAME && !members.count && i < rule->name_count; i++)
		add_program(scope, rule->names[i], NULL);
	vec_clear(&members, free);
	return result;
}

/* Splits @patterns into the patterns for user functions and the globs for kernel functions. */
static int split_patterns(const struct vec *patterns, struct vec *user, struct vec *kernel)
{
	char *pattern;

	vec_for_each(pattern, patterns) {
		bool is_spec = text_starts(pattern, "kprobe:"); /* as --list writes it */
		const char *glob = pattern + (is_spec ? strlen("kprobe:") : 0);
		size_t length = strcspn(glob, "@");
		bool in_kernel = is_spec || !strcmp(glob + length, "@" KERNEL_OBJECT);

		if (in_kernel ? vec_adopt(kernel, strndup(glob, length)) : vec_push(user, pattern))
			return -ENOMEM;
	}
	return 0;
}

static int plan_functions(const struct view_settings *settings, struct planner *planner,
			  struct error *error)
{
	struct call_filter *calls = &planner->plan->call_filter;
	struct vec roots = { 0 }, hides = { 0 };
	int result = 0;

	*calls = (struct call_filter){ .min_ns = settings->min_ns,
				       .kernel_depth = (u32)settings->kernel_depth,
				       .rooted = settings->roots.count };
	if (split_patterns(&settings->roots, &roots, &calls->kernel_roots) ||
	    split_patterns(&settings->hides, &hides, &calls->kernel_hides))
		result = error_no_memory(error);
	if (!result && calls->kernel_roots.count && !calls->kernel_depth)
		result = error_set(error, -EINVAL, "add -K and a depth",
				   "--root names a kernel function, and the tree has none");
	if (!result)
		result = planner_add_functions(planner, &settings->functions, &roots, error);
	if (!result)
		result = planner_flag_functions(planner, &roots, false, error);
	if (!result)
		result = planner_flag_functions(planner, &hides, true, error);
	vec_clear(&roots, NULL);
	vec_clear(&hides, NULL);
	return result;
}

/* Whether @name is the name of @file, or of a link to it. */
static bool is_called(const struct probed_file *file, const char *name)
{
	struct stat named, own;
	char path[PATH_MAX];

	return !strcmp(text_basename(file->path), name) ||
	       (find_program(name, path) && !stat(path, &named) && !fstat(file->fd, &own) &&
		file_is_same(&named, &own));
}

/*
 * A file-wide probe counts a new member from its first call, but is also in an outsider until
 * procstat has noticed that outsider. So it is only for a file whose next user is likely to be a
 * member. A PID or a cgroup picks some of a program's processes, and so does the name of a script.
 */
static bool may_be_wide(const struct probed_file *file, const struct member_rule *rule)
{
	if (rule->kind != TARGET_NAME)
		return rule->kind == TARGET_COMMAND && rule->follow;
	for (u32 i = 0; i < rule->name_count; i++)
		if (is_called(file, rule->names[i]))
			return true;
	return file->kind == FILE_LIBRARY;
}

int probes_plan(struct options *options, struct error *error)
{
	struct config *config = &options->config;
	struct probe_plan *plan = &config->plan;
	bool calls = config_has_view(config, VIEW_CALL);
	struct scope scope;
	struct planner planner = { &scope, plan,
				   !strcmp(options->return_probes, "always") ? RETURNS_ALWAYS :
				   !strcmp(options->return_probes, "never")  ? RETURNS_NEVER :
									       RETURNS_AUTO,
				   calls };
	struct probed_file *file;
	int result;

	if (!(config->needs & NEEDS_PLAN))
		return 0;
	result = probes_open_scope(&scope, config->target, error);
	if (!result && (config->settings.functions.count || calls))
		result = plan_functions(&config->settings, &planner, error);
	if (!result)
		result = planner_add_points(&planner, &options->steps, &options->counted, error);
	if (!result)
		result = planner_finish(&planner, error);
	vec_for_each(file, &plan->files)
		file->may_be_wide = may_be_wide(file, &config->target->rule);
	/* If descriptors ran out, the planner took a file that it could not open for missing. */
	if (files_spare(FEW_FILES, error))
		result = -EMFILE;
	planner_release(&planner);
	scope_release(&scope);
	return result;
}
