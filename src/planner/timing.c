// SPDX-License-Identifier: MIT
#include "planner/timing.h"

#include <string.h>

#include "planner/callers.h"
#include "planner/cost.h"
#include "planner/strategy.h"

#define MAX_JUMPS 4
#define MAX_HELPERS 1000

/* A user function whose probes are still to be added. */
struct timed {
	struct object *object;
	u64 address;
	struct probe_strategy strategy;
	u64 cookie; /* of its exits */
	u64 entry_cookie;
	u16 steps;	 /* a bit for each step of the chain that its return counts as */
	u32 jumps;	 /* how many tail calls away it is from a function that was asked for */
	bool jumps_away; /* a call of it can continue, by tail calls, in code that has no probes */
};

static bool has_exits(const struct probe_strategy *strategy)
{
	return !strategy->untimed && !strategy->return_probe;
}

static struct timed *timed_at(const struct planner *planner, const struct object *object,
			      u64 address)
{
	return map_get(&planner->timed_by_address, (uintptr_t)object, address);
}

static int add_kernel_probes(struct planner *planner, struct function *function, u64 index)
{
	struct probe probe = { .kind = PROBE_KERNEL, .on_return = true, .name = function->symbol };

	function->return_probe = function->in_kernel = true;
	probe.cookie = index | HIT_KERNEL | HIT_LEAVE | HIT_RETURNED;
	if (plan_add_probe(planner->plan, probe))
		return -ENOMEM;
	probe.on_return = false;
	probe.cookie = index | HIT_KERNEL | HIT_ENTER | HIT_AWAITS_RETURN;
	return plan_add_probe(planner->plan, probe);
}

static struct function *add_function(struct planner *planner, const struct match *match)
{
	struct function *function = vec_push_new(&planner->plan->functions, sizeof(*function));

	if (!function)
		return NULL;
	function->name = strdup(match->name);
	function->symbol = strdup(match->symbol);
	function->object = strdup(match->object ? match->object->path : KERNEL_OBJECT);
	function->cost = NO_FUNCTION;
	return function->name && function->symbol && function->object ? function : NULL;
}

/* Chooses the strategy for the plan's newest function. @flags go into its cookies. */
static struct timed *add_timed(struct planner *planner, const struct match *match, u64 flags)
{
	struct timed *timed = map_find_or_add(&planner->timed_by_address, (uintptr_t)match->object,
					      match->address, &planner->timed, sizeof(*timed));

	if (!timed || strategy_choose(planner, match, true, &timed->strategy))
		return NULL;
	timed->object = match->object;
	timed->address = match->address;
	timed->cookie = (planner->plan->functions.count - 1) | timed->strategy.flags | flags;
	return timed;
}

/* Adds a function that gets no row of its own. */
static struct timed *add_unlisted(struct planner *planner, const struct match *match, u64 flags)
{
	struct function *function = add_function(planner, match);

	if (!function)
		return NULL;
	function->helper = true;
	return add_timed(planner, match, flags);
}

int planner_time_function(struct planner *planner, const struct match *match)
{
	struct function *function = add_function(planner, match);
	const struct probe_strategy *strategy;
	const struct timed *timed;

	if (!function ||
	    map_put(&planner->planned, (uintptr_t)match->object, match->address, function))
		return -ENOMEM;
	if (!match->object)
		return add_kernel_probes(planner, function, planner->plan->functions.count - 1);
	timed = add_timed(planner, match, 0);
	if (!timed)
		return -ENOMEM;
	strategy = &timed->strategy;
	function->callee.name = function->name;
	function->file = planner_file_of(planner, match->object);
	if (!function->file)
		return -ENOMEM;
	function->untimed = strategy->untimed;
	function->unprobed = strategy->unprobed;
	function->return_probe = strategy->return_probe;
	function->goroutines = strategy->flags & HIT_GO;
	return strategy->untimed ? 0 :
				   planner_cost_of(planner, strategy->entry_trap,
						   strategy->return_probe, &function->cost);
}

int planner_time_step(struct planner *planner, const struct match *match, u64 cookie)
{
	struct timed *timed = timed_at(planner, match->object, match->address);
	struct function *function;

	if (!timed)
		timed = add_unlisted(planner, match, HIT_STEP_ONLY);
	if (!timed)
		return -ENOMEM;
	timed->steps |= (u16)cookie;
	function = planner->plan->functions.items[hit_function(timed->cookie)];
	function->ends_step = true;
	return 0;
}

/*
 * If a tail call goes to a function whose exits can be probed, probes that one too and flags @site
 * with HIT_CONTINUES, so that the real end of the call is seen.
 */
static int follow_tail_call(struct planner *planner, const struct timed *from,
			    struct exit_site *site)
{
	const struct symbol *symbol = site->certain && site->target ?
					      function_named_at(from->object, site->target) :
					      NULL;
	struct timed *to = timed_at(planner, from->object, site->target);

	if (!symbol || symbol->address != site->target)
		return 0;
	if (!to && from->jumps < MAX_JUMPS && planner->helpers++ < MAX_HELPERS) {
		struct match match = { .object = from->object,
				       .address = symbol->address,
				       .size = symbol->size,
				       .resolved = true,
				       .name = (char *)symbol->name,
				       .symbol = (char *)symbol->name };

		to = add_unlisted(planner, &match, HIT_HELPER);
		if (!to)
			return -ENOMEM;
		to->jumps = from->jumps + 1;
	}
	if (to && has_exits(&to->strategy) && to->strategy.flags == from->strategy.flags)
		site->flags |= HIT_CONTINUES;
	return 0;
}

static int add_exit_probes(struct planner *planner, struct timed *timed)
{
	struct exit_site *site;

	vec_for_each(site, &timed->strategy.exits.sites) {
		struct probe probe = { 0 };

		if (follow_tail_call(planner, timed, site))
			return -ENOMEM;
		probe.cookie = timed->cookie | HIT_LEAVE | site->flags;
		/*
		 * An exit on the entry instruction gets no probe of its own, as the two would fire
		 * in no set order. add_probes() makes the entry probe serve for both.
		 */
		if (site->address != timed->strategy.exits.entry &&
		    planner_add_at(planner, timed->object, site->address, probe))
			return -ENOMEM;
	}
	return 0;
}

static int add_probes(struct planner *planner, struct timed *timed)
{
	const struct probe_strategy *strategy = &timed->strategy;
	const struct exit_site *site;
	struct probe probe = { .on_return = true,
			       .cookie = timed->cookie | HIT_LEAVE | HIT_RETURNED };

	if (strategy->unprobed || (timed->jumps && !has_exits(strategy)))
		return 0;
	if (strategy->return_probe ?
		    planner_add_at(planner, timed->object, strategy->exits.entry, probe) :
		    add_exit_probes(planner, timed))
		return -ENOMEM;
	timed->entry_cookie = timed->cookie | HIT_ENTER | (u64)timed->steps << HIT_STEPS_SHIFT |
			      (strategy->untimed ? HIT_COUNT_ONLY : 0) |
			      (strategy->return_probe ? HIT_AWAITS_RETURN : 0);
	probe = (struct probe){ .cookie = timed->entry_cookie };
	vec_for_each(site, &strategy->exits.sites) {
		if (site->address == strategy->exits.entry)
			probe.cookie |= HIT_LEAVE | site->flags;
	}
	return planner_add_at(planner, timed->object, strategy->exits.entry, probe);
}

/* Whether one of its tail calls is not followed, or is followed to a function that jumps away. */
static bool can_jump_away(const struct planner *planner, const struct timed *timed)
{
	const struct exit_site *site;

	vec_for_each(site, &timed->strategy.exits.sites) {
		const struct timed *to = timed_at(planner, timed->object, site->target);

		if (site->flags & HIT_CONTINUES ? to && to->jumps_away :
						  site->flags & HIT_TAIL_CALL)
			return true;
	}
	return false;
}

static int add_callers_in(struct planner *planner, const struct object *object)
{
	struct map callees = { 0 };
	struct timed *timed;
	bool any = false, shared = false;
	int result = 0;

	vec_for_each(timed, &planner->timed) {
		if (timed->object != object || !timed->entry_cookie)
			continue;
		any = true;
		shared |= timed->strategy.exits.shared;
		if (!result && timed->jumps_away && !timed->jumps && !(timed->cookie & HIT_GO))
			result = map_put(&callees, timed->address, 0, &timed->entry_cookie);
	}
	/* Some kernels emulate a probed call without its push to the shadow stack. */
	if (!result && !planner->scope->shadow_stack)
		result = planner_add_call_sites(planner, object, &callees);
	/*
	 * Without landings, a call that longjmp() or an exception abandoned could be ended wrongly,
	 * when the thread later passes its return site or a shared exit.
	 */
	if (!result && any && (planner->draws_tree || callees.count || shared))
		result = planner_add_landings(planner, object);
	map_clear(&callees, NULL);
	return result;
}

int planner_add_timing_probes(struct planner *planner)
{
	const struct object *object;
	struct timed *timed;
	int result = 0;

	/* The list grows during this walk, as tail calls are followed. */
	vec_for_each(timed, &planner->timed)
		result = result ? result : add_probes(planner, timed);
	for (int round = 0; round <= MAX_JUMPS; round++)
		vec_for_each(timed, &planner->timed)
			timed->jumps_away = can_jump_away(planner, timed);
	vec_for_each(object, &planner->scope->objects)
		result = result ? result : add_callers_in(planner, object);
	return result;
}

static void timed_free(void *item)
{
	vec_clear(&((struct timed *)item)->strategy.exits.sites, free);
	free(item);
}

void planner_release_timing(struct planner *planner)
{
	vec_clear(&planner->timed, timed_free);
	map_clear(&planner->timed_by_address, NULL);
}
