/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs of --syscalls, on every system call's entry and exit. */
#pragma once

#include "bpf/kernel/slices.bpf.h"
#include "bpf/kernel/spans.bpf.h"
#include "bpf/views/syscall.bpf.h"

/*
 * The programs' bodies are inlined, unlike the body of on_switch(). With return thunks, a function
 * call would cost a member more than it saves the other processes.
 */
static __always_inline void enter_call(long number)
{
	const struct task_struct *task = current_task();
	u32 slot;

	if (!maybe_member(task))
		return;
	slot = running_slots(task).thread;
	syscall_enter(slot, syscall_abi(task), number, bpf_ktime_get_ns());
}

/* For --per-process. */
static __always_inline void add_to_process(u32 slot, u64 subject, struct sample sample)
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

static __always_inline void count_denied_call(u32 slot, long result)
{
	struct task_struct *task = current_task();
	const struct call_state call = { .number = (u32)syscall_number(task_regs(task)),
					 .abi = syscall_abi(task) };

	latency_count(call_subject(&call, result), 1);
	add_to_process(slot, call_subject(&call, result), (struct sample){ 0 });
}

static __always_inline void take_timed_call(u32 slot, u64 subject, struct sample sample, u64 now)
{
	/* Only a hook that can be preempted needs a lock to have its CPU's parts to itself. */
	struct core_cpu *cpu = config.preemptible_hooks ? this_cpu() : NULL;
	bool exclusive = !config.preemptible_hooks || cpu_try_lock(cpu, LOCK_SYSCALL_PARTS);
	const struct span_thread *spans;

	tally_time(NULL, (struct destination){ subject, .exclusive = exclusive }, sample);
	if (exclusive)
		cpu_unlock(cpu, LOCK_SYSCALL_PARTS);
	add_to_process(slot, subject, sample);
	spans = config.syscall_spans ? span_threads_at(slot) : NULL;
	if (spans)
		span_end_call(slot, spans, &spans->marks[MARK_CALL].spent,
			      subject - subject_outcome(subject), sample, now);
}

static __always_inline void leave_call(long result)
{
	const struct task_struct *task = current_task();
	const struct core_process *process;
	const struct core_thread *thread;
	struct running running;
	struct call_state *call;
	enum call_end end;
	u64 now;

	if (!maybe_member(task))
		return;
	now = bpf_ktime_get_ns();
	running = running_slots(task);
	process = processes_at(running.process);
	if (!is_member(process))
		return;
	call = syscall_threads_at(running.thread);
	thread = threads_at(running.thread);
	if (!call || !thread)
		return;
	end = call_leave(call, result, process->window.since);
	/* The boundary is 0 until the run starts. */
	if (likely(end == CALL_TIMED && READ_ONCE(state.boundary)))
		take_timed_call(running.thread, call_subject(call, result),
				call_sample(call, &thread->clock, now), now);
	else if (end == CALL_DENIED && READ_ONCE(state.boundary))
		count_denied_call(running.thread, result);
}

PREEMPTIBLE_HOOK(syscall_entry, sys_enter, enter_call((long)args[1]),
		 enter_call(recorded_number(record)))
PREEMPTIBLE_HOOK(syscall_exit, sys_exit, leave_call((long)args[1]),
		 leave_call(recorded_result(record)))
