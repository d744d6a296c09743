/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs behind every probe of a plan. A hit's cookie says what to do with it. */
#pragma once

#include "account/call_stack.h"
#include "bpf/kernel/coverage.bpf.h"
#include "bpf/kernel/frames.bpf.h"
#include "bpf/kernel/slices.bpf.h"
#include "bpf/views/chain.bpf.h"
#include "bpf/views/count.bpf.h"

ARRAY(planned_probes, struct planned_probe) /* by the probe's index in the plan */

static __always_inline bool may_count(u64 cookie)
{
	const struct task_struct *task = current_task();

	return cookie & HIT_OWN ? (u32)task->tgid == state.own_tgid :
				  maybe_member(task) && READ_ONCE(state.boundary);
}

/*
 * Applies @hit to the stack of the thread in @slot, and returns its `ended_steps`. Another hook on
 * this CPU can preempt this one, and only the one that holds the lock has the CPU's parts to
 * itself.
 */
static __always_inline u64 take_call(struct probe_hit *hit, u32 slot, u64 clock_ns)
{
	struct call_stack *stack = hit_moves_stack(hit->cookie) ? stack_of(hit, slot) : NULL;
	struct core_cpu *cpu = config.few_functions ? this_cpu() : NULL;
	bool exclusive;
	u64 steps;

	if (!stack)
		return 0;
	exclusive = cpu_try_lock(cpu, LOCK_FUNCTION_PARTS);
	steps = stack_take_hit(stack, hit, clock_ns, exclusive);
	if (exclusive)
		cpu_unlock(cpu, LOCK_FUNCTION_PARTS);
	return steps;
}

/* The thread in @slot has hit a point probe. */
static __always_inline void take_point(u32 slot, u64 cookie, u64 now)
{
	if (view_is_on(VIEW_CHAIN))
		chain_take_hit(stepped_spans_at(slot), config.steps, cookie, now);
	if (view_is_on(VIEW_COUNT))
		count_on_point(slot, cookie);
}

/* Returns false if the hit is a non-member's. It is global, so that it is verified only once. */
__noinline int take_hit(struct probe_hit *hit)
{
	struct running running = { SLOT_MISSING, SLOT_MISSING };
	const struct thread_clock *clock;
	u64 steps;

	if (!hit)
		return true;
	if (!(hit->cookie & HIT_OWN)) {
		running = running_slots(current_task());
		if (!is_member(processes_at(running.process)))
			return false;
	}
	clock = clock_at(running.thread);
	hit->thread = running.thread;
	hit->time = bpf_ktime_get_ns();
	steps = take_call(hit, running.thread, clock ? clock_read(clock, hit->time) : 0);
	for (int i = 0; config.steps && i < MAX_ENDED_STEPS && steps; i++, steps >>= MAX_STEPS)
		take_point(running.thread, HIT_POINT | (u16)steps, hit->time);
	if (hit_is(hit, HIT_POINT))
		take_point(running.thread, hit->cookie, hit->time);
	if (hit_trap(hit->cookie) != TRAP_NONE)
		latency_count(file_traps_subject(hit_file(hit->cookie), hit_trap(hit->cookie)), 1);
	return true;
}

/*
 * From Linux 6.13 a kprobe program gets one stack for each CPU. But on a uprobe it can be preempted
 * by another run of itself, which then overwrites its variables. A program that contains a tail
 * call keeps to the task's own stack, even if the call is never reached.
 */
static __always_inline void use_task_stack(struct pt_regs *regs)
{
	if (config.always_false)
		bpf_tail_call(regs, NULL, 0);
}

static __always_inline int on_trap(struct pt_regs *regs)
{
	u64 tag = bpf_get_attach_cookie(regs);
	const struct planned_probe *probe = planned_probes_at((u32)tag);
	struct probe_hit hit = { 0, 0, regs->sp, regs->FLAGS_REGISTER, regs->GOROUTINE_REGISTER };

	use_task_stack(regs);
	if (!probe || !attachment_counts(tag) || !may_count(probe->cookie))
		return 0;
	for (int i = 0; probe && i < MAX_JOINED_PROBES; i++) {
		hit.cookie = probe->cookie;
		if (!config.locked_down && hit.cookie & HIT_GO)
			bpf_probe_read_user(&hit.go_stack_top, sizeof(u64),
					    (const void *)(hit.goroutine + GO_STACK_TOP));
		if (!take_hit(&hit)) {
			note_outsider(bpf_get_attach_cookie(regs));
			break;
		}
		probe = probe->next ? planned_probes_at((u32)probe->next) : NULL;
	}
	return 0;
}

/* For kprobes, and for uprobes that are attached one at a time. */
SEC("?kprobe")
int on_probe(struct pt_regs *regs)
{
	return on_trap(regs);
}

/* The loader gives this one the attach type of uprobe_multi. */
SEC("?kprobe")
int on_probe_multi(struct pt_regs *regs)
{
	return on_trap(regs);
}

/* Returning 0 would hide the event from every other user of perf. */
static __always_inline int take_event(u64 cookie)
{
	struct probe_hit hit = { cookie };

	if (cookie && may_count(cookie))
		take_hit(&hit);
	return 1;
}

SEC("?tracepoint")
int on_tracepoint(void *context)
{
	return take_event(bpf_get_attach_cookie(context));
}

/*
 * Attached to raw_syscalls' two events, in place of the per-call tracepoints such as
 * sys_enter_read. The kernel can preempt and skip a program on those, even when it is attached
 * through perf. Like them, this ignores 32-bit calls.
 */
SEC("?tracepoint")
int on_raw_syscall(void *record)
{
	u64 leaving = bpf_get_attach_cookie(record), number = recorded_number(record);

	if (number >= PROBED_SYSCALLS || abi_is_32_bit(syscall_abi(current_task())))
		return 1;
	return take_event(
		config.syscall_cookies[leaving & 1][masked_index(number, PROBED_SYSCALLS)]);
}

/*
 * A call's fentry and fexit get the same context pointer. It points into the call's stack, and so
 * gives the call's position.
 */
static __always_inline int on_trampoline(const void *context, u32 pair, bool entry)
{
	struct probe_hit hit = {
		.cookie = config.fentry_cookies[!entry][pair % FENTRY_PAIRS] & ~HIT_RETURNED,
		.sp = address_of(context),
	};

	if (may_count(hit.cookie))
		take_hit(&hit);
	return 0;
}

#define FENTRY_PAIR(pair)                                   \
	SEC("?fentry")                                      \
	int enter_##pair(const void *context)               \
	{                                                   \
		return on_trampoline(context, pair, true);  \
	}                                                   \
	SEC("?fexit")                                       \
	int leave_##pair(const void *context)               \
	{                                                   \
		return on_trampoline(context, pair, false); \
	}

// clang-format off
FENTRY_PAIR(0) FENTRY_PAIR(1) FENTRY_PAIR(2) FENTRY_PAIR(3)
FENTRY_PAIR(4) FENTRY_PAIR(5) FENTRY_PAIR(6) FENTRY_PAIR(7)
FENTRY_PAIR(8) FENTRY_PAIR(9) FENTRY_PAIR(10) FENTRY_PAIR(11)
FENTRY_PAIR(12) FENTRY_PAIR(13) FENTRY_PAIR(14) FENTRY_PAIR(15)
	// clang-format on
