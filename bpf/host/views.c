// SPDX-License-Identifier: MIT
#include "bpf/host/views.h"

#include <string.h>

#define FEW_FUNCTIONS 256
#define STACK_SLOTS 32768

/* The references are weak, so the entry of a view that has no bpf/views/NAME.c is NULL. */
#define DECLARE_WEAK(ID, name) extern const struct bpf_view name##_bpf_view __attribute__((weak));
#define LIST_BPF_VIEW(ID, name) [VIEW_##ID] = &name##_bpf_view,
FOR_EACH_VIEW(DECLARE_WEAK)
static const struct bpf_view *const registry[VIEWS] = { FOR_EACH_VIEW(LIST_BPF_VIEW) };

static void size_or_omit(struct bpf_map *map, u32 entries, bool wanted)
{
	bpf_map__set_max_entries(map, entries);
	bpf_map__set_autocreate(map, wanted);
}

static void configure_probes(const struct core *core, const struct config *run)
{
	const struct core_bpf *object = core->object;
	struct core_config *config = &object->rodata->config;
	bool probes = run->plan.probes.count, functions = run->plan.functions.count;

	memcpy(config->scales, run->scales, sizeof(config->scales));
	config->few_functions = run->plan.functions.count <= FEW_FUNCTIONS;
	config->steps = (u32)run->plan.steps.count;
	config->counts = (u32)run->plan.counts.count;
	size_or_omit(object->maps.thread_stacks, functions ? core->regions[TABLE_THREADS].size : 1,
		     config->clocks);
	size_or_omit(object->maps.stacks, functions ? STACK_SLOTS : 1, probes);
	size_or_omit(object->maps.frames, functions ? STACK_SLOTS : 1, probes);
}

static void configure_view(struct core *core, const struct config *run, enum view_id id)
{
	const struct bpf_view *view = registry[id];
	u32 threads = core->regions[TABLE_THREADS].size;
	bool wanted = config_has_view(run, id);

	core->views[id] = wanted ? view : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(view->maps) && view->maps[i].name; i++) {
		struct bpf_map *map =
			bpf_object__find_map_by_name(core->object->obj, view->maps[i].name);
		enum map_size size = view->maps[i].size;
		bool unused = size == MAP_PER_THREAD_FOR_SPANS && !(run->needs & NEEDS_SPANS);

		bpf_map__set_autocreate(map, wanted && !unused);
		if (size != MAP_AS_DECLARED)
			bpf_map__set_max_entries(
				map, size == MAP_PER_CPU     ? core->cpu_count :
				     size == MAP_PER_PROCESS ? core_process_slots(core) :
							       threads);
	}
	for (size_t i = 0; i < ARRAY_SIZE(view->programs) && view->programs[i].name; i++) {
		struct bpf_program *program = core_program(core, view->programs[i].name);

		bpf_program__set_autoload(program, wanted);
		if (view->programs[i].role == PROGRAM_BY_HAND)
			bpf_program__set_autoattach(program, false);
		if (wanted)
			core_list_program(core, &view->programs[i]);
	}
}

void views_configure(struct core *core, const struct config *run)
{
	const struct core_bpf *object = core->object;
	struct core_config *config = &object->rodata->config;
	u32 threads = core->regions[TABLE_THREADS].size;
	bool sums = run->needs & NEEDS_SUMS;

	config->views = run->views;
	config->wakeups = run->needs & NEEDS_WAKEUPS;
	size_or_omit(object->maps.untaken_waits, threads, config->wakeups);
	configure_probes(core, run);
	config->spans = run->needs & NEEDS_SPANS;
	config->function_spans = config_has_function_spans(run);
	config->syscall_spans = config_has_syscall_spans(run);
	config->turn_spans = config->syscall_spans && config->sockets;
	size_or_omit(object->maps.turn_threads, threads, config->turn_spans);
	size_or_omit(object->maps.span_threads, threads, config->spans);
	size_or_omit(object->maps.span_marks, STACK_SLOTS, config->function_spans);
	bpf_program__set_autoload(object->progs.take_sums, sums);
	size_or_omit(object->maps.sums_0, 2 * core_process_slots(core), sums);
	size_or_omit(object->maps.sums_1, 2 * core_process_slots(core), sums);
	bpf_map__set_max_entries(object->maps.sum_batches, 1);
	for (enum view_id id = 0; id < VIEWS; id++)
		if (registry[id])
			configure_view(core, run, id);
}

int views_run(const struct core *core, enum program_role role)
{
	const struct listed_program *listed;
	int result = 0;

	for_each_listed(listed, core) {
		if (result || listed->spec->role != role || !bpf_program__autoload(listed->program))
			continue;
		if (role == PROGRAM_AT_BOUNDARY)
			result = *core_link(core, listed->program) ?
					 core_iterate(*core_link(core, listed->program)) :
					 core_run(listed->program, -1);
		for (u32 cpu = 0; role == PROGRAM_AT_START && !result && cpu < core->cpu_count;
		     cpu++)
			result = core_run(listed->program, (int)cpu);
	}
	return result;
}
