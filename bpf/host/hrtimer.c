// SPDX-License-Identifier: MIT
#include "bpf/host/hrtimer.h"

#include <string.h>

#include "bpf/host/features.h"
#include "util/machine.h"

static int probe_fentry(const struct btf *kernel, struct error *error)
{
	return feature_fentry(kernel, "hrtimer_interrupt", OTHER_SOURCE, error);
}

static int probe_kprobe(const struct btf *kernel, struct error *error)
{
	return machine_kprobes(OTHER_SOURCE, error);
}

static int probe_local_timer(const struct btf *kernel, struct error *error)
{
	if (btf__find_by_name_kind(kernel, "btf_trace_local_timer_entry", BTF_KIND_TYPEDEF) < 0)
		return error_set(error, -ENOENT, OTHER_SOURCE,
				 "the kernel has no local_timer tracepoints");
	return machine_local_timer(error);
}

/* Best first. The last resort, irq_handler, needs no program of its own. */
static const struct hooks {
	const char *name;
	int (*probe)(const struct btf *kernel, struct error *error);
	const char *programs[2]; /* the exit comes first, so that no entry is left without one */
} sources[] = {
	{ "fentry", probe_fentry, { "fentry_exit", "fentry_entry" } },
	{ "kprobe", probe_kprobe, { "kprobe_exit", "kprobe_entry" } },
	{ "local_timer", probe_local_timer, { "timer_exit", "timer_entry" } },
};

int hrtimer_prepare(struct core *core, const struct btf *kernel, const char *wanted,
		    struct error *error)
{
	int result = 0, irq = -1;
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		bool tried = wanted ? !strcmp(wanted, sources[i].name) :
				      !any && i >= core->refused.hrtimers;
		int failure = tried ? sources[i].probe(kernel, error) : 0;

		if (failure)
			debug("no hrtimer from %s: %s", sources[i].name, error->cause);
		if (failure && wanted)
			result = failure;
		any |= tried && !failure;
		for (int end = 0; end < 2; end++) {
			struct bpf_program *program = core_program(core, sources[i].programs[end]);

			bpf_program__set_autoload(program, tried && !failure);
			bpf_program__set_autoattach(program, false);
		}
	}

	if (!wanted || !strcmp(wanted, "irq_handler"))
		irq = machine_timer_irq(error);
	else if (!any && !result)
		return error_set(error, -EINVAL, OTHER_SOURCE,
				 "BPF has no hrtimer source called %s", wanted);
	core->object->rodata->config.timer_irq = irq;
	return result || any || !wanted || irq >= 0 ? result : irq;
}

static int refuse(struct core *core, u32 source, const char *wanted, int cause, struct error *error)
{
	error_set(error, -cause, OTHER_SOURCE, "cannot attach %s to the timer: %s",
		  sources[source].name, strerror(cause));
	debug("%s", error->cause);
	core->refused.hrtimers = source + 1;
	core->retry = !wanted;
	return -cause;
}

int hrtimer_attach(struct core *core, const char *wanted, struct error *error)
{
	for (u32 i = 0; i < ARRAY_SIZE(sources); i++) {
		for (int end = 0; end < 2; end++) {
			struct bpf_program *program = core_program(core, sources[i].programs[end]);
			struct bpf_link **link = core_link(core, program);

			if (!bpf_program__autoload(program))
				continue;
			*link = bpf_program__attach(program);
			if (!*link)
				return refuse(core, i, wanted, errno, error);
			core->hrtimer = sources[i].name;
		}
	}
	if (!core->hrtimer && core->object->rodata->config.timer_irq >= 0) {
		core->state->timer_irq_used = true;
		core->hrtimer = "irq_handler";
	}
	return 0;
}
