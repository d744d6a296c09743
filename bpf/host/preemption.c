// SPDX-License-Identifier: MIT
#include "bpf/host/preemption.h"

#include <stdio.h>

#include "bpf/host/attach.h"
#include "bpf/host/trial.h"
#include "names/tracepoints.h"

/* The perf-event form of a PREEMPTIBLE_HOOK. */
static struct bpf_program *perf_form(const struct core *core, const struct listed_program *listed)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_perf", listed->spec->name);
	return core_program(core, name);
}

static bool find_tracepoints(const struct core *core)
{
	struct listed_program *listed;
	struct error error;

	vec_for_each(listed, &core->programs) {
		const struct view_program *spec = listed->spec;

		if (spec->event && bpf_program__autoload(listed->program) &&
		    tracepoint_find(spec->group, spec->event, &listed->tracepoint, &error)) {
			debug("%s", error.cause);
			return false;
		}
	}
	return true;
}

void preemption_prepare(struct core *core)
{
	struct core_config *config = &core->object->rodata->config;
	const struct listed_program *listed;

	if (!trial_hooks_preemptible())
		return;
	config->perf_hooks = !core->refused.perf_hooks && find_tracepoints(core);
	config->preemptible_hooks = !config->perf_hooks;
	debug("the kernel may preempt hooks, %s",
	      config->perf_hooks ? "so they go through perf events" : "and then skips others");
	if (!config->perf_hooks)
		return;
	vec_for_each(listed, &core->programs) {
		if (!listed->tracepoint)
			continue;
		bpf_program__set_autoload(perf_form(core, listed), true);
		bpf_program__set_autoload(listed->program, false);
	}
	/* Matching a rename against a NAME needs the task, which a perf event's record lacks. */
	bpf_program__set_autoload(core->object->progs.on_rename, config->rule.kind == TARGET_NAME);
}

int preemption_attach(struct core *core)
{
	const struct listed_program *listed;
	int result = 0;

	if (!core->object->rodata->config.perf_hooks)
		return 0;
	vec_for_each(listed, &core->programs) {
		if (!result && listed->tracepoint)
			result = attach_tracepoint(core, perf_form(core, listed),
						   listed->tracepoint, 0);
	}
	if (result)
		core->refused.perf_hooks = core->retry = true;
	return result;
}
