// SPDX-License-Identifier: MIT
#include "planner/func.h"

#include <string.h>

#include "names/func_pattern.h"
#include "planner/timing.h"

#define NARROW "narrow the pattern; --list shows what it matches"
#define MAX_BY_DEFAULT 5000
#define FEW_FUNCTIONS 16

static bool has_function(const struct vec *chosen, const struct object *object, const char *symbol)
{
	const struct match *match;

	vec_for_each(match, chosen) {
		if (match->object == object && !strcmp(match->symbol, symbol))
			return true;
	}
	return false;
}

/* Appends @matches to @chosen, keeping only the first name of a function that has several. */
static int choose_distinct(struct planner *planner, const struct vec *matches, struct vec *chosen,
			   struct error *error)
{
	size_t in_kernel = 0;
	struct match *match;

	vec_for_each(match, matches) {
		if (match->object ?
			    !!map_get(&planner->planned, (uintptr_t)match->object, match->address) :
			    has_function(chosen, NULL, match->symbol))
			continue;
		if (!match->object && ++in_kernel > MAX_KERNEL_FUNCTIONS)
			return error_set(
				error, -EINVAL, NARROW,
				"--func matches more than the limit of %d kernel functions",
				MAX_KERNEL_FUNCTIONS);
		if (map_put(&planner->planned, (uintptr_t)match->object, match->address, match) ||
		    vec_push(chosen, match))
			return error_no_memory(error);
	}
	if (chosen->count > MAX_FUNCTIONS)
		return error_set(error, -EINVAL, NARROW,
				 "--func matches %zu functions, and the limit is %d", chosen->count,
				 MAX_FUNCTIONS);
	return 0;
}

/*
 * Warns at the start if some functions cannot be timed, so that the user need not wait for the
 * summary, which lists them all. Fails if none can be probed at all.
 */
static int warn_of_untimed(const struct probe_plan *plan, struct error *error)
{
	const struct function *function, *first = NULL;
	bool any_probed = false;
	size_t count = 0;

	vec_for_each(function, &plan->functions) {
		any_probed |= !function->unprobed && !function->own;
		if (function->untimed && !count++)
			first = function;
	}
	if (first && !any_probed)
		return error_set(error, -ENOTSUP, "probe a function that calls it",
				 "cannot probe %s: %s", first->name, first->untimed);
	if (first)
		notice("%s is %s: %s%s", first->name,
		       first->unprobed ? "not probed" : "only counted", first->untimed,
		       count > 1 ? " (and there are more; see the summary)" : "");
	return 0;
}

/* A library such as jemalloc intercepts a function's calls by exporting the same name. */
static void warn_of_interposer(const struct scope *scope, const struct vec *chosen,
			       const struct match *match)
{
	const struct object *other;

	if (!match->object || !match->object->library ||
	    !object_exports(match->object, match->symbol))
		return;
	vec_for_each(other, &scope->objects) {
		if (has_function(chosen, other, match->symbol) ||
		    !object_exports(other, match->symbol))
			continue;
		notice("%s has a %s too, which may get the calls; to probe that one, add -f %s@%s",
		       other->path, match->name, match->symbol, other->path);
		return;
	}
}

/*
 * Matches all of the executable's functions, except the toolchain's start-up code, which has no
 * size, and the entry point, which is never called.
 */
static int match_all(struct planner *planner, struct vec *matches, struct error *error)
{
	int result = match_pattern(planner->scope, "*", matches, error);
	size_t kept = 0;

	for (size_t i = 0; i < matches->count; i++) {
		struct match *match = matches->items[i];

		if (match->size && match->address != match->object->entry)
			matches->items[kept++] = match;
		else
			match_free(match);
	}
	matches->count = kept;
	return result;
}

int planner_add_functions(struct planner *planner, const struct vec *patterns,
			  const struct vec *more, struct error *error)
{
	struct vec matches = { 0 }, chosen = { 0 };
	int result = patterns->count ? match_patterns(planner->scope, patterns, &matches, error) :
				       match_all(planner, &matches, error);
	const struct match *match;

	if (!result)
		result = match_patterns(planner->scope, more, &matches, error);
	if (!result)
		result = choose_distinct(planner, &matches, &chosen, error);
	if (!patterns->count && chosen.count > MAX_BY_DEFAULT)
		result = error_set(
			error, -EINVAL, "choose some with -f",
			"the executable has %zu functions, and more than %d would take too long to attach and detach",
			chosen.count, MAX_BY_DEFAULT);
	vec_for_each(match, &chosen) {
		if (!result && planner_time_function(planner, match))
			result = error_no_memory(error);
		if (!result && chosen.count <= FEW_FUNCTIONS)
			warn_of_interposer(planner->scope, &chosen, match);
	}
	vec_clear(&chosen, NULL);
	vec_clear(&matches, match_free);
	return result ? result : warn_of_untimed(planner->plan, error);
}

int planner_flag_functions(struct planner *planner, const struct vec *patterns, bool hidden,
			   struct error *error)
{
	struct vec matches = { 0 };
	int result = match_patterns(planner->scope, patterns, &matches, error);
	const struct match *match;

	vec_for_each(match, &matches) {
		struct function *function =
			map_get(&planner->planned, (uintptr_t)match->object, match->address);

		if (function)
			*(hidden ? &function->callee.hidden : &function->callee.root) = true;
	}
	vec_clear(&matches, match_free);
	return result;
}
