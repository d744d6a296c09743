// SPDX-License-Identifier: MIT
#include "bpf/host/hrtimer.h"

#include <string.h>

#include "bpf/host/features.h"
#include "util/machine.h"

enum {
	BY_FENTRY,
	BY_KPROBE,
	BY_LOCAL_TIMER
};

/* Best first. The last resort, irq_handler, needs no program of its own. */
static const struct {
	const char *name;
	const char *programs[2]; /* the exit comes first, so that no entry is left without one */
} sources[] = {
	[BY_FENTRY] = { "fentry", { "fentry_exit", "fentry_entry" } },
	[BY_KPROBE] = { "kprobe", { "kprobe_exit", "kprobe_entry" } },
	[BY_LOCAL_TIMER] = { "local_timer", { "timer_exit", "timer_entry" } },
};

static int check_source(u32 source, const struct btf *kernel, bool nested, struct error *error)
{
	if (source == BY_FENTRY)
		return feature_fentry(kernel, "hrtimer_interrupt", nested, OTHER_SOURCE, error);
	if (source == BY_KPROBE)
		return machine_kprobes(OTHER_SOURCE, error);
	if (btf__find_by_name_kind(kernel, "btf_trace_local_timer_entry", BTF_KIND_TYPEDEF) < 0)
		return error_set(error, -ENOENT, OTHER_SOURCE,
				 "the kernel has no local_timer tracepoints");
	return machine_local_timer(error);
}

int hrtimer_prepare(struct core *core, const struct btf *kernel, const char *wanted,
		    struct error *error)
{
	s32 *irq = &core->object->rodata->config.timer_irq;

	*irq = -1;
	for (u32 i = core->refused.hrtimers; i < ARRAY_SIZE(sources); i++) {
		int result;

		if (wanted && strcmp(wanted, sources[i].name) != 0)
			continue;
		result = check_source(i, kernel, core->object->rodata->config.nested, error);
		if (!result) {
			core->hrtimer = sources[i].name;
			core_load_unattached(core_program(core, sources[i].programs[0]));
			core_load_unattached(core_program(core, sources[i].programs[1]));
			return 0;
		}
		debug("no hrtimer from %s: %s", sources[i].name, error->cause);
		if (wanted)
			return result;
	}
	if (wanted && strcmp(wanted, "irq_handler") != 0)
		return error_set(error, -EINVAL, OTHER_SOURCE,
				 "BPF has no hrtimer source called %s", wanted);
	*irq = machine_timer_irq(error);
	core->hrtimer = *irq < 0 ? NULL : "irq_handler";
	return wanted && *irq < 0 ? *irq : 0;
}

int hrtimer_attach(struct core *core, const char *wanted, struct error *error)
{
	for (u32 i = 0; i < ARRAY_SIZE(sources); i++) {
		int result = 0;

		for (int end = 0; !result && core->hrtimer == sources[i].name && end < 2; end++)
			result = core_attach(core, core_program(core, sources[i].programs[end]));
		if (!result)
			continue;
		error_set(error, result, OTHER_SOURCE, "cannot attach %s to the timer: %s",
			  core->hrtimer, strerror(-result));
		debug("%s", error->cause);
		core->refused.hrtimers = i + 1;
		core->retry = !wanted;
		return result;
	}
	return 0;
}
