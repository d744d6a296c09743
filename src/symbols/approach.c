// SPDX-License-Identifier: MIT
/*
 * How a function's returns are seen. A return probe replaces the return address on the stack, and
 * any code that reads or moves that address then goes wrong: an exception, a backtrace, a garbage
 * collector, a switch of stacks. A signal handler can run such code inside any function, so no
 * search for it could be complete. The function's exits are probed instead.
 */
#include <string.h>

#include "symbols/planner.h"
#include "symbols/unwind.h"

static bool wants_return_probe(const struct planner *planner, const struct match *match,
			       const struct exits *exits)
{
	/*
	 * The kernel jumps to a program's entry point, with argc where a return address would be.
	 */
	return planner->returns == RETURNS_ALWAYS && match->address != match->object->entry &&
	       !exits->loops;
}

static int find_exits(const struct match *match, bool go, bool pairs_exits, struct exits *exits)
{
	struct sweep sweep = { .object = match->object,
			       .architecture = OWN_ARCHITECTURE,
			       .go = go,
			       .takes_shared_code = pairs_exits };
	int result = unwind_read(match->object);

	if (is_retpoline(match->symbol)) {
		exits->doubt =
			"it is a retpoline, which stands for a jump and has no end of its own";
		return result;
	}
	if (!result)
		result = sweep_function(&sweep, match->address, match->size);
	*exits = sweep.exits;
	sweep_release(&sweep);
	return result;
}

int planner_approach(const struct planner *planner, const struct match *match, bool pairs_exits,
		     struct approach *approach)
{
	const struct object *object = match->object;
	bool go = object->go && strchr(match->symbol, '.') && !strstr(match->symbol, GO_ABI0);

	*approach = (struct approach){ .exits.entry = match->address, .flags = go ? HIT_GO : 0 };
	if (match->resolved && find_exits(match, go, pairs_exits, &approach->exits))
		return -ENOMEM;
	/* The doubt may lie in code that the function only jumps to. */
	if (approach->exits.doubt && pairs_exits && find_exits(match, go, false, &approach->exits))
		return -ENOMEM;
	approach->return_probe =
		match->resolved && wants_return_probe(planner, match, &approach->exits);
	if (approach->return_probe) {
		vec_clear(&approach->exits.sites, free);
		approach->exits = (struct exits){ match->address };
	}
	approach->untimed = approach->exits.doubt;
	approach->first = code_trap_at(object, approach->exits.entry);
	approach->unprobed = !match->resolved || approach->first == TRAP_NONE;
	if (approach->unprobed)
		approach->untimed =
			match->resolved ?
				"it begins with an instruction that the kernel cannot probe" :
				"it is an IFUNC whose code is only known in a running process that has called it";
	debug("%s: %s", match->name,
	      approach->untimed	     ? approach->untimed :
	      approach->return_probe ? "using a return probe, as asked" :
				       "probing its exits");
	return 0;
}
