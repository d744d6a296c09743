// SPDX-License-Identifier: MIT
#include "bpf/host/attach.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/host/coverage.h"
#include "bpf/host/features.h"
#include "names/tracepoints.h"
#include "stats/syscall_name.h"
#include "util/machine.h"

#define NEEDS_KPROBES "use a kernel with fentry or kprobes, or probe a user function"

static struct bpf_program *trampoline_program(const struct core *core, u32 pair, bool on_return)
{
	char name[16];

	snprintf(name, sizeof(name), "%s_%u", on_return ? "leave" : "enter", pair);
	return core_program(core, name);
}

/* The program that is bound to a kernel probe, or NULL. */
static struct bpf_program *trampoline_for(const struct core *core, const struct probe *probe)
{
	for (u32 pair = 0; pair < FENTRY_PAIRS; pair++)
		if (core->trampolines[probe->on_return][pair] == probe)
			return trampoline_program(core, pair, probe->on_return);
	return NULL;
}

/*
 * fexit is preferred, because a kretprobe misses returns while many tasks sleep in its function. A
 * plan lists its functions' probes first, so a function's entry and return probes always get the
 * same mechanism.
 */
static int prepare_kernel(struct core *core, const struct btf *kernel, const struct probe *probe,
			  struct error *error)
{
	struct error refusal = { "fentry is for the first 16 kernel functions" }, second;
	u32 pair = 0;

	if (core->refused.trampolines) {
		refusal = (struct error){ "the kernel cannot attach fentry programs" };
		pair = FENTRY_PAIRS;
	}
	while (pair < FENTRY_PAIRS && core->trampolines[probe->on_return][pair])
		pair++;
	if (pair < FENTRY_PAIRS &&
	    !feature_fentry(kernel, probe->name, core->object->rodata->config.nested, NEEDS_KPROBES,
			    &refusal)) {
		struct bpf_program *program = trampoline_program(core, pair, probe->on_return);

		core->trampolines[probe->on_return][pair] = probe;
		core->object->rodata->config.fentry_cookies[probe->on_return][pair] = probe->cookie;
		core_load_unattached(program);
		bpf_program__set_attach_target(program, 0, probe->name);
		return 0;
	}
	bpf_program__set_autoload(core->object->progs.on_probe, true);
	if (!machine_kprobes(NEEDS_KPROBES, &second))
		return 0;
	return error_set(error, -ENOTSUP, NEEDS_KPROBES, "cannot probe %s: %s, and %s", probe->name,
			 refusal.cause, second.cause);
}

/* Where on_raw_syscall() looks for a tracepoint's cookie, or NULL if it does not handle @probe. */
static u64 *raw_syscall_cookie(const struct core *core, const struct probe *probe)
{
	struct core_config *config = &core->object->rodata->config;
	bool leaving = !strncmp(probe->name, "sys_exit_", strlen("sys_exit_"));
	int number;

	if (!config->perf_hooks || strcmp(probe->group, "syscalls") != 0)
		return NULL;
	number = syscall_number_of(probe->name + strlen(leaving ? "sys_exit_" : "sys_enter_"));
	return number >= 0 && number < PROBED_SYSCALLS ? &config->syscall_cookies[leaving][number] :
							 NULL;
}

static void prepare_tracepoint(const struct core *core, const struct probe *probe)
{
	const struct core_bpf *object = core->object;
	u64 *cookie = raw_syscall_cookie(core, probe);

	if (cookie)
		*cookie |= probe->cookie;
	bpf_program__set_autoload(
		cookie ? object->progs.on_raw_syscall : object->progs.on_tracepoint, true);
}

int attach_prepare(struct core *core, const struct btf *kernel, const struct config *config,
		   struct error *error)
{
	const struct probe_plan *plan = &config->plan;
	const struct probe *probe;

	bpf_map__set_max_entries(core->object->maps.planned_probes, (u32)plan->probes.count + 1);
	vec_for_each(probe, &plan->probes) {
		int result = probe->kind == PROBE_KERNEL ?
				     prepare_kernel(core, kernel, probe, error) :
				     0;

		if (result)
			return result;
		if (probe->cookie & HIT_GO && machine_locked_down())
			return error_set(error, -EPERM, "boot without lockdown=confidentiality",
					 "kernel lockdown keeps BPF from following goroutines");
		if (probe->kind == PROBE_TRACEPOINT)
			prepare_tracepoint(core, probe);
	}
	return coverage_prepare(core, config, error);
}

int core_keep_link(struct core *core, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (!vec_push(&core->links, link))
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

/* @index is @probe's in the plan. */
static int attach_kernel(struct core *core, const struct probe *probe, size_t index)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = index, .retprobe = probe->on_return);
	const struct bpf_program *trampoline = trampoline_for(core, probe);
	int result;

	if (!trampoline)
		return core_keep_link(core,
				      bpf_program__attach_kprobe_opts(core->object->progs.on_probe,
								      probe->name, &options));
	/* Before Linux 6.4, arm64 loads such a program and then cannot attach it. */
	result = core_keep_link(core, bpf_program__attach(trampoline));
	if (result && result != -EMFILE && result != -ENOMEM)
		core->refused.trampolines = core->retry = true;
	return result;
}

int attach_tracepoint(struct core *core, const struct bpf_program *program, u64 id, u64 cookie)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .size = sizeof(event),
					 .config = id };
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link;

	if (fd < 0)
		return -errno;
	link = bpf_program__attach_perf_event_opts(program, fd, &options);
	if (!link) {
		int cause = errno;

		close(fd);
		return -cause;
	}
	/* The program runs on every CPU even so. Enabled, the event would only add its counting. */
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return core_keep_link(core, link);
}

static int attach_raw_syscalls(struct core *core, struct error *error)
{
	static const char *const events[] = { "sys_enter", "sys_exit" };
	const struct bpf_program *program = core->object->progs.on_raw_syscall;

	for (u64 leaving = 0; bpf_program__autoload(program) && leaving < 2; leaving++) {
		u64 id;
		int result = tracepoint_find("raw_syscalls", events[leaving], &id, error);

		if (result)
			return result;
		result = attach_tracepoint(core, program, id, leaving);
		if (result)
			return probe_failure(events[leaving], result, error);
	}
	return 0;
}

static int store_probes(const struct core *core, const struct probe_plan *plan)
{
	int map = bpf_map__fd(core->object->maps.planned_probes);

	for (u32 i = 0; i < plan->probes.count; i++) {
		const struct probe *probe = plan->probes.items[i];
		struct planned_probe planned = { probe->cookie, probe->next };

		if (bpf_map_update_elem(map, &i, &planned, BPF_ANY))
			return -errno;
	}
	return 0;
}

int attach_probes(struct core *core, const struct probe_plan *plan, struct probe_results *results,
		  struct error *error)
{
	int result = store_probes(core, plan);

	if (result)
		return probe_failure("anything", result, error);
	plan_announce(plan);
	result = core->coverage ? coverage_attach(core->coverage, error) : 0;
	if (result)
		return result;
	for (size_t i = 0; i < plan->probes.count; i++) {
		const struct probe *probe = plan->probes.items[i];

		result = probe->kind == PROBE_KERNEL ? attach_kernel(core, probe, i) : 0;
		if (probe->kind == PROBE_TRACEPOINT && !raw_syscall_cookie(core, probe))
			result = attach_tracepoint(core, core->object->progs.on_tracepoint,
						   probe->offset, probe->cookie);
		if (result)
			return probe_failure(probe->name, result, error);
		if (probe->kind == PROBE_KERNEL && !trampoline_for(core, probe) &&
		    probe->cookie & HIT_LEAVE &&
		    bitset_add(&results->kretprobes, hit_function(probe->cookie)))
			return error_no_memory(error);
	}
	return attach_raw_syscalls(core, error);
}
