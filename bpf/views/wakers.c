// SPDX-License-Identifier: MIT
/* The loader's part of --wakers. */
#include "bpf/host/features.h"
#include "bpf/host/sleeps.h"
#include "stats/wakers.h"

/* The bits of preempt_count for hardware interrupts and NMIs. */
#define HARDIRQ_BITS 0x00ff0000U
#define MOVED_HARDIRQ_BITS 0x7f000000U /* since interrupt disabling is counted below them */

#ifdef __x86_64__
/* From Linux 6.2 to 6.14 the count is a field of pcpu_hot. */
static bool find_preempt_count(const struct btf *kernel, s64 *offset)
{
	long queue = feature_per_cpu_offset(kernel, "runqueues");
	long count = feature_per_cpu_offset(kernel, "__preempt_count");
	long hot = feature_per_cpu_offset(kernel, "pcpu_hot");

	if (count < 0 && hot >= 0)
		count = hot + (long)sizeof(void *); /* it follows current_task */
	*offset = count - queue;
	return queue >= 0 && count >= 0;
}
#else
static bool find_preempt_count(const struct btf *kernel, s64 *offset)
{
	return true;
}
#endif

static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	struct core_config *config = &core->object->rodata->config;

	config->hardirq_mask = feature_per_cpu_offset(kernel, "local_interrupt_disable_state") < 0 ?
				       HARDIRQ_BITS :
				       MOVED_HARDIRQ_BITS;
	if (!find_preempt_count(kernel, &config->preempt_count_offset))
		return error_set(error, -ENOTSUP, "use --backend ftrace",
				 "--wakers needs per-CPU variables, which the kernel's BTF lacks");
	return 0;
}

static int add_sum(const struct core *core, struct ledger *ledger, struct aggregate_key key,
		   struct core_object object, const struct sum_value *value)
{
	int number = sleeps_number_object(core, ledger, object);

	return number < 0 ? number :
			    ledger_add_wakeups(ledger, key, (u32)number, value->sum, value->count);
}

const struct bpf_view wakers_bpf_view = {
	.programs = { { "wakers_hr_exit", PROGRAM_EARLY_HOOK },
		      { "wakers_wheel_exit", PROGRAM_EARLY_HOOK },
		      { "wakers_hr_entry", PROGRAM_HOOK },
		      { "wakers_wheel_entry", PROGRAM_HOOK },
		      { "wakers_waking", PROGRAM_HOOK },
		      { "wakers_switch", PROGRAM_HOOK },
		      { "wakers_boundary", PROGRAM_AT_BOUNDARY } },
	.maps = { { "wakers_threads", MAP_PER_THREAD },
		  { "wakers_timers", MAP_PER_CPU },
		  { "span_wakers", MAP_PER_THREAD_FOR_SPANS } },
	.prepare = prepare,
	.add_sum = add_sum,
};
