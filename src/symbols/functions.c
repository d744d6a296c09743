// SPDX-License-Identifier: MIT
/* The probes of --func. */
#include <string.h>

#include "symbols/planner.h"

#define NARROW "narrow the pattern; --list shows what it matches"

static int add_user_probes(struct planner *planner, const struct match *match,
			   const struct approach *approach, u64 cookie)
{
	struct probe entry = { .cookie = cookie | HIT_ENTER |
					 (approach->untimed ? HIT_COUNT_ONLY : 0) };
	const struct exit_site *site;
	int result = 0;

	if (approach->return_probe) {
		entry.cookie |= HIT_AWAITS_RETURN;
		result = planner_add_at(
			planner, match->object, match->address,
			(struct probe){ .on_return = true,
					.cookie = cookie | HIT_LEAVE | HIT_RETURNED });
	}
	vec_for_each(site, &approach->exits.sites) {
		/* Two probes on one instruction fire in no set order. */
		if (site->address == approach->exits.entry)
			entry.cookie |= HIT_LEAVE | site->flags;
		else
			result |= planner_add_at(
				planner, match->object, site->address,
				(struct probe){ .cookie = cookie | HIT_LEAVE | site->flags });
	}
	return result ? result :
			planner_add_at(planner, match->object, approach->exits.entry, entry);
}

static int add_user(struct planner *planner, const struct match *match, struct function *function,
		    u64 index)
{
	struct approach approach;
	int result = planner_approach(planner, match, &approach);

	function->untimed = approach.untimed;
	function->unprobed = approach.unprobed;
	function->return_probe = approach.return_probe;
	function->goroutines = approach.flags & HIT_GO;
	if (!result && !approach.unprobed)
		result = add_user_probes(planner, match, &approach, index | approach.flags);
	if (!result && !approach.untimed)
		result = planner_cost_of(planner, &approach, &function->cost);
	vec_clear(&approach.exits.sites, free);
	return result;
}

static int add_kernel(struct planner *planner, struct function *function, u64 index)
{
	struct probe probe = { PROBE_KERNEL, true, .name = function->symbol,
			       .cookie = index | HIT_KERNEL | HIT_LEAVE | HIT_RETURNED };

	function->return_probe = true;
	if (plan_add_probe(planner->plan, probe))
		return -ENOMEM;
	probe.on_return = false;
	probe.cookie = index | HIT_KERNEL | HIT_ENTER | HIT_AWAITS_RETURN;
	return plan_add_probe(planner->plan, probe);
}

static int add_function(struct planner *planner, struct match *match)
{
	u64 index = planner->plan->functions.count;
	struct function *function = vec_push_new(&planner->plan->functions, sizeof(*function));

	if (!function)
		return -ENOMEM;
	*function = (struct function){ strdup(match->name), strdup(match->symbol),
				       strdup(match->object ? match->object->path : KERNEL_OBJECT),
				       .cost = NO_FUNCTION };
	if (!function->name || !function->symbol || !function->object)
		return -ENOMEM;
	return match->object ? add_user(planner, match, function, index) :
			       add_kernel(planner, function, index);
}

static bool has_kernel_function(const struct vec *chosen, const char *symbol)
{
	const struct match *match;

	vec_for_each(match, chosen) {
		if (!match->object && !strcmp(match->symbol, symbol))
			return true;
	}
	return false;
}

/* Keeps the first name of each function. */
static int choose(struct planner *planner, const struct vec *matches, struct vec *chosen,
		  struct error *error)
{
	size_t in_kernel = 0;
	struct match *match;

	vec_for_each(match, matches) {
		if (match->object ?
			    !!map_get(&planner->planned, (uintptr_t)match->object, match->address) :
			    has_kernel_function(chosen, match->symbol))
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

/* The summary says which and why. This is so that nobody waits for it to find out. */
static int warn(const struct probe_plan *plan, struct error *error)
{
	const struct function *function, *first = NULL;
	size_t count = 0;

	vec_for_each(function, &plan->functions) {
		if (function->untimed && !count++)
			first = function;
	}
	if (first && !plan->probes.count)
		return error_set(error, -ENOTSUP, "probe a function that calls it",
				 "cannot probe %s: %s", first->name, first->untimed);
	if (first)
		notice("%s is %s: %s%s", first->name,
		       first->unprobed ? "not probed" : "only counted", first->untimed,
		       count > 1 ? " (and there are more; see the summary)" : "");
	return 0;
}

int planner_add_functions(struct planner *planner, const struct vec *patterns, struct error *error)
{
	struct vec matches = { 0 }, chosen = { 0 };
	const char *pattern;
	struct match *match;
	int result = 0;

	vec_for_each(pattern, patterns)
		result = result ? result : match_pattern(planner->scope, pattern, &matches, error);
	if (!result)
		result = choose(planner, &matches, &chosen, error);
	vec_for_each(match, &chosen) {
		if (!result && add_function(planner, match))
			result = error_no_memory(error);
	}
	vec_clear(&chosen, NULL);
	vec_clear(&matches, match_free);
	return result ? result : warn(planner->plan, error);
}
