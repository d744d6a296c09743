// SPDX-License-Identifier: MIT
/*
 * A return probe replaces the return address on the stack. That kills a process that then unwinds,
 * moves or switches that stack, so wherever one might, the function's exits are probed instead.
 */
#include <string.h>

#include "symbols/planner.h"
#include "util/text.h"

static const char *const unwinders[] = {
	"__cxa_throw",	  "__gxx_personality_v0", "_Unwind_RaiseException",
	"_Unwind_Resume", "rust_eh_personality",  NULL,
};

static const char *const stack_switchers[] = {
	"swapcontext",	 "setcontext",	  "makecontext", "sigaltstack", "jump_fcontext",
	"make_fcontext", "coro_transfer", "co_switch",	 NULL,
};

static const char *hazard_in(const struct object *object)
{
	GElf_Shdr header;

	if (object->go)
		return "is in Go";
	if (object_uses(object, unwinders) ||
	    (!object->library && object_has_section(object, ".gcc_except_table", &header)))
		return "can unwind its stack";
	return object_uses(object, stack_switchers) ? "can switch stacks" : NULL;
}

static const char *target_hazard(struct planner *planner)
{
	const struct object *object;

	if (planner->hazard)
		return planner->hazard;
	vec_for_each(object, &planner->scope->objects) {
		planner->hazard = hazard_in(object);
		if (planner->hazard) {
			debug("no return probes: %s %s", object->path, planner->hazard);
			return planner->hazard;
		}
	}
	return planner->hazard = "";
}

static bool wants_return_probe(struct planner *planner, const struct match *match)
{
	/*
	 * The kernel jumps to a program's entry point, and leaves argc where a return address would
	 * be.
	 */
	if (match->address == match->object->entry)
		return false;
	if (planner->returns != RETURNS_AUTO)
		return planner->returns == RETURNS_ALWAYS;
	/* Any other process may have a library mapped, and it would get the probe too. */
	return !match->object->library && !*target_hazard(planner);
}

int planner_approach(struct planner *planner, const struct match *match, struct approach *approach)
{
	const struct object *object = match->object;
	bool go = object->go && strchr(match->symbol, '.') && !strstr(match->symbol, ".abi0");

	*approach = (struct approach){ .exits.entry = match->address, .flags = go ? HIT_GO : 0 };
	approach->return_probe = match->resolved && wants_return_probe(planner, match);
	if (match->resolved && !approach->return_probe &&
	    code_find_exits(object, match->address, match->size, go, &approach->exits))
		return -ENOMEM;
	/*
	 * A C library's IFUNCs are string and arithmetic routines, which nothing unwinds through.
	 */
	if (approach->exits.doubt && match->ifunc && object->library &&
	    planner->returns == RETURNS_AUTO &&
	    (library_is_called(text_basename(object->path), "libc") ||
	     library_is_called(text_basename(object->path), "libm")))
		approach->return_probe = true;
	approach->untimed = approach->return_probe ? NULL : approach->exits.doubt;
	approach->first = code_first_instruction(object, approach->exits.entry);
	approach->unprobed = !match->resolved || approach->first == FIRST_REFUSED;
	if (approach->unprobed)
		approach->untimed =
			match->resolved ?
				"it begins with an instruction that the kernel cannot probe" :
				"it is an IFUNC whose code is only known in a running process that has called it";
	return 0;
}

int planner_add_at(struct planner *planner, const struct object *object, u64 address,
		   struct probe probe)
{
	probe.file = map_get(&planner->files, (uintptr_t)object, 0);
	if (!probe.file) {
		probe.file = plan_add_file(planner->plan, object->fd, object->path, false);
		if (!probe.file ||
		    map_put(&planner->files, (uintptr_t)object, 0, (void *)probe.file))
			return -ENOMEM;
		if (object->library && !planner->plan->pids.count)
			notice("every process that uses %s pays for these probes; on BPF, --no-follow with -p or a command confines them",
			       object->path);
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
