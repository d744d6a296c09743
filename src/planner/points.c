// SPDX-License-Identifier: MIT
#include "planner/points.h"

#include <fnmatch.h>
#include <string.h>

#include "account/chain.h"
#include "elf/code.h"
#include "elf/usdt.h"
#include "names/select.h"
#include "names/tracepoints.h"
#include "planner/strategy.h"
#include "planner/timing.h"
#include "util/machine.h"
#include "util/near.h"
#include "util/text.h"

#define MAX_SITES 1000 /* of one probe */

/*
 * Merges the plan's newest probe into an older one on the same site that has the same flags, if
 * there is one. Two probes there would fire in no set order.
 */
static void merge_newest(struct probe_plan *plan)
{
	struct probe *newest = plan->probes.items[plan->probes.count - 1], *older;

	vec_for_each(older, &plan->probes) {
		if (older == newest || older->cookie >> 32 != newest->cookie >> 32 ||
		    older->file != newest->file || older->offset != newest->offset ||
		    older->on_return != newest->on_return || !text_same(older->name, newest->name))
			continue;
		older->cookie |= newest->cookie;
		free(plan->probes.items[--plan->probes.count]);
		return;
	}
}

/* Adds a point probe at @address in @object, or in the kernel if @object is NULL. */
static int add_point(struct planner *planner, const struct object *object, u64 address,
		     struct probe probe, struct error *error)
{
	size_t before = planner->plan->probes.count;

	if (object ? planner_add_at(planner, object, address, probe) :
		     plan_add_probe(planner->plan, probe))
		return error_no_memory(error);
	if (planner->plan->probes.count > before)
		merge_newest(planner->plan);
	return 0;
}

/* The low bits of a point probe's cookie are the steps that it counts as. */
static bool is_for_step(u64 cookie)
{
	return cookie & ((1U << MAX_STEPS) - 1);
}

/* Whether the function's first instruction is a return. */
static bool only_returns(const struct exits *exits)
{
	const struct exit_site *site = exits->sites.count ? exits->sites.items[0] : NULL;

	return site && site->address == exits->entry && !site->flags;
}

static bool can_end_in_jump(const struct exits *exits)
{
	const struct exit_site *site;

	vec_for_each(site, &exits->sites) {
		if (!(site->flags & HIT_CONTINUES) &&
		    (site->flags & HIT_TAIL_CALL || !site->certain))
			return true;
	}
	return false;
}

/*
 * Puts point probes on a function's exits. There is no entry probe to compare the stack with, so
 * only the exits that are certain can be used.
 */
static int add_exits(struct planner *planner, const struct match *match, const struct exits *exits,
		     u64 cookie, struct error *error)
{
	const struct exit_site *site;
	bool left_out = false, tail_call = false;
	int result = 0;

	vec_for_each(site, &exits->sites) {
		if (site->flags & HIT_CONTINUES)
			continue;
		left_out |= !site->certain;
		tail_call |= site->flags & HIT_TAIL_CALL;
		if (!result && site->certain)
			result = add_point(planner, match->object, site->address,
					   (struct probe){ .cookie = cookie | site->flags }, error);
	}
	if (left_out || (tail_call && is_for_step(cookie)))
		notice("%s can end in a jump, %s", match->name,
		       left_out ? "and a return by way of that may be missed" :
				  "which is taken for its return");
	return result;
}

/* Probes the return of @match, for a uretprobe spec. */
static int add_return(struct planner *planner, const struct match *match,
		      const struct probe_strategy *strategy, u64 cookie, struct error *error)
{
	bool is_step = is_for_step(cookie), empty = only_returns(&strategy->exits);

	/* A return probe is safe if the first instruction is the return: no code can see it. */
	if (strategy->return_probe ||
	    (is_step && empty && planner->returns == RETURNS_AUTO && !(strategy->flags & HIT_GO) &&
	     !machine_uretprobe_hits_seccomp()))
		return add_point(planner, match->object, match->address,
				 (struct probe){ .on_return = true, .cookie = cookie }, error);
	if (strategy->untimed)
		return error_set(
			error, -ENOTSUP,
			"end the step at another probe; --return-probes always may kill the target",
			"cannot probe the return of %s safely: %s", match->name, strategy->untimed);
	if (is_step && empty)
		return error_set(
			error, -ENOTSUP, "use uprobe in its place",
			"%s ends at its first instruction, so it has no return to tell from its entry",
			match->name);
	if (is_step && planner->steps_need_frames && !(strategy->flags & HIT_GO))
		return planner_time_step(planner, match, cookie) ? error_no_memory(error) : 0;
	return add_exits(planner, match, &strategy->exits, cookie, error);
}

static int add_user_function(struct planner *planner, const struct match *match, bool on_return,
			     u64 cookie, struct error *error)
{
	struct probe_strategy strategy;
	int result = strategy_choose(planner, match, false, &strategy) ? error_no_memory(error) : 0;

	if (!result && strategy.unprobed)
		result = error_set(error, -ENOTSUP, "probe a function that calls it",
				   "cannot probe %s: %s", match->name, strategy.untimed);
	else if (!result && on_return)
		result = add_return(planner, match, &strategy, cookie, error);
	else if (!result)
		result = add_point(planner, match->object, strategy.exits.entry,
				   (struct probe){ .cookie = cookie }, error);
	vec_clear(&strategy.exits.sites, free);
	return result;
}

/* Counts the distinct functions in @matches, where a function's aliases are adjacent. */
static size_t count_functions(const struct vec *matches)
{
	const struct match *match, *last = NULL;
	size_t count = 0;

	vec_for_each(match, matches) {
		count += !last || !match->object || match->object != last->object ||
			 match->address != last->address;
		last = match;
	}
	return count;
}

/*
 * Whether @match is a wrapper that calls or jumps to another of @matches, so that one call would
 * hit both probes. A wrapper into which the function was inlined does neither, and needs its own
 * probe.
 */
static bool is_wrapper(const struct match *match, const struct vec *matches)
{
	const struct match *other;

	vec_for_each(other, matches) {
		if (other->object == match->object && other->address != match->address &&
		    function_may_wrap(match->symbol, other->symbol, match->object->go) &&
		    code_goes_to(match->object, match->address, match->size, other->address))
			return true;
	}
	return false;
}

static int add_functions(struct planner *planner, const struct probe_spec *spec, u64 cookie,
			 struct error *error)
{
	bool kernel = spec_is_kprobe(spec);
	bool on_return = spec->kind == SPEC_URETPROBE || spec->kind == SPEC_KRETPROBE;
	struct probe probe = { .kind = PROBE_KERNEL, .on_return = on_return, .cookie = cookie };
	int limit = kernel ? MAX_KERNEL_FUNCTIONS : MAX_SITES;
	struct vec matches = { 0 };
	const struct match *match;
	size_t left_out = 0;
	int result = kernel ? machine_kprobes("use a tracepoint or a user probe", error) : 0;

	if (!result)
		result = match_spec(planner->scope, spec, &matches, error);
	if (!result && count_functions(&matches) > (size_t)limit)
		result = error_set(error, -E2BIG, "narrow the pattern",
				   "%s matches %zu functions, and the limit is %d", spec->text,
				   count_functions(&matches), limit);
	vec_for_each(match, &matches) {
		probe.name = match->symbol;
		if (!result && match->object && is_wrapper(match, &matches))
			left_out++;
		else if (!result && match->object)
			result = add_user_function(planner, match, on_return, cookie, error);
		else if (!result)
			result = add_point(planner, NULL, 0, probe, error);
		/* A function that cannot be probed is skipped, unless all the others were too. */
		if (result == -ENOTSUP && ++left_out < matches.count) {
			notice("%s", error->cause);
			result = 0;
		}
	}
	vec_clear(&matches, match_free);
	return result;
}

struct usdt_search {
	const struct probe_spec *spec;
	u64 cookie;
	struct near_names near;
	size_t sites;
};

static int add_usdts_of(struct planner *planner, const struct object *object,
			struct usdt_search *search, struct error *error)
{
	struct vec usdts = { 0 };
	int result = object_read_usdts(object, &usdts) ? error_no_memory(error) : 0;
	const struct usdt *usdt;

	vec_for_each(usdt, &usdts) {
		struct probe probe = { .cookie = search->cookie };
		char name[NEAR_NAME_SIZE];

		snprintf(name, sizeof(name), "%s:%s", usdt->provider, usdt->name);
		near_offer(&search->near, name);
		if (result || fnmatch(search->spec->group, usdt->provider, 0) ||
		    fnmatch(search->spec->name, usdt->name, 0) ||
		    !code_is_nop(object, usdt->address) ||
		    (usdt->semaphore &&
		     !object_offset(object, usdt->semaphore, false, &probe.semaphore)))
			continue;
		if (++search->sites > MAX_SITES)
			result = error_set(error, -E2BIG, "narrow the pattern",
					   "%s has more than the limit of %d sites",
					   search->spec->text, MAX_SITES);
		else
			result = add_point(planner, object, usdt->address, probe, error);
	}
	vec_clear(&usdts, free);
	return result;
}

/* A spec without a path matches in the executable and in every library. */
static int add_usdt(struct planner *planner, const struct probe_spec *spec, u64 cookie,
		    struct error *error)
{
	char wanted[NEAR_NAME_SIZE], text[NEAR_TEXT_SIZE];
	struct usdt_search search = { .spec = spec, .cookie = cookie, .near.wanted = wanted };
	struct vec chosen = { 0 };
	int result = scope_select(planner->scope, spec->path, &chosen, error);
	const struct object *object;

	snprintf(wanted, sizeof(wanted), "%s:%s", spec->group, spec->name);
	vec_for_each(object, spec->path ? &chosen : &planner->scope->objects)
		result = result ? result : add_usdts_of(planner, object, &search, error);
	vec_clear(&chosen, NULL);
	if (result || search.sites)
		return result;
	return error_set(error, -EINVAL, "--list shows those that there are",
			 "%s has no USDT probe %s%s", spec->path ? spec->path : "the target",
			 wanted, near_text(&search.near, text));
}

static int add_spec(struct planner *planner, const struct probe_spec *spec, u64 cookie,
		    struct error *error)
{
	struct probe probe = {
		.kind = PROBE_TRACEPOINT, .name = spec->name, .group = spec->group, .cookie = cookie
	};
	char instead[SUGGESTION_SIZE];
	int result;

	if (spec->kind == SPEC_USDT)
		return add_usdt(planner, spec, cookie, error);
	if (spec->kind == SPEC_TRACEPOINT) {
		result = tracepoint_find(spec->group, spec->name, &probe.offset, error);
		return result ? result : add_point(planner, NULL, 0, probe, error);
	}
	result = add_functions(planner, spec, cookie, error);
	if (result && spec_is_kprobe(spec) &&
	    tracepoint_suggest(spec->name, spec->kind == SPEC_KRETPROBE, instead))
		snprintf(error->remedy, sizeof(error->remedy), "try %s in its place", instead);
	return result;
}

static const char *join_texts(struct probe_plan *plan, const struct vec *specs)
{
	char text[MAX_ALTERNATIVES * (MAX_PROBE_SIZE + 16)], *end = text;
	const struct probe_spec *spec;

	*end = '\0';
	vec_for_each(spec, specs)
		end = stpcpy(stpcpy(end, end == text ? "" : ","), spec->text);
	return plan_keep_text(plan, text);
}

/*
 * Adds the alternative probes of one step or one --count, and appends their text to @texts. One
 * that cannot be probed here is skipped with a notice, unless that is true of all. @what names the
 * step or option in messages.
 */
static int add_alternatives(struct planner *planner, const struct vec *specs, u64 cookie,
			    struct vec *texts, const char *what, struct error *error)
{
	const char *text = join_texts(planner->plan, specs);
	struct error missing[MAX_ALTERNATIVES];
	int results[MAX_ALTERNATIVES] = { 0 };
	char shown[150]; /* so that the cause keeps its room */
	bool any = false;

	if (!text || vec_push(texts, (void *)text))
		return error_no_memory(error);
	for (size_t i = 0; i < specs->count; i++) {
		results[i] = add_spec(planner, specs->items[i], cookie, &missing[i]);
		any |= !results[i];
		if (results[i] == -ENOMEM || results[i] == -E2BIG) {
			*error = missing[i];
			return results[i] == -E2BIG ? -EINVAL : -ENOMEM;
		}
	}
	if (!any)
		return error_set(error, results[0], missing[0].remedy,
				 "%s, %s, cannot be probed: %s", what,
				 text_format(shown, sizeof(shown), "%s", text), missing[0].cause);
	for (size_t i = 0; i < specs->count; i++)
		if (results[i])
			notice("%s goes without %s: %s", what,
			       ((struct probe_spec *)specs->items[i])->text, missing[i].cause);
	return 0;
}

/*
 * Whether @spec is a uretprobe on a function that can end in a tail call. Errors are ignored here,
 * and reported when its probes are added.
 */
static bool returns_by_jump(const struct planner *planner, const struct probe_spec *spec)
{
	struct vec matches = { 0 };
	const struct match *match;
	struct error unused;
	bool jumps = false, too_many;

	if (spec->kind == SPEC_URETPROBE)
		match_spec(planner->scope, spec, &matches, &unused);
	too_many = count_functions(&matches) > MAX_SITES;
	vec_for_each(match, &matches) {
		struct probe_strategy strategy;

		if (jumps || !match->object || too_many)
			break;
		jumps = !strategy_choose(planner, match, false, &strategy) &&
			can_end_in_jump(&strategy.exits);
		vec_clear(&strategy.exits.sites, free);
	}
	vec_clear(&matches, match_free);
	return jumps;
}

/*
 * Whether uretprobe steps need their functions' calls tracked, as those of --func are. That is so
 * if one such function can end in a tail call, because the jump comes before the real return. All
 * uretprobe steps are then tracked, which keeps simultaneous returns in order.
 */
static bool steps_need_frames(const struct planner *planner, const struct vec *steps)
{
	const struct probe_spec *spec;
	const struct vec *step;

	vec_for_each(step, steps) {
		vec_for_each(spec, step) {
			if (returns_by_jump(planner, spec))
				return true;
		}
	}
	return false;
}

int planner_add_points(struct planner *planner, const struct vec *steps, const struct vec *counts,
		       struct error *error)
{
	int result = 0;

	planner->steps_need_frames = steps_need_frames(planner, steps);
	for (u32 i = 0; !result && i < steps->count; i++) {
		char what[24];

		snprintf(what, sizeof(what), "step %u", i + 1);
		result = add_alternatives(planner, steps->items[i], point_step(i),
					  &planner->plan->steps, what, error);
	}
	for (u32 i = 0; !result && i < counts->count; i++)
		result = add_alternatives(planner, counts->items[i], point_count(i),
					  &planner->plan->counts, "--count", error);
	return result;
}
