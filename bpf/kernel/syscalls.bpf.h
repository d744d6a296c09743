/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks of --syscalls. */
#ifndef BPF_KERNEL_SYSCALLS_BPF_H
#define BPF_KERNEL_SYSCALLS_BPF_H

#include "bpf/kernel/latency.bpf.h"
#include "bpf/kernel/slices.bpf.h"

/* The exec that makes a process a member counts as a call of its own, from that moment on. */
static __noinline void enter_joining_exec(struct task_struct *task, u64 now)
{
	struct core_extra *extra = extras_at(running_slots(task).thread);

	if (extra)
		call_enter(&extra->call, syscall_abi(task), (u32)syscall_number(task_regs(task)),
			   &extra->clock, now);
}

/*
 * Inlined, unlike a switch's: with return thunks, a call costs a member more than it saves the
 * rest.
 */
static __always_inline void enter_call(long number)
{
	const struct task_struct *task = current_task();
	struct core_extra *extra =
		maybe_member(task) ? extras_at(running_slots(task).thread) : NULL;

	if (extra)
		call_enter(&extra->call, syscall_abi(task), (u32)number, &extra->clock,
			   bpf_ktime_get_ns());
}

/* Only a hook that can be preempted needs a lock to have its CPU's parts to itself. */
static __always_inline void record_call(const struct core_extra *extra, long result, u64 now)
{
	struct core_cpu *cpu = config.preemptible_hooks ? this_cpu() : NULL;
	bool own = !config.preemptible_hooks || cpu_try_lock(cpu, LOCK_SYSCALL_PARTS);

	latency_record((struct destination){ call_subject(&extra->call, result), own },
		       call_sample(&extra->call, &extra->clock, now));
	if (own)
		cpu_unlock(cpu, LOCK_SYSCALL_PARTS);
}

static __always_inline void leave_member_call(struct task_struct *task, long result)
{
	u64 now = bpf_ktime_get_ns();
	struct running running = running_slots(task);
	const struct core_process *process = processes_at(running.process);
	struct core_extra *extra = extras_at(running.thread);
	enum call_end end;

	if (!extra || !is_member(process))
		return;
	end = call_leave(&extra->call, result, process->window.since);
	if (!READ_ONCE(state.boundary)) /* the run has not started */
		return;
	if (likely(end == CALL_TIMED)) {
		record_call(extra, result, now);
	} else if (end == CALL_DENIED) {
		extra->call.abi = syscall_abi(task);
		extra->call.number = (u32)syscall_number(task_regs(task));
		latency_count(call_subject(&extra->call, result));
	}
}

static __always_inline void leave_call(long result)
{
	struct task_struct *task = current_task();

	if (maybe_member(task))
		leave_member_call(task, result);
}

PREEMPTIBLE_HOOK(on_call_entry, sys_enter, enter_call((long)args[1]),
		 enter_call(recorded_number(record)))
PREEMPTIBLE_HOOK(on_call_exit, sys_exit, leave_call((long)args[1]),
		 leave_call(recorded_result(record)))

#endif
