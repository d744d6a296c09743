// SPDX-License-Identifier: MIT
/*
 * A return probe replaces the return address on the stack. That kills a process that then unwinds,
 * moves or switches that stack, so wherever one might, the function's exits are probed instead.
 */
#include <string.h>

#include "symbols/planner.h"
#include "symbols/uretprobe.h"
#include "util/text.h"

static const char *const unwinders[] = {
	"__cxa_throw",
	"__gxx_personality_v0",
	"_Unwind_RaiseException",
	"_Unwind_Resume",
	"rust_eh_personality",
	"backtrace",
	NULL,
};

static const char *const stack_switchers[] = {
	"swapcontext",	 "setcontext",	  "makecontext", "sigaltstack", "jump_fcontext",
	"make_fcontext", "coro_transfer", "co_switch",	 NULL,
};

static const char *const loaders[] = { "dlopen", "dlmopen", NULL };

static const char *hazard_in(const struct object *object, bool *switches)
{
	GElf_Shdr header;

	*switches = object->go || object_uses(object, stack_switchers) ||
		    (!object->library && code_may_switch_stacks(object));
	if (*switches)
		return object->go ? "is in Go" : "can switch stacks";
	if (object_uses(object, unwinders) ||
	    (!object->library && object_has_section(object, ".gcc_except_table", &header)))
		return "can unwind its stack";
	return !object->library && object_uses(object, loaders) ?
		       "can load plug-ins, which may throw" :
		       NULL;
}

/* A probe that names a file adds it to the scope, so there can be more to look at each time. */
static void find_hazards(struct planner *planner)
{
	const struct vec *objects = &planner->scope->objects;

	while (!planner->switches_stacks && planner->examined < objects->count) {
		const struct object *object = objects->items[planner->examined++];
		const char *hazard = hazard_in(object, &planner->switches_stacks);

		if (hazard && !planner->hazardous)
			debug("no return probes: %s %s", object->path, hazard);
		planner->hazardous |= hazard != NULL;
	}
}

/* A C library's IFUNCs are string and arithmetic routines, which nothing unwinds through. */
static bool is_leaf(const struct match *match)
{
	const char *file = text_basename(match->object->path);

	return match->ifunc && (library_is_called(file, "libc") || library_is_called(file, "libm"));
}

static bool wants_return_probe(struct planner *planner, const struct match *match,
			       const struct exits *exits)
{
	/*
	 * The kernel jumps to a program's entry point, and leaves argc where a return address would
	 * be.
	 */
	if (match->address == match->object->entry || exits->loops)
		return false;
	if (planner->returns != RETURNS_AUTO)
		return planner->returns == RETURNS_ALWAYS;
	if (uretprobe_meets_seccomp()) {
		debug("no return probes: on this kernel a seccomp filter could kill a process for one");
		return false;
	}
	find_hazards(planner);
	/* Any other process may have a library mapped, and it would get the probe too. */
	if (match->object->library)
		return exits->doubt && is_leaf(match) && !planner->switches_stacks;
	return !planner->hazardous && !strstr(match->symbol, "vfork"); /* it returns twice */
}

int planner_approach(struct planner *planner, const struct match *match, struct approach *approach)
{
	const struct object *object = match->object;
	bool go = object->go && strchr(match->symbol, '.') && !strstr(match->symbol, ".abi0");

	*approach = (struct approach){ .exits.entry = match->address, .flags = go ? HIT_GO : 0 };
	if (match->resolved &&
	    code_find_exits(object, match->address, match->size, go, &approach->exits))
		return -ENOMEM;
	approach->return_probe =
		match->resolved && wants_return_probe(planner, match, &approach->exits);
	if (approach->return_probe) {
		vec_clear(&approach->exits.sites, free);
		approach->exits = (struct exits){ match->address };
	}
	approach->untimed = approach->exits.doubt;
	approach->first = code_first_instruction(object, approach->exits.entry);
	approach->unprobed = !match->resolved || approach->first == FIRST_REFUSED;
	if (approach->unprobed)
		approach->untimed =
			match->resolved ?
				"it begins with an instruction that the kernel cannot probe" :
				"it is an IFUNC whose code is only known in a running process that has called it";
	debug("%s: %s", match->name,
	      approach->untimed	     ? approach->untimed :
	      approach->return_probe ? "a return probe is safe" :
				       "probing its exits");
	return 0;
}

int planner_add_at(struct planner *planner, const struct object *object, u64 address,
		   struct probe probe)
{
	probe.file = map_get(&planner->files, (uintptr_t)object, 0);
	if (!probe.file) {
		probe.file = plan_add_file(planner->plan, object->fd, object->path,
					   object->library ? FILE_LIBRARY : FILE_PROGRAM);
		if (!probe.file ||
		    map_put(&planner->files, (uintptr_t)object, 0, (void *)probe.file))
			return -ENOMEM;
	}
	return object_offset(object, address, true, &probe.offset) ?
		       plan_add_probe(planner->plan, probe) :
		       0;
}

void planner_release(struct planner *planner)
{
	map_clear(&planner->files, NULL);
	map_clear(&planner->planned, NULL);
}
