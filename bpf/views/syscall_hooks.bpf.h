/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs of --syscalls, on every system call's entry and exit. */
#pragma once

#include "bpf/kernel/slices.bpf.h"
#include "bpf/kernel/spans.bpf.h"
#include "bpf/views/syscall.bpf.h"

/*
 * These are inlined, unlike the body of on_switch(). With return thunks, a function call would cost
 * a member more than it saves the other processes.
 */
static __always_inline void enter_call(long number)
{
	const struct task_struct *task = current_task();
	u32 slot;
	u64 now;

	if (!maybe_member(task))
		return;
	slot = running_slots(task).thread;
	now = bpf_ktime_get_ns();
	syscall_enter(slot, number, now);
}

/* Only a hook that can be preempted needs a lock to have its CPU's parts to itself. */
static __always_inline void time_call(u64 subject, struct sample sample)
{
	struct core_cpu *cpu = config.preemptible_hooks ? this_cpu() : NULL;
	bool exclusive = !config.preemptible_hooks || cpu_try_lock(cpu, LOCK_SYSCALL_PARTS);

	tally_time(NULL, (struct destination){ subject, .exclusive = exclusive }, sample);
	if (exclusive)
		cpu_unlock(cpu, LOCK_SYSCALL_PARTS);
}

/* For --per-process. */
static __always_inline void add_own_call(u32 slot, u64 subject, struct sample sample)
{
	const struct core_thread *thread =
		view_is_on(VIEW_PROCESS_SYSCALL) ? threads_at(slot) : NULL;
	u64 *sums = thread ? bin_sums(bin_for(thread->owner, VIEW_PROCESS_SYSCALL,
					      subject >> OUTCOME_BITS),
				      READ_ONCE(state.boundary)) :
			     NULL;

	if (!sums)
		return;
	bin_add(sums, CALLS_ONCPU_NS, sample.oncpu_ns);
	bin_add(sums, CALLS_OFFCPU_NS, sample.ns - sample.oncpu_ns);
	bin_add(sums, CALLS_FAILED, subject_failed(subject));
	bin_add(sums, CALLS_MADE, 1);
}

static __always_inline void leave_member_call(struct task_struct *task, long result)
{
	u64 now = bpf_ktime_get_ns();
	struct running running = running_slots(task);
	const struct core_process *process = processes_at(running.process);
	struct call_state *call = syscall_threads_at(running.thread);
	const struct thread_clock *clock = clock_at(running.thread);
	enum call_end end;

	if (!call || !clock || !is_member(process))
		return;
	end = call_leave(call, result, process->window.since);
	if (!READ_ONCE(state.boundary)) /* the run has not started */
		return;
	if (likely(end == CALL_TIMED)) {
		struct sample sample = call_sample(call, clock, now);
		const struct span_thread *spans =
			config.syscall_spans ? span_threads_at(running.thread) : NULL;

		time_call(call_subject(call, result), sample);
		add_own_call(running.thread, call_subject(call, result), sample);
		if (spans)
			span_end_call(running.thread, spans, &spans->marks[MARK_CALL].spent,
				      call_subject(call, 0), sample, now);
	} else if (end == CALL_DENIED) {
		call->abi = syscall_abi(task);
		call->number = (u32)syscall_number(task_regs(task));
		latency_count(call_subject(call, result), 1);
		add_own_call(running.thread, call_subject(call, result), (struct sample){ 0 });
	}
}

static __always_inline void leave_call(long result)
{
	struct task_struct *task = current_task();

	if (maybe_member(task))
		leave_member_call(task, result);
}

PREEMPTIBLE_HOOK(syscall_entry, sys_enter, enter_call((long)args[1]),
		 enter_call(recorded_number(record)))
PREEMPTIBLE_HOOK(syscall_exit, sys_exit, leave_call((long)args[1]),
		 leave_call(recorded_result(record)))
