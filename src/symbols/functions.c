// SPDX-License-Identifier: MIT
/* The probes of --func and --calls. */
#include <string.h>

#include "symbols/planner.h"

#define NARROW "narrow the pattern; --list shows what it matches"
#define MOST_BY_DEFAULT 5000
#define MOST_JUMPS 4
#define MOST_HELPERS 1000

/* A user function whose probes are still to be added. */
struct pending {
	struct object *object;
	struct approach approach;
	u64 cookie;
	u32 jumps; /* how many tail calls away it is from a function that was asked for */
};

static bool has_exits(const struct approach *approach)
{
	return !approach->untimed && !approach->return_probe;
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

static int add_user(struct planner *planner, const struct match *match, struct function *function,
		    u64 index, u32 jumps)
{
	struct pending *pending = map_need(&planner->pending_by_address, (uintptr_t)match->object,
					   match->address, &planner->pending, sizeof(*pending));
	const struct approach *approach = pending ? &pending->approach : NULL;

	if (!pending || planner_approach(planner, match, &pending->approach))
		return -ENOMEM;
	pending->object = match->object;
	pending->cookie = index | approach->flags | (jumps ? HIT_HELPER : 0);
	pending->jumps = jumps;
	function->helper = jumps;
	if (jumps)
		return 0;
	function->callee.name = function->name;
	function->untimed = approach->untimed;
	function->unprobed = approach->unprobed;
	function->return_probe = approach->return_probe;
	function->goroutines = approach->flags & HIT_GO;
	return approach->untimed ? 0 : planner_cost_of(planner, approach, &function->cost);
}

static int add_function(struct planner *planner, const struct match *match, u32 jumps)
{
	u64 index = planner->plan->functions.count;
	struct function *function = vec_push_new(&planner->plan->functions, sizeof(*function));

	if (!function)
		return -ENOMEM;
	*function = (struct function){ strdup(match->name), strdup(match->symbol),
				       strdup(match->object ? match->object->path : KERNEL_OBJECT),
				       .cost = NO_FUNCTION };
	if (!function->name || !function->symbol || !function->object ||
	    map_put(&planner->planned, (uintptr_t)match->object, match->address, function))
		return -ENOMEM;
	return match->object ? add_user(planner, match, function, index, jumps) :
			       add_kernel(planner, function, index);
}

/*
 * Gives the function that a tail call goes to probes too, if it can, so that the call's end is
 * seen.
 */
static int follow(struct planner *planner, const struct pending *from, struct exit_site *site)
{
	const struct symbol *symbol =
		site->certain && site->target ? object_symbol_at(from->object, site->target) : NULL;
	const struct pending *to =
		map_get(&planner->pending_by_address, (uintptr_t)from->object, site->target);

	if (symbol && !to && from->jumps < MOST_JUMPS && planner->helpers++ < MOST_HELPERS) {
		struct match match = {
			from->object, symbol->address,	    symbol->size,	 false,
			true,	      (char *)symbol->name, (char *)symbol->name
		};

		if (add_function(planner, &match, from->jumps + 1))
			return -ENOMEM;
		to = map_get(&planner->pending_by_address, (uintptr_t)from->object, site->target);
	}
	if (symbol && to && has_exits(&to->approach) && to->approach.flags == from->approach.flags)
		site->flags |= HIT_CONTINUES;
	return 0;
}

static int add_user_probes(struct planner *planner, const struct pending *pending)
{
	const struct approach *approach = &pending->approach;
	struct probe entry = { .cookie = pending->cookie | HIT_ENTER |
					 (approach->untimed ? HIT_COUNT_ONLY : 0) };
	struct exit_site *site;
	int result = 0;

	if (approach->unprobed || (pending->jumps && !has_exits(approach)))
		return 0;
	if (approach->return_probe) {
		entry.cookie |= HIT_AWAITS_RETURN;
		result = planner_add_at(
			planner, pending->object, approach->exits.entry,
			(struct probe){ .on_return = true,
					.cookie = pending->cookie | HIT_LEAVE | HIT_RETURNED });
	}
	vec_for_each(site, &approach->exits.sites) {
		result |= follow(planner, pending, site);
		/* Two probes on one instruction fire in no set order. */
		if (site->address == approach->exits.entry)
			entry.cookie |= HIT_LEAVE | site->flags;
		else
			result |=
				planner_add_at(planner, pending->object, site->address,
					       (struct probe){ .cookie = pending->cookie |
									 HIT_LEAVE | site->flags });
	}
	return result ? result :
			planner_add_at(planner, pending->object, approach->exits.entry, entry);
}

static void pending_free(void *item)
{
	vec_clear(&((struct pending *)item)->approach.exits.sites, free);
	free(item);
}

static int add_chosen(struct planner *planner, const struct vec *chosen)
{
	const struct pending *pending;
	const struct match *match;
	int result = 0;

	vec_for_each(match, chosen)
		result = result ? result : add_function(planner, match, 0);
	/* The list grows meanwhile. */
	vec_for_each(pending, &planner->pending)
		result = result ? result : add_user_probes(planner, pending);
	vec_clear(&planner->pending, pending_free);
	map_clear(&planner->pending_by_address, NULL);
	return result;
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

/* The start-up code that the toolchain adds has no size, and the entry point is never called. */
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
	int result = patterns->count ? 0 : match_all(planner, &matches, error);
	const char *pattern;

	vec_for_each(pattern, patterns)
		result = result ? result : match_pattern(planner->scope, pattern, &matches, error);
	vec_for_each(pattern, more)
		result = result ? result : match_pattern(planner->scope, pattern, &matches, error);
	if (!result)
		result = choose(planner, &matches, &chosen, error);
	if (!patterns->count && chosen.count > MOST_BY_DEFAULT)
		result = error_set(
			error, -EINVAL, "choose some with -f",
			"the executable has %zu functions, and more than %d would take too long to attach and detach",
			chosen.count, MOST_BY_DEFAULT);
	if (!result && add_chosen(planner, &chosen))
		result = error_no_memory(error);
	vec_clear(&chosen, NULL);
	vec_clear(&matches, match_free);
	return result ? result : warn(planner->plan, error);
}

int planner_flag_functions(struct planner *planner, const char *pattern, bool hidden,
			   struct error *error)
{
	struct vec matches = { 0 };
	int result = match_pattern(planner->scope, pattern, &matches, error);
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
