// SPDX-License-Identifier: MIT
#include "planner/strategy.h"

#include <string.h>

#include "elf/code.h"
#include "elf/unwind.h"

static int find_exits(const struct match *match, bool go, bool pairs_exits, struct exits *exits)
{
	struct sweep sweep = { .object = match->object,
			       .architecture = OWN_ARCHITECTURE,
			       .go = go,
			       .takes_shared_code = pairs_exits };
	int result = unwind_read(match->object);

	if (is_retpoline(match->symbol)) {
		exits->rejection =
			"it is a retpoline, which stands for a jump and has no end of its own";
		return result;
	}
	if (!result)
		result = sweep_function(&sweep, match->address, match->size);
	*exits = sweep.exits;
	sweep_release(&sweep);
	return result;
}

int strategy_choose(const struct planner *planner, const struct match *match, bool pairs_exits,
		    struct probe_strategy *strategy)
{
	const struct object *object = match->object;
	bool go = object->go && strchr(match->symbol, '.') && !strstr(match->symbol, GO_ABI0);

	*strategy =
		(struct probe_strategy){ .exits.entry = match->address, .flags = go ? HIT_GO : 0 };
	if (match->resolved && find_exits(match, go, pairs_exits, &strategy->exits))
		return -ENOMEM;
	/* The cause may be in shared code that the function jumps to, so try without that code. */
	if (strategy->exits.rejection && pairs_exits &&
	    find_exits(match, go, false, &strategy->exits))
		return -ENOMEM;
	/* The kernel jumps to a program's entry point, with argc in place of a return address. */
	strategy->return_probe = match->resolved && planner->returns == RETURNS_ALWAYS &&
				 match->address != object->entry && !strategy->exits.loops;
	if (strategy->return_probe) {
		vec_clear(&strategy->exits.sites, free);
		strategy->exits = (struct exits){ .entry = match->address };
	}
	strategy->untimed = strategy->exits.rejection;
	strategy->entry_trap = code_trap_at(object, strategy->exits.entry);
	strategy->unprobed = !match->resolved || strategy->entry_trap == TRAP_NONE;
	if (strategy->unprobed)
		strategy->untimed =
			match->resolved ?
				"it begins with an instruction that the kernel cannot probe" :
				"it is an IFUNC whose code is only known in a running process that has called it";
	debug("%s: %s", match->name,
	      strategy->untimed	     ? strategy->untimed :
	      strategy->return_probe ? "using a return probe, as asked" :
				       "probing its exits");
	return 0;
}
