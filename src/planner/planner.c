// SPDX-License-Identifier: MIT
/* Completing a plan: what depends on all the probes that share a file or an instruction. */
#include "planner/planner.h"

#include <unistd.h>

#include "elf/code.h"
#include "planner/timing.h"

/* The probes on one instruction. */
struct instruction_probes {
	struct probe *last;
	u32 sharing;	  /* how many of them share the uprobe of `last` */
	bool moves_stack; /* one of them is an entry or an exit */
	bool return_site;
	bool has_trap; /* one of them has been chosen to count the trap */
	u32 count;
};

static int refuse_moved_code(const struct object *object, struct error *error)
{
	return error_set(
		error, -ENOTSUP,
		"restart it without that, as with node's --use-largepages=off, or use views that need no probe in this file",
		"cannot probe %s: process %d has moved its code out of the file, as to huge pages, so probes would miss it and could kill a new process",
		object->path, object->moved_in);
}

/*
 * Probes code that runs when the file is loaded, so that the source learns when the first member
 * does that, or an outsider.
 */
static int watch_loading(struct planner *planner, const struct object *object,
			 struct probed_file *file)
{
	u64 first = object_first_code(object);

	file->loaded = object->pid;
	if (!file->loaded && planner->scope->pid)
		notice("no process of the target has loaded %s yet", object->path);
	if ((file->loaded && planner->plan->probe_all) || !first ||
	    code_trap_at(object, first) == TRAP_NONE)
		return 0;
	file->watched = true;
	return planner_add_at(planner, object, first,
			      (struct probe){ .only_if_wide = file->loaded });
}

static struct instruction_probes *probes_at(struct map *instructions, const struct probe *probe)
{
	return map_find_or_add(instructions, (uintptr_t)probe->file,
			       probe->offset * 2 + probe->on_return, NULL,
			       sizeof(struct instruction_probes));
}

static int group_by_instruction(const struct probe_plan *plan, struct map *instructions)
{
	const struct probe *probe;

	vec_for_each(probe, &plan->probes) {
		struct instruction_probes *others;

		if (!probe_is_in_target_file(probe))
			continue;
		others = probes_at(instructions, probe);
		if (!others)
			return -ENOMEM;
		others->count++;
		others->return_site |= probe->cookie == HIT_RETURN_SITE;
		others->moves_stack |=
			probe->cookie & (HIT_ENTER | HIT_LEAVE) && probe->cookie != HIT_LANDING;
	}
	return 0;
}

/* Whether another probe on the same instruction already does all that @probe would. */
static bool is_redundant(const struct probe *probe, const struct instruction_probes *others)
{
	if (probe->cookie == HIT_LANDING)
		return others->moves_stack;
	return (!probe->cookie || probe->cookie == HIT_RETURN_SITE) && others->count > 1;
}

static enum trap_kind trap_of(const struct probe *probe)
{
	u8 code[LONGEST_INSTRUCTION];
	ssize_t size = pread(probe->file->fd, code, sizeof(code), (off_t)probe->offset);

	return probe->on_return ? TRAP_RETURN :
				  OWN_ARCHITECTURE->trap_at(code, size > 0 ? (size_t)size : 0);
}

/* Makes @probe, which has @index in the plan, the `next` of the last one on its instruction. */
static void join(struct probe *probe, size_t index, struct instruction_probes *others)
{
	probe->joined = others->last && others->last->semaphore == probe->semaphore &&
			others->sharing < MAX_JOINED_PROBES;
	if (probe->joined)
		others->last->next = (u32)index;
	others->sharing = probe->joined ? others->sharing + 1 : 1;
	others->last = probe;
}

/*
 * Drops redundant probes. The probes on one instruction fire in no set order, so if it is a return
 * site, each of them gets that flag. They also share one trap, which only the first of them counts.
 */
static void merge_by_instruction(struct probe_plan *plan, struct map *instructions)
{
	size_t kept = 0;

	for (size_t i = 0; i < plan->probes.count; i++) {
		struct probe *probe = plan->probes.items[i];
		struct instruction_probes *others =
			probe_is_in_target_file(probe) ? probes_at(instructions, probe) : NULL;

		if (others && is_redundant(probe, others)) {
			others->count--;
			free(probe);
			continue;
		}
		plan->probes.items[kept++] = probe;
		if (!others)
			continue;
		join(probe, kept - 1, others);
		if (others->return_site)
			probe->cookie |= HIT_RETURN_SITE;
		if (!others->has_trap)
			probe->cookie |= hit_trap_bits(trap_of(probe), probe->file->index);
		others->has_trap = true;
	}
	plan->probes.count = kept;
}

/* Records the kind of trap that @probe takes, for each step of the chain that it serves. */
static void note_step_traps(struct probe_plan *plan, const struct probe *probe)
{
	u32 index = hit_index(probe->cookie);
	u32 steps = probe->cookie & HIT_POINT ? index : index >> HIT_STEPS_SHIFT;

	for (u32 step = 0; step < MAX_STEPS; step++)
		if (steps & 1U << step)
			plan->step_traps[step] = trap_of(probe);
}

/* Adds a cost function (see cost.h) for each kind of trap that the plan's probes take. */
static int measure_traps(struct planner *planner)
{
	struct probe_plan *plan = planner->plan;
	bool used[TRAP_NONE + 1] = { 0 };
	const struct probe *probe;
	int result = 0;
	u32 unused;

	for (u32 step = 0; step < MAX_STEPS; step++)
		plan->step_traps[step] = TRAP_NONE;
	vec_for_each(probe, &plan->probes) {
		used[hit_trap(probe->cookie)] = true;
		if (probe_is_in_target_file(probe))
			note_step_traps(plan, probe);
	}
	for (u32 kind = 0; !result && kind < TRAP_NONE; kind++)
		if (used[kind])
			result =
				planner_cost_of(planner, kind == TRAP_RETURN ? TRAP_EMULATED : kind,
						kind == TRAP_RETURN, &unused);
	plan->has_return_probes = used[TRAP_RETURN] && planner->returns == RETURNS_ALWAYS;
	return result;
}

int planner_finish(struct planner *planner, struct error *error)
{
	struct probe_plan *plan = planner->plan;
	int result = planner_add_timing_probes(planner);
	struct map instructions = { 0 };
	const struct object *object;

	vec_for_each(object, &planner->scope->objects) {
		struct probed_file *file = map_get(&planner->files, (uintptr_t)object, 0);

		if (result || !file)
			continue;
		if (object->moved_in)
			return refuse_moved_code(object, error);
		result = watch_loading(planner, object, file);
	}
	if (plan->files.count > MAX_PROBED_FILES || plan->functions.count >= HIT_NO_FUNCTION - 4)
		return error_set(
			error, -EINVAL, "narrow the patterns",
			"the probes are in more than the limit of %d files or %u functions",
			MAX_PROBED_FILES, HIT_NO_FUNCTION - 5);
	if (planner->scope->debugged && planner->files.count)
		notice("process %d is being traced; a debugger's breakpoint on a probed instruction does not fire, and can kill it later",
		       planner->scope->debugged);
	if (!result)
		result = group_by_instruction(plan, &instructions);
	if (!result)
		merge_by_instruction(plan, &instructions);
	map_clear(&instructions, free);
	return result || measure_traps(planner) ? error_no_memory(error) : 0;
}

void planner_release(struct planner *planner)
{
	planner_release_timing(planner);
	map_clear(&planner->files, NULL);
	map_clear(&planner->planned, NULL);
}
