/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks of --syscalls. */
#ifndef BPF_SYSCALLS_BPF_H
#define BPF_SYSCALLS_BPF_H

#include "bpf/latency.bpf.h"
#include "bpf/slices.bpf.h"

/* The exec that makes a process a member counts as a call of its own, from that moment on. */
static __noinline void enter_joining_exec(struct task_struct *task, u64 now)
{
	struct core_extra *extra = extras_at(running_slots(task).thread);

	if (extra)
		call_enter(&extra->call, syscall_abi(task),
			   (u32)syscall_number((struct pt_regs *)bpf_task_pt_regs(task)),
			   &extra->clock, now);
}

/*
 * Inlined, unlike a switch's: with return thunks, a call costs a member more than it saves the
 * rest.
 */
static __always_inline int enter_member_call(const struct task_struct *task, u32 number)
{
	struct core_extra *extra = extras_at(running_slots(task).thread);

	if (extra)
		call_enter(&extra->call, syscall_abi(task), number, &extra->clock,
			   bpf_ktime_get_ns());
	return 0;
}

static __always_inline int leave_member_call(const struct task_struct *task, const u64 *args)
{
	u64 now = bpf_ktime_get_ns();
	struct running running = running_slots(task);
	const struct core_process *process = processes_at(running.process);
	struct core_extra *extra = extras_at(running.thread);
	long result = (long)args[1];
	enum call_end end;

	if (!extra || !is_member(process))
		return 0;
	end = call_leave(&extra->call, result, process->window.since);
	if (!READ_ONCE(state.cut)) /* the run has not started */
		return 0;
	if (likely(end == CALL_TIMED)) {
		latency_record((struct destination){ call_subject(&extra->call, result), true },
			       call_sample(&extra->call, &extra->clock, now));
	} else if (end == CALL_DENIED) {
		extra->call.abi = syscall_abi(task);
		extra->call.number = (u32)syscall_number((const struct pt_regs *)args[0]);
		latency_count(call_subject(&extra->call, result));
	}
	return 0;
}

SEC("tp_btf/sys_enter")
int on_call_entry(const u64 *args)
{
	const struct task_struct *task = current_task();

	return maybe_member(task) ? enter_member_call(task, (u32)args[1]) : 0;
}

SEC("tp_btf/sys_exit")
int on_call_exit(const u64 *args)
{
	const struct task_struct *task = current_task();

	return maybe_member(task) ? leave_member_call(task, args) : 0;
}

#endif
