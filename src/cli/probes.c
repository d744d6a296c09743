// SPDX-License-Identifier: MIT
#include "cli/probes.h"

#include <string.h>

#include "symbols/planner.h"
#include "util/file.h"
#include "util/machine.h"
#include "util/text.h"

#define SERVICE_DIRECTORIES "/usr/local/sbin:/usr/sbin:/sbin"

static int add_program(struct scope *scope, const char *name)
{
	char path[PATH_MAX];

	if (program_find(name, getenv("PATH"), path) &&
	    program_find(name, SERVICE_DIRECTORIES, path))
		return 0;
	return scope_add_program(scope, path);
}

/* Fills @pids, unless it is NULL, if the members that there are now are all that there can be. */
static int open_scope(struct scope *scope, const struct target *target, struct vec *pids,
		      struct error *error)
{
	const struct member_rule *rule = &target->rule;
	bool closed =
		pids && !rule->follow && (rule->kind == TARGET_PID || rule->kind == TARGET_COMMAND);
	const struct proc_entry *entry;
	struct vec members = { 0 };
	int result = target_scan(target, NULL, &members, error), failure = 0;

	*scope = (struct scope){ target->proc };
	vec_for_each(entry, &members) {
		failure |= scope_add_process(scope, entry->pid);
		failure |= closed ? vec_push(pids, (void *)(uintptr_t)entry->pid) : 0;
	}
	if (rule->kind == TARGET_COMMAND) {
		failure |= add_program(scope, target->command.argv[0]);
		failure |= closed ? vec_push(pids, (void *)(uintptr_t)target->command.pid) : 0;
	}
	for (u32 i = 0; rule->kind == TARGET_NAME && !members.count && i < rule->name_count; i++)
		failure |= add_program(scope, rule->names[i]);
	vec_clear(&members, free);
	return failure ? error_no_memory(error) : result;
}

/* Parts @patterns into those of user functions and the globs of kernel ones. */
static int part_patterns(const struct vec *patterns, struct vec *user, struct vec *kernel)
{
	char *pattern;

	vec_for_each(pattern, patterns) {
		const char *at = strchr(pattern, '@');
		bool in_kernel = at && !strcmp(at + 1, KERNEL_OBJECT);
		char *glob = in_kernel ? vec_push_new(kernel, strlen(pattern)) : NULL;

		if (in_kernel ? !glob : vec_push(user, pattern))
			return -ENOMEM;
		if (glob)
			memcpy(glob, pattern, (size_t)(at - pattern));
	}
	return 0;
}

static int plan_functions(const struct options *options, struct planner *planner,
			  struct call_tree *calls, struct error *error)
{
	struct vec roots = { 0 }, hides = { 0 };
	const char *pattern;
	int result = 0;

	*calls = (struct call_tree){ options->min_ns, (u32)options->kernel_depth,
				     .rooted = options->roots.count };
	if (part_patterns(&options->roots, &roots, &calls->kernel_roots) ||
	    part_patterns(&options->hides, &hides, &calls->kernel_hides))
		result = error_no_memory(error);
	if (!result && calls->kernel_roots.count && !calls->kernel_depth)
		result = error_set(error, -EINVAL, "add -K and a depth",
				   "--root names a kernel function, and the tree has none");
	if (!result)
		result = planner_add_functions(planner, &options->functions, &roots, error);
	vec_for_each(pattern, &roots)
		result = result ? result : planner_flag_functions(planner, pattern, false, error);
	vec_for_each(pattern, &hides)
		result = result ? result : planner_flag_functions(planner, pattern, true, error);
	vec_clear(&roots, NULL);
	vec_clear(&hides, NULL);
	return result;
}

int probes_plan(const struct options *options, const struct target *target, struct ledger *ledger,
		struct error *error)
{
	struct probe_plan *plan = &ledger->plan;
	struct scope scope;
	struct planner planner = { &scope, plan,
				   !strcmp(options->return_probes, "always") ? RETURNS_ALWAYS :
				   !strcmp(options->return_probes, "never")  ? RETURNS_NEVER :
									       RETURNS_AUTO };
	int result;

	plan->for_calls_only =
		!options->functions.count && !options->steps.count && !options->counted.count;
	if (plan->for_calls_only && !options->calls)
		return 0;
	result = open_scope(&scope, target, &plan->pids, error);
	if (!result && (options->functions.count || options->calls))
		result = plan_functions(options, &planner, &ledger->calls, error);
	if (!result)
		result = planner_add_marks(&planner, &options->steps, &options->counted, error);
	/* A library that was missed might be the one that makes return probes unsafe. */
	if (machine_spare_files(FEW_FILES, error))
		result = -EMFILE;
	planner_release(&planner);
	scope_release(&scope);
	return result;
}

/* Takes over @line, which asprintf() has made with that result. */
static int add_line(struct vec *lines, int length, char *line)
{
	char *shown = length < 0 ? NULL : vec_push_new(lines, ESCAPED_SIZE(length));

	if (shown)
		text_escape(shown, ESCAPED_SIZE(length), line);
	if (length >= 0)
		free(line);
	return shown ? 0 : -ENOMEM;
}

static int list_usdts(const struct object *object, struct vec *lines)
{
	struct vec usdts = { 0 };
	const struct usdt *usdt;
	int result = object_read_usdts(object, &usdts);

	vec_for_each(usdt, &usdts) {
		char *line;
		int length =
			asprintf(&line, "usdt:%s:%s:%s", object->path, usdt->provider, usdt->name);

		result |= add_line(lines, length, line);
	}
	vec_clear(&usdts, free);
	return result;
}

static int by_text(const void *first, const void *second, void *unused)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

static int print_list(const struct scope *scope, const struct vec *matches, FILE *file)
{
	const struct object *object;
	const struct match *match;
	struct vec lines = { 0 };
	int result = 0;

	vec_for_each(match, matches) {
		char *line;
		int length = match->object ? asprintf(&line, "uprobe:%s:%s", match->object->path,
						      match->name) :
					     asprintf(&line, "kprobe:%s", match->name);

		result |= add_line(&lines, length, line);
	}
	vec_for_each(object, &scope->objects)
		result |= object->program || object->symbols_read ? list_usdts(object, &lines) : 0;
	vec_sort(&lines, by_text, NULL);
	for (size_t i = 0; !result && i < lines.count; i++)
		if (!i || strcmp(lines.items[i], lines.items[i - 1]) != 0)
			fprintf(file, "%s\n", (char *)lines.items[i]);
	vec_clear(&lines, free);
	return result;
}

int probes_list(const struct options *options, const struct target *target, FILE *file,
		struct error *error)
{
	struct vec matches = { 0 };
	const char *pattern;
	struct scope scope;
	int result = open_scope(&scope, target, NULL, error), found;

	vec_for_each(pattern, &options->functions)
		result = result ? result : match_pattern(&scope, pattern, &matches, error);
	/* A stripped program may have USDT probes and no function. */
	found = result || options->functions.count ? result :
						     match_pattern(&scope, "*", &matches, error);
	if (machine_spare_files(FEW_FILES, error))
		found = result = -EMFILE;
	if (!result && print_list(&scope, &matches, file))
		found = error_no_memory(error);
	vec_clear(&matches, match_free);
	scope_release(&scope);
	return found;
}
