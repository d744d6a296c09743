// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The core object: who is a member, their time on and waiting for each CPU, and the other views. */
#include "bpf/kernel/lifecycle.bpf.h"
#include "bpf/kernel/probes.bpf.h"
#include "bpf/kernel/slices.bpf.h"
#include "bpf/kernel/snapshot.bpf.h"

/* The registry of the views. */
#include "bpf/views/blame_hooks.bpf.h"
#include "bpf/views/budget_hooks.bpf.h"
#include "bpf/views/callbacks.bpf.h"
#include "bpf/views/chain_hooks.bpf.h"
#include "bpf/views/group_hooks.bpf.h"
#include "bpf/views/profile_hooks.bpf.h"
#include "bpf/views/request_scans.bpf.h"
#include "bpf/views/sleep_hooks.bpf.h"
#include "bpf/views/syscall_hooks.bpf.h"
#include "bpf/views/wakers_hooks.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_switch")
int on_switch(const u64 *args)
{
	struct task_struct *prev = (struct task_struct *)args[1];
	struct task_struct *next = (struct task_struct *)args[2];
	struct core_cpu *cpu;
	u32 cpu_id, prev_listed, next_listed;
	u64 now;

	discover(prev, true);
	discover(next, false);
	prev_listed = *filter_of(prev->tgid);
	next_listed = *filter_of(next->tgid);
	if (!(prev_listed | next_listed))
		return 0;
	now = bpf_ktime_get_ns();
	cpu_id = bpf_get_smp_processor_id();
	cpu = cpus_at(cpu_id);
	if (!cpu)
		return 0;
	now = time_loop(cpu, now);
	cpu->departed = SLOT_MISSING;
	if (prev_listed)
		switch_out(cpu, cpu_id, prev, (u8)args[0], now);
	if (next_listed) {
		u64 used_at = slice_time(cpu->slice);

		switch_in(cpu, cpu_id, next, now);
		time_cold_hook(cpu, used_at, now);
	}
	if (view_is_on(VIEW_PROFILE))
		profile_after_switch(cpu, prev);
	return 0;
}

static __always_inline enum cpu_context irq_context(int irq)
{
	bool timer = config.timer_irq >= 0 && irq == config.timer_irq;

	return timer ? CPU_HRTIMER : CPU_IRQ;
}

/*
 * The loader also runs this on another CPU, with IRQ_BOUNDARY, to charge the open slice there up to
 * the boundary. A separate program for that would make loading a tenth slower.
 */
SEC("raw_tp/irq_handler_entry")
int on_irq_entry(const u64 *args)
{
	int irq = (int)args[0];

	if (unlikely(irq == IRQ_BOUNDARY))
		check_slice();
	return enter_interrupt(irq == IRQ_BOUNDARY ? EDGE_NONE : EDGE_ENTER, irq_context(irq));
}

SEC("tp_btf/irq_handler_exit")
int on_irq_exit(const u64 *args)
{
	return leave_interrupt(irq_context((int)args[0]));
}

SEC("tp_btf/softirq_entry")
int on_soft_entry(const void *unused)
{
	return on_softirq(EDGE_ENTER);
}

SEC("tp_btf/softirq_exit")
int on_soft_exit(const void *unused)
{
	return on_softirq(EDGE_LEAVE);
}

/* The loader attaches one of these pairs. */
#define HRTIMER_HOOKS(name, entry_section, exit_section)         \
	SEC(entry_section)                                       \
	int name##_entry(const void *unused)                     \
	{                                                        \
		return enter_interrupt(EDGE_ENTER, CPU_HRTIMER); \
	}                                                        \
	SEC(exit_section)                                        \
	int name##_exit(const void *unused)                      \
	{                                                        \
		return leave_interrupt(CPU_HRTIMER);             \
	}

HRTIMER_HOOKS(fentry, "?fentry/hrtimer_interrupt", "?fexit/hrtimer_interrupt")
HRTIMER_HOOKS(kprobe, "?kprobe/hrtimer_interrupt", "?kretprobe/hrtimer_interrupt")
HRTIMER_HOOKS(timer, "?tp_btf/local_timer_entry", "?tp_btf/local_timer_exit")
