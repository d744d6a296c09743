// SPDX-License-Identifier: MIT
#include "bpf/host/views.h"

#include <string.h>

#define LEAST_LATENCY_SLOTS 8192
#define MOST_LATENCY_SLOTS 32768
#define FEW_FUNCTIONS 256
#define PAIRS 32768
#define STACK_SLOTS 32768

static void size_or_omit(struct bpf_map *map, u32 entries, bool wanted)
{
	bpf_map__set_max_entries(map, entries);
	bpf_map__set_autocreate(map, wanted);
}

static void configure_latencies(struct core *core, const struct config *run)
{
	const struct core_bpf *object = core->object;
	struct core_config *config = &object->rodata->config;
	size_t functions = run->plan.functions.count;
	u32 slots = slots_for(core->cpu_count * 2048 + functions * 10, LEAST_LATENCY_SLOTS,
			      MOST_LATENCY_SLOTS);

	config->clocks = config_has_view(run, VIEW_SYSCALL) || config_has_probes(run);
	memcpy(config->scales, run->scales, sizeof(config->scales));
	config->latency_bits = (u32)__builtin_ctz(slots);
	config->few_functions = functions <= FEW_FUNCTIONS;
	core->latency_slots = config->clocks ? slots : 0;
	bpf_map__set_max_entries(object->maps.latency_keys, config->clocks ? slots : 1);
	bpf_map__set_max_entries(object->maps.latencies, config->clocks ? slots : 1);
	bpf_map__set_max_entries(
		object->maps.thread_stacks,
		functions && config_has_probes(run) ? core->regions[TABLE_THREADS].size : 1);
	size_or_omit(object->maps.stacks, functions ? STACK_SLOTS : 1, config_has_probes(run));
	size_or_omit(object->maps.frames, functions ? STACK_SLOTS : 1, config_has_probes(run));
}

static void configure_blame(const struct core *core, bool wanted)
{
	const struct core_bpf *object = core->object;
	struct bpf_program *const programs[] = {
		object->progs.on_turn,	       object->progs.on_wakeup,
		object->progs.on_first_wakeup, object->progs.on_migration,
		object->progs.visit_waiters,   object->progs.open_history,
	};

	object->rodata->config.blame = wanted;
	size_or_omit(object->maps.histories, core->cpu_count, wanted);

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		bpf_program__set_autoload(programs[i], wanted);
}

static void configure_marks(const struct core *core, const struct config *run)
{
	const struct probe_plan *plan = &run->plan;
	const struct core_bpf *object = core->object;
	u32 pairs = config_has_view(run, VIEW_BLAME) || plan->counts.count ? PAIRS : 1;

	object->rodata->config.steps = (u32)plan->steps.count;
	object->rodata->config.counts = (u32)plan->counts.count;
	bpf_program__set_autoload(object->progs.on_chain_exit, plan->steps.count);
	size_or_omit(object->maps.chains, plan->steps.count ? core->regions[TABLE_THREADS].size : 1,
		     config_has_probes(run));
	bpf_program__set_autoload(object->progs.take_sums,
				  config_has_view(run, VIEW_BLAME) || plan->counts.count);
	bpf_map__set_max_entries(object->maps.sum_batches, 1);
	size_or_omit(object->maps.sums_0, pairs,
		     config_has_view(run, VIEW_BLAME) || config_has_probes(run));
	size_or_omit(object->maps.sums_1, pairs,
		     config_has_view(run, VIEW_BLAME) || config_has_probes(run));
}

void views_configure(struct core *core, const struct config *run)
{
	const struct core_bpf *object = core->object;
	struct core_config *config = &object->rodata->config;

	configure_latencies(core, run);
	configure_blame(core, config_has_view(run, VIEW_BLAME));
	configure_marks(core, run);
	config->syscalls = config_has_view(run, VIEW_SYSCALL);
	bpf_program__set_autoload(object->progs.on_call_entry, config_has_view(run, VIEW_SYSCALL));
	bpf_program__set_autoload(object->progs.on_call_exit, config_has_view(run, VIEW_SYSCALL));
	bpf_map__set_max_entries(object->maps.extras,
				 config->clocks || config_has_view(run, VIEW_BLAME) ?
					 core->regions[TABLE_THREADS].size :
					 1);
}
