// SPDX-License-Identifier: MIT
#include "bpf/host/preemption.h"

#include "bpf/host/attach.h"
#include "bpf/host/trial.h"
#include "symbols/tracepoints.h"

static const struct hook {
	const char *typed;
	const char *through_perf;
	const char *group;
	const char *event;
} hooks[PERF_HOOKS] = {
	{ "on_rename", "on_exec_rename_perf", "task", "task_rename" },
	{ "on_exec", "on_exec_perf", "sched", "sched_process_exec" },
	{ "on_failure", "on_failure_perf", "raw_syscalls", "sys_exit" },
	{ "on_call_exit", "on_call_exit_perf", "raw_syscalls", "sys_exit" },
	{ "on_call_entry", "on_call_entry_perf", "raw_syscalls", "sys_enter" },
	{ "on_chain_exit", "on_chain_exit_perf", "sched", "sched_process_exit" },
};

static bool find_tracepoints(struct core *core)
{
	for (size_t i = 0; i < PERF_HOOKS; i++) {
		struct error error;

		if (bpf_program__autoload(core_program(core, hooks[i].typed)) &&
		    tracepoint_find(hooks[i].group, hooks[i].event, &core->perf_hook_ids[i],
				    &error)) {
			debug("%s", error.cause);
			return false;
		}
	}
	return true;
}

void preemption_prepare(struct core *core)
{
	struct core_config *config = &core->object->rodata->config;

	if (!trial_hooks_preemptible())
		return;
	config->perf_hooks = !core->refused.perf_hooks && find_tracepoints(core);
	config->preemptible_hooks = !config->perf_hooks;
	debug("the kernel may preempt hooks, %s",
	      config->perf_hooks ? "so they go through perf events" : "and then skips others");
	if (!config->perf_hooks)
		return;
	for (size_t i = 0; i < PERF_HOOKS; i++) {
		bpf_program__set_autoload(core_program(core, hooks[i].through_perf),
					  core->perf_hook_ids[i]);
		bpf_program__set_autoload(core_program(core, hooks[i].typed), false);
	}
	/* A perf event's record does not lead to the task, which a rename to a NAME needs. */
	bpf_program__set_autoload(core->object->progs.on_rename, config->rule.kind == TARGET_NAME);
}

int preemption_attach(struct core *core)
{
	for (size_t i = 0; i < PERF_HOOKS; i++) {
		const struct bpf_program *program = core_program(core, hooks[i].through_perf);
		int result = bpf_program__autoload(program) ?
				     attach_tracepoint(core, program, core->perf_hook_ids[i], 0) :
				     0;

		if (result) {
			core->refused.perf_hooks = core->retry = true;
			return result;
		}
	}
	return 0;
}
