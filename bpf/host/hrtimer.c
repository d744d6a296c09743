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
	const char *entry;
	const char *exit;
} sources[] = {
	{ "fentry", probe_fentry, "fentry_entry", "fentry_exit" },
	{ "kprobe", probe_kprobe, "kprobe_entry", "kprobe_exit" },
	{ "local_timer", probe_local_timer, "timer_entry", "timer_exit" },
};

bool hrtimer_owns(const struct core *core, const struct bpf_program *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (program == core_program(core, sources[i].entry) ||
		    program == core_program(core, sources[i].exit))
			return true;
	return false;
}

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
		bpf_program__set_autoload(core_program(core, sources[i].entry), tried && !failure);
		bpf_program__set_autoload(core_program(core, sources[i].exit), tried && !failure);
	}

	if (!wanted || !strcmp(wanted, "irq_handler"))
		irq = machine_timer_irq(error);
	else if (!any && !result)
		return error_set(error, -EINVAL, OTHER_SOURCE,
				 "BPF has no hrtimer source called %s", wanted);
	core->object->rodata->config.timer_irq = irq;
	return result || any || !wanted || irq >= 0 ? result : irq;
}

static int attach_pair(struct core *core, const struct hooks *source, struct error *error)
{
	/* The exit first, so that no entry is left without one. */
	struct bpf_link *exit = bpf_program__attach(core_program(core, source->exit));
	struct bpf_link *entry =
		exit ? bpf_program__attach(core_program(core, source->entry)) : NULL;
	int cause = errno;

	if (!entry) {
		bpf_link__destroy(exit);
		return error_set(error, -cause, OTHER_SOURCE, "cannot attach %s to the timer: %s",
				 source->name, strerror(cause));
	}
	core->hrtimer_links[0] = entry;
	core->hrtimer_links[1] = exit;
	core->hrtimer = source->name;
	return 0;
}

int hrtimer_attach(struct core *core, const char *wanted, struct error *error)
{
	for (u32 i = 0; i < ARRAY_SIZE(sources); i++) {
		int result = bpf_program__autoload(core_program(core, sources[i].entry)) ?
				     attach_pair(core, &sources[i], error) :
				     0;

		if (!result)
			continue;
		debug("%s", error->cause);
		core->refused.hrtimers = i + 1;
		core->retry = !wanted;
		return result;
	}
	if (!core->hrtimer && core->object->rodata->config.timer_irq >= 0) {
		core->state->timer_irq_used = true;
		core->hrtimer = "irq_handler";
	}
	return 0;
}
