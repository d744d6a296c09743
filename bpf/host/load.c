// SPDX-License-Identifier: MIT
#include "bpf/host/load.h"

#include <bpf/btf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bpf/host/attach.h"
#include "bpf/host/coverage.h"
#include "bpf/host/features.h"
#include "bpf/host/hrtimer.h"
#include "bpf/host/preemption.h"
#include "bpf/host/refusal.h"
#include "bpf/host/views.h"
#include "stats/call_class.h"
#include "target/target.h"
#include "util/file.h"
#include "util/machine.h"

#define LEAST_PROCESS_SLOTS 16384
#define MOST_PROCESS_SLOTS 65536 /* struct core_thread keeps a process's slot in a u16 */
#define SLOTS_PER_PROCESS 4	 /* a table holds half its slots, and a target may double */
#define MAX_SLOTS 131072
#define BINS_PER_OWNER_SLOT 4 /* an owner usually has six bins, and half its slots stay free */
#define MAX_BIN_SLOTS 262144
#define LEAST_PART_SLOTS 8192
#define MOST_PART_SLOTS 32768
#define SPAN_SUM_SLOTS 16384
#define SOCKET_PART_SLOTS 4096
#define SOCKET_SUM_SLOTS 4096
#define PATH_SLOTS 8192
/* A shard of waits takes 24 kB. On a machine with more CPUs than this, they share some. */
#define MOST_OWN_WAIT_SHARDS 128
#define SHARED_WAIT_SHARDS 32
#define RING_SIZE (1U << 20)

/* The core's own programs that need more than libbpf's automatic attachment. */
static const struct view_program core_programs[] = {
	/*
	 * The hooks that end a process are attached before any that can add one. Otherwise a
	 * process could be added and never end.
	 */
	{ "on_switch", PROGRAM_EARLY_HOOK },
	{ "on_exit", PROGRAM_EARLY_HOOK },
	{ "on_new_task", PROGRAM_EARLY_HOOK }, /* before any view's hook on a new task */
	{ "on_rename", PROGRAM_HOOK, "task", "task_rename" },
	{ "on_exec", PROGRAM_HOOK, "sched", "sched_process_exec" },
	{ "on_failure", PROGRAM_HOOK, "raw_syscalls", "sys_exit" },
};

/* Lockdown takes away bpf_probe_read_kernel(), and libbpf then breaks the user variant too. */
static int check_lockdown(const struct config *config, struct error *error)
{
	const struct target *target = config->target;
	const char *setting = target->nested ? "working inside a PID namespace" :
			      target->rule.long_names && target->rule.kind == TARGET_NAME ?
					       "a NAME of over 15 bytes" :
					       NULL;
	const char *option =
		config->needs & NEEDS_OBJECTS ? config_option_for(config, NEEDS_OBJECTS) :
		config->needs & NEEDS_STACKS  ? config_option_for(config, NEEDS_STACKS) :
		config->args		      ? "args" :
		config->failed		      ? "failed, which the stap format implies" :
						NULL;

	if ((!setting && !option) || !machine_locked_down())
		return 0;
	return error_set(error, -EPERM, "do without that, or boot without lockdown=confidentiality",
			 "kernel lockdown keeps BPF from reading the memory needed for %s%s",
			 setting ? "" : "--", setting ? setting : option);
}

static void configure_cgroup(const struct core *core, const struct target *target)
{
	struct core_cgroup *cgroup = &core->object->rodata->config.cgroup;
	const struct cgroup_path *path = &target->cgroup_path;
	bool wanted = target->rule.kind == TARGET_CGROUP;

	cgroup->top_id = path->top_id;
	cgroup->depth = path->depth;
	cgroup->length = (u32)strlen(path->text);
	memcpy(cgroup->path, path->text, sizeof(cgroup->path));
	if (wanted)
		core->object->bss->state.cgroup_id = cgroup_id_at(target->cgroup, path->text);
	bpf_program__set_autoload(core->object->progs.on_cgroup_made, wanted);
	bpf_program__set_autoload(core->object->progs.on_cgroup_move, wanted);
	bpf_program__set_autoload(core->object->progs.add_cgroup_members, wanted);
}

/* The load follows these. A virtual machine may list hundreds more, which it could be given. */
static u32 online_cpus(void)
{
	return (u32)sysconf(_SC_NPROCESSORS_ONLN);
}

/* No target has more processes than the machine. A large machine can soon have many more. */
static u32 process_slots(const struct target *target)
{
	u64 for_cpus = target->rule.kind == TARGET_ALL ? online_cpus() * 1024ULL : 0;

	return slots_for(max_u64(proc_count(target->proc) * SLOTS_PER_PROCESS, for_cpus),
			 LEAST_PROCESS_SLOTS, MOST_PROCESS_SLOTS);
}

static void size_tables(struct core *core, const struct config *run)
{
	const struct core_bpf *object = core->object;
	struct core_config *config = &object->rodata->config;
	u32 cpus = core->cpu_count, online = online_cpus();
	u32 base = 0, processes = process_slots(run->target);
	u32 threads = slots_for(online * 2048, 2 * processes, MAX_SLOTS);
	u32 cells = slots_for(online * 1024, (run->threads ? 2 : 1) * processes, MAX_SLOTS);
	u32 bins = config_has_view(run, VIEW_PROCESS_SYSCALL) ?
			   MAX_BIN_SLOTS :
			   BINS_PER_OWNER_SLOT * (run->threads ? threads : processes);
	u32 parts = slots_for(online * 2048 + run->plan.functions.count * 10, LEAST_PART_SLOTS,
			      MOST_PART_SLOTS);
	const struct {
		struct bpf_map *map;
		u32 size, fixed;
	} tables[TABLES] = {
		[TABLE_PROCESSES] = { object->maps.processes, processes },
		[TABLE_THREADS] = { object->maps.threads, threads },
		[TABLE_CELLS] = { object->maps.cells, cells, cpus },
		[TABLE_BINS] = { object->maps.bins, min_u64(bins, MAX_BIN_SLOTS) },
		[TABLE_PARTS] = { object->maps.parts,
				  config->clocks  ? parts :
				  config->sockets ? SOCKET_PART_SLOTS :
						    1,
				  (config->wait_shards ? config->wait_shards : cpus) *
					  WAIT_OCTAVES },
		[TABLE_SPAN_SUMS] = { object->maps.span_sums, run->needs & NEEDS_SPANS ?
								      SPAN_SUM_SLOTS :
							      config->sockets ? SOCKET_SUM_SLOTS :
										1 },
		[TABLE_PATHS] = { object->maps.paths, run->needs & NEEDS_OBJECTS ? PATH_SLOTS : 1 },
		[TABLE_ENDPOINTS] = { object->maps.endpoints, ENDPOINT_SLOTS, SOCKET_SIDES },
		[TABLE_SLEEP_STACKS] = { object->maps.sleep_stacks, SLEEP_STACK_SLOTS,
					 RUNTIME_LOCKS },
	};

	for (int table = 0; table < TABLES; table++) {
		u32 size = tables[table].size, fixed = tables[table].fixed;

		core->regions[table] = config->regions[table] =
			(struct core_region){ base, size, fixed };
		bpf_map__set_max_entries(tables[table].map, size + fixed);
		base += size + fixed;
	}
	bpf_map__set_max_entries(object->maps.keys, base);
	bpf_map__set_max_entries(object->maps.next_owned, core->regions[TABLE_BINS + 1].base);
}

static void configure(struct core *core, const struct config *run)
{
	struct core_config *config = &core->object->rodata->config;
	const struct member_rule *rule = &run->target->rule;

	config->rule = *rule;
	for (u32 i = 0; i < rule->name_count; i++) {
		config->names_starting_with[(u8)rule->names[i][0]] |= (u16)(1U << i);
		config->name_lengths[i] = (u8)strlen(rule->names[i]);
		config->longest_name = max_u64(config->longest_name, config->name_lengths[i]);
	}
	config->wait_shards = core->cpu_count > MOST_OWN_WAIT_SHARDS ? SHARED_WAIT_SHARDS : 0;
	config->clocks = run->needs & NEEDS_LATENCIES || run->plan.probes.count;
	config->locked_down = machine_locked_down();
	config->sockets = !run->no_requests && !config->locked_down && !core->refused.sockets;
	size_tables(core, run);
	config->classes = *call_classes();
	config->threads = run->threads;
	config->args = run->args;
	config->yardsticks = run->is_saved;
	config->downstream = run->downstream;
	config->tick_ns = (u32)machine_tick_ns();
	config->nested = run->target->nested;
	config->discovers =
		(rule->kind == TARGET_NAME && (config->nested || config->locked_down)) ||
		((rule->kind == TARGET_CGROUP || rule->kind == TARGET_ALL) && config->nested);
	core->object->bss->state.command_pid = (u32)run->target->command.pid;

	bpf_map__set_max_entries(core->object->maps.cpus, core->cpu_count);
	bpf_map__set_max_entries(core->object->maps.seeds, core_process_slots(core));
	/* All of a large target's processes can exit before the loader gets a CPU. */
	bpf_map__set_max_entries(core->object->maps.events,
				 run->args ? 4 * RING_SIZE :
					     core_process_slots(core) / LEAST_PROCESS_SLOTS *
						     RING_SIZE);
	bpf_map__set_max_entries(core->object->maps.scratches, run->target->rule.long_names ?
								       SCRATCHES :
							       run->failed ? SCRATCH_FAILED + 1 :
									     SCRATCH_EXEC + 1);
	bpf_program__set_autoload(core->object->progs.on_failure, run->failed);
	configure_cgroup(core, run->target);
}

static int map_tables(struct core *core, bool threads)
{
	const struct core_bpf *object = core->object;
	int result = 0;

	core->state = &object->bss->state;
	core->keys = core_map_array(core, object->maps.keys, &result);
	core->processes = core_map_array(core, object->maps.processes, &result);
	core->cpus = core_map_array(core, object->maps.cpus, &result);
	core->counters[TABLE_CELLS] = core_map_array(core, object->maps.cells, &result);
	core->counters[TABLE_BINS] = core_map_array(core, object->maps.bins, &result);
	core->counters[TABLE_PARTS] = core_map_array(core, object->maps.parts, &result);
	core->counters[TABLE_SPAN_SUMS] = core_map_array(core, object->maps.span_sums, &result);
	core->next_owned = core_map_array(core, object->maps.next_owned, &result);
	core->paths = core_map_array(core, object->maps.paths, &result);
	core->sleep_stacks = core_map_array(core, object->maps.sleep_stacks, &result);
	core->threads = threads ? core_map_array(core, object->maps.threads, &result) : NULL;
	if (bpf_map__autocreate(object->maps.group_placements))
		core->placements = core_map_array(core, object->maps.group_placements, &result);
	core->sum_batch = core_map_array(core, object->maps.sum_batches, &result);
	return result;
}

/*
 * The hooks on one tracepoint run in the order that they were attached. core->programs lists the
 * views' programs first, so their early hooks run before the core's.
 */
static int attach(struct core *core)
{
	const struct listed_program *listed;
	int result = 0;

	for_each_listed(listed, core)
		if (!result && listed->spec->role == PROGRAM_EARLY_HOOK)
			result = core_attach(core, listed->program);
	if (!result)
		result = core_bpf__attach(core->object);
	for (enum view_id id = 0; !result && id < VIEWS; id++)
		if (core->views[id] && core->views[id]->attach)
			result = core->views[id]->attach(core);
	return result ? result : preemption_attach(core);
}

static int choose_hooks(struct core *core, const struct config *config, struct error *error)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	bool wakeups = config->needs & NEEDS_WAKEUPS, delays;
	int result = 0;

	if (!kernel && files_spare(MANY_FILES, error))
		return -EMFILE;
	if (!kernel && access("/sys/kernel", F_OK))
		return error_set(error, -ENOENT, "mount it: mount -t sysfs none /sys",
				 "BPF needs /sys, which is not mounted");
	if (!kernel)
		return error_set(error, -ENOENT, "use a kernel built with CONFIG_DEBUG_INFO_BTF",
				 "the kernel has no BTF (/sys/kernel/btf/vmlinux)");
	delays = feature_field(kernel, "sched_entity", "sched_delayed"); /* see wakeups.bpf.h */
	bpf_program__set_autoload(core->object->progs.on_sleeper_moved, delays && !wakeups);
	bpf_program__set_autoload(core->object->progs.on_wakeup, delays && !wakeups);
	bpf_program__set_autoattach(core->object->progs.on_wakeup, false);
	core->has_quotas = feature_field(kernel, "cfs_rq", "throttled_clock_pelt_time");
	core->has_steal = feature_field(kernel, "rq", "prev_steal_time");
	core->clock_has_steal = !feature_field(kernel, "rq", "prev_steal_time_rq");
	core->clock_lacks_irqs = feature_field(kernel, "rq", "prev_irq_time");
	for (enum view_id id = 0; !result && id < VIEWS; id++)
		if (core->views[id] && core->views[id]->prepare)
			result = core->views[id]->prepare(core, kernel, config, error);
	preemption_prepare(core);
	if (!result)
		result = hrtimer_prepare(core, kernel, config->hrtimer, error);
	if (!result)
		result = attach_prepare(core, kernel, config, error);
	btf__free(kernel);
	return result;
}

static int load_and_attach(struct core *core, const struct config *config,
			   struct probe_results *probes, struct error *error)
{
	struct bpf_program *program;
	int result;

	core->cpu_count = machine_possible_cpus();
	core->object = core_bpf__open();
	if (!core->object)
		return refusal_explain("open", -errno, error);
	configure(core, config);
	views_configure(core, config);
	for (size_t i = 0; i < ARRAY_SIZE(core_programs); i++)
		core_list_program(core, &core_programs[i]);
	result = choose_hooks(core, config, error);
	if (result)
		return result;
	refusal_listen();
	result = core_bpf__load(core->object);
	if (!result)
		result = map_tables(
			core, config->threads || config->needs & (NEEDS_STACKS | NEEDS_OPEN_CALLS));
	if (!result)
		result = core_run(core->object->progs.find_own_pid, -1);
	if (result)
		return refusal_explain("load", result, error);
	bpf_object__for_each_program(program, core->object->obj)
		if (bpf_program__autoload(program))
			debug("loaded the BPF program %s; the verifier processed %u instructions",
			      bpf_program__name(program),
			      core_program_info(program).verified_insns);
	result = attach(core);
	if (result)
		return refusal_explain("attach", result, error);
	result = hrtimer_attach(core, config->hrtimer, error);
	return result ? result : attach_probes(core, &config->plan, probes, error);
}

/* Verifying takes most of the start-up, so one hrtimer source is loaded at a time. */
int core_open(struct core *core, const struct config *config, struct probe_results *probes,
	      struct error *error)
{
	int result = config->needs & NEEDS_CALL_PATHS ?
			     error_set(error, -ENOTSUP, "allow ftrace", "BPF draws no call tree") :
			     refusal_foresee(error);

	if (!result)
		result = check_lockdown(config, error);
	if (result)
		return result;
	refusal_listen();
	for (;;) {
		struct core_refusals refused;

		result = load_and_attach(core, config, probes, error);
		if (!core->retry)
			return result;
		refused = core->refused;
		core_close(core);
		memset(core, 0, sizeof(*core));
		core->refused = refused;
	}
}

void core_close(struct core *core)
{
	const struct iovec *mapping;
	struct bpf_link *link;

	coverage_close(core->coverage);
	vec_for_each(link, &core->links)
		bpf_link__destroy(link);
	vec_clear(&core->links, NULL);
	vec_for_each(mapping, &core->mappings)
		munmap(mapping->iov_base, mapping->iov_len);
	vec_clear(&core->mappings, free);
	core_bpf__destroy(core->object);
}
