/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sleeps by reason. The reason is decided at the switch-out. A sleep lasts from there to the
 * switch-in, less the wait that the kernel counted meanwhile, so no wake-up hook is needed.
 */
#pragma once

#include "bpf/kernel/bins.bpf.h"
#include "bpf/kernel/files.bpf.h"
#include "bpf/kernel/runtimes.bpf.h"
#include "bpf/kernel/sleep_stacks.bpf.h"
#include "bpf/kernel/sockets.bpf.h"

/* Within one millisecond, a sleep that looks like the thread's last is taken to be of its kind. */
#define RECENT_SHIFT 20

/*
 * The kernel also marks a parent as frozen while it waits in vfork(), and only that sleep of a
 * frozen task is uninterruptible. The arithmetic saves the verifier a branch.
 */
static __always_inline bool task_is_stopped(struct task_struct *task)
{
	return (task->__state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN)) |
	       (task_frozen(task) & (task_uninterruptible(task) ^ 1));
}

static __always_inline void read_facts(struct task_struct *task, struct sleep_facts *facts)
{
	const struct pt_regs *regs = task_regs(task);
	u32 no_user = (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING)) |
		      (task->__state & TASK_RTLOCK_WAIT);

	facts->abi = syscall_abi(task);
	facts->number = (s32)syscall_number(regs);
	read_syscall_args(regs, facts->abi, facts->args);
	facts->flags = task_uninterruptible(task) * FACT_UNINTERRUPTIBLE |
		       task_in_iowait(task) * FACT_IOWAIT |
		       task->flags / PF_MEMALLOC % 2 * FACT_RECLAIM;
	if (unlikely(task_is_stopped(task)))
		facts->flags |= FACT_STOPPED;
	/* A kernel thread's idle sleep is uninterruptible, but is left out of the load average. */
	if (unlikely(no_user))
		facts->flags =
			(facts->flags & ~(task->__state / TASK_NOLOAD % 2 * FACT_UNINTERRUPTIBLE)) |
			task->__state / TASK_RTLOCK_WAIT % 2 * FACT_UNINTERRUPTIBLE | FACT_NO_USER;
}

static __always_inline void read_own_memory(const struct futex_waiter *waiter, u64 address,
					    void *out, u32 size)
{
	bpf_probe_read_user(out, size, (const void *)address);
}

/* futex_memory_shows_lock() for the current task. */
__noinline int current_waits_for_lock(u64 address, u32 op, u32 value)
{
	struct task_struct *task = current_task();
	const struct pt_regs *regs = task_regs(task);
	struct futex_waiter waiter = { .address = address,
				       .op = op,
				       .value = value,
				       .abi = syscall_abi(task),
				       .ip = regs->IP_REGISTER,
				       .sp = regs->sp,
				       .link = LINK_REGISTER(regs) };

	/* Linux 6.1 verifies this function even where no branch leads to it. */
	return !config.locked_down && futex_memory_shows_lock(&waiter, read_own_memory);
}

/* Returns the thread's new `last_futex`. A contended mutex is looked at only once. */
static __always_inline u16 judge_futex(const struct sleep_facts *facts, u32 last, u32 global_tid)
{
	enum futex_use use = futex_use_of(facts->args);
	u16 futex;

	if (use != FUTEX_UNCLEAR)
		return use == FUTEX_LOCKS ? LAST_FUTEX_LOCKS : 0;
	futex = hash_below(facts->args[0] ^ facts->args[2] << 1, LAST_FUTEX_DIGEST + 1) | 1;
	if (config.locked_down || global_tid != (u32)current_task()->pid) {
		WRITE_ONCE(state.futex_unread, true);
		return futex | LAST_FUTEX_UNREAD;
	}
	if (futex == (last & LAST_FUTEX_DIGEST) &&
	    (last & LAST_FUTEX_LOCKS || futex_repeat_shows_lock(facts->args)))
		return futex | LAST_FUTEX_LOCKS;
	return current_waits_for_lock(facts->args[0], facts->args[1], facts->args[2]) ?
		       futex | LAST_FUTEX_LOCKS :
		       futex;
}

/* A task's sleep while it is being classified. */
struct sleep_reading {
	struct sleep_facts facts;
	u64 entry;  /* the descriptor_entry() of its first argument */
	u64 lookup; /* the address of its struct nameidata, or 0 */
	u32 kind;
	u32 stack; /* its number, or 0 */
};

/*
 * Sets the reading's kind, and the stack if that can be recalled. Returns whether the stack must be
 * unwound.
 */
__noinline int sleep_classify(struct core_thread *thread, struct sleep_reading *reading, u32 digest,
			      enum taking_hook hook)
{
	struct thread_sleep *sleep;
	struct sleep_facts *facts;
	enum call_class class;
	u32 lock;

	if (!thread || !reading)
		return 0;
	sleep = &thread->sleep;
	facts = &reading->facts;
	class = call_class_of(&config.classes, facts);
	if (class == CLASS_FUTEX) {
		u16 futex = judge_futex(facts, sleep->last_futex, thread->global_tid);

		if (futex != sleep->last_futex) /* a repeat of this wait can be of another kind */
			digest = 0;
		sleep->last_futex = futex;
		facts->flags |= futex / LAST_FUTEX_LOCKS * FACT_MUTEX;
	} else if (sleep_needs_file(class) || reading->lookup) {
		facts->file = descriptor_kind_at(reading->entry, reading->lookup);
		/* With no call open, as for a subscriber, the read waits for work. */
		if (config.sockets && facts->file == FILE_CLIENT && class == CLASS_READ) {
			facts->file = FILE_SOCKET;
			thread->awaited = sock_of_file(file_at(reading->entry));
		}
	}
	reading->kind = sleep_kind_of(facts, class);
	lock = runtime_lock_of(thread, class == CLASS_FUTEX ? facts->args[0] : 0);
	/* One call can sleep uninterruptibly in several places, all of which have one digest. */
	sleep->last_digest =
		(facts->flags & FACT_UNINTERRUPTIBLE) | (lock & LOOKS_ALIKE) ? 0 : digest;
	if (lock % LOOKS_ALIKE && !(facts->flags & (FACT_UNINTERRUPTIBLE | FACT_STOPPED))) {
		reading->stack = stack_number_of_lock(lock % LOOKS_ALIKE);
		return 0;
	}
	return sleep_needs_stack(facts, reading->kind) &&
	       !recall_stack(hook, stack_cue(reading->kind, facts->flags), &reading->stack);
}

/* Applies the loader's verdict on the stack of the thread's sleep, if there is one by now. */
__noinline int sleep_apply_verdict(struct core_thread *thread)
{
	const struct core_sleep_stack *stack =
		thread ? sleep_stacks_at((thread->sleep.last_kind >> KIND_BITS) - 1) : NULL;

	if (stack && READ_ONCE(stack->stands_for) && thread_has_slept(thread)) {
		thread->sleep.kind = kind_with_reason(thread->sleep.kind, stack->reason);
		thread->sleep.last_digest = 0;
	}
	return 0;
}

/* Call this before using the kind of a sleep that began some time ago. */
static __always_inline void sleep_update_kind(struct core_thread *thread)
{
	if (unlikely(thread->sleep.last_digest == DIGEST_UNJUDGED))
		sleep_apply_verdict(thread);
}

/* Gives the thread's sleep its kind and its bin. */
__noinline int sleep_assign(struct core_thread *thread, u32 kind, u32 number)
{
	const struct core_sleep_stack *stack = number ? sleep_stacks_at(number - 1) : NULL;
	struct thread_sleep *sleep;

	if (!thread)
		return 0;
	sleep = &thread->sleep;
	if (stack && READ_ONCE(stack->stands_for)) {
		kind = kind_with_reason(kind, stack->reason);
		number = kind & KIND_IDLE ? 0 : stack->stands_for;
	} else if (stack) {
		sleep->last_digest = DIGEST_UNJUDGED;
	}
	sleep->kind = kind;
	kind |= number << KIND_BITS;
	if (kind != sleep->last_kind || sleep->bin < 0)
		sleep->bin = bin_for(thread->owner, VIEW_SLEEP, kind & ~KIND_FLAGS);
	sleep->last_kind = kind;
	return 0;
}

/* Only a function that is not global can take a task, so this one is kept short. */
static __noinline int classify_task(struct core_thread *thread, struct task_struct *task,
				    u32 digest, enum taking_hook hook)
{
	struct sleep_reading reading = { .lookup = address_of(task->nameidata) };
	struct stack_taker *taker;

	read_facts(task, &reading.facts);
	reading.entry = descriptor_entry(task, (u32)reading.facts.args[0]);
	taker = sleep_classify(thread, &reading, digest, hook) ? stack_taker_of(hook) : NULL;
	if (taker)
		reading.stack = number_stack(
			taker, stack_cue(reading.kind, reading.facts.flags),
			bpf_get_task_stack(task, taker->frames, sizeof(taker->frames), 0));
	return sleep_assign(thread, reading.kind, reading.stack);
}

/* Always odd, and changes with nearly all that a sleep's kind depends on. */
static __always_inline u32 sleep_digest(struct task_struct *task)
{
	const struct pt_regs *regs = task_regs(task);
	u64 digest = syscall_number(regs) ^ (u64)task->__state << 12 ^ (u64)task_frozen(task) << 11;

	digest = digest * 0x9e3779b97f4a7c15ULL ^ regs->FIRST_ARG_REGISTER ^
		 regs->THIRD_ARG_REGISTER << 40;
	return digest * 0x9e3779b97f4a7c15ULL >> 32 | 1;
}

static __always_inline void sleep_on_switch_out(struct core_thread *thread,
						struct task_struct *task, u64 since, u64 at,
						bool runnable)
{
	struct thread_sleep *sleep = &thread->sleep;

	sleep->period = (u32)since;
	if (runnable || unlikely(task->__state == TASK_DEAD)) {
		sleep->kind = KIND_RUNNABLE;
		if (config.sockets)
			thread->preempted_call = call_digest(task);
	} else {
		u32 digest = sleep_digest(task);

		sleep->kind = kind_in(sleep->last_kind);
		if (digest != sleep->last_digest || (u16)(at >> RECENT_SHIFT) != sleep->last_at) {
			sleep->last_at = at >> RECENT_SHIFT;
			classify_task(thread, task, digest, TAKEN_AT_SWITCH);
		}
		if (config.sockets && thread->awaited)
			judge_awaited(thread, address_of(task));
	}
	WRITE_ONCE(sleep->cursor, at);
}

/* What a thread did while its process was outside the target is not known. */
static __always_inline void forget_earlier_period(struct thread_sleep *sleep, u64 since)
{
	if (unlikely(sleep->period != (u32)since)) {
		sleep->period = (u32)since;
		sleep->kind = KIND_UNSEEN;
	}
}

/* A process can join the target while a thread sleeps, and the thread wake before any boundary. */
static __always_inline void sleep_before_switch_in(struct core_thread *thread,
						   struct task_struct *task, u64 since)
{
	forget_earlier_period(&thread->sleep, since);
	if (unlikely(thread->sleep.kind == KIND_UNSEEN) && syscall_number(task_regs(task)) >= 0)
		classify_task(thread, task, 0, TAKEN_AT_SWITCH);
	sleep_update_kind(thread);
}

/* Charges a sleep's last part, which began at @from, when a boundary is open. */
__noinline int split_sleep(const struct core_thread *thread, u64 from, u64 ns, u64 boundary)
{
	const struct core_process *process = process_of(thread);
	struct core_bin *bin = thread ? bins_at(thread->sleep.bin) : NULL;
	enum sleep_sum sum;
	u64 before;

	if (!process || !thread || !bin)
		return 0;
	sum = sleep_sum_of(thread->sleep.kind);
	before = min_u64(ns, sat_sub(member_clock(process, boundary_time(boundary)), from));
	bin_add(bin->buffer[~boundary & BOUNDARY_BUFFER], sum, before);
	bin_add(bin->buffer[boundary & BOUNDARY_BUFFER], sum, ns - before);
	if (config.sockets && sum == SLEEP_PEER_NS) {
		charge_awaited(thread, ~boundary, before);
		charge_awaited(thread, boundary, ns - before);
	}
	return 0;
}

/*
 * Ends any sleep that the thread was in, at @woken_at. Returns false if its time off the CPU is not
 * known, because its switch-out was not seen or its sleep found no bin.
 */
static __always_inline bool end_sleep(struct core_thread *thread, u64 woken_at, u64 boundary)
{
	u64 from = __sync_lock_test_and_set(&thread->sleep.cursor, ON_CPU), ns, *sums;
	u32 kind = thread->sleep.kind;

	thread->ended_sleep_ns = 0;
	thread->ended_kind = 0;
	if (kind == KIND_RUNNABLE || kind == KIND_UNSEEN)
		return kind == KIND_RUNNABLE && from != ON_CPU;
	thread->ended_kind = kind;
	sums = bin_sums(thread->sleep.bin, boundary);
	if (from == ON_CPU || !sums)
		return false;
	ns = sat_sub(woken_at, from);
	thread->ended_sleep_ns = from + ns - thread->left_at;
	bin_add(sums, SLEEP_COUNT, 1);
	if (unlikely(boundary & BOUNDARY_OPEN)) {
		split_sleep(thread, from, ns, boundary);
		return true;
	}
	bin_add(sums, sleep_sum_of(kind), ns);
	if (config.sockets && kind & KIND_PEER)
		charge_awaited(thread, boundary, ns);
	return true;
}

/*
 * The freezer of cgroup v1 stops and thaws a sleeping thread without waking it. The stack of a long
 * uninterruptible sleep is worth unwinding, in case it was only recalled.
 */
static __always_inline bool needs_another_look(const struct core_thread *thread,
					       struct task_struct *task, u64 until)
{
	if (!thread_has_slept(thread))
		return thread->sleep.kind == KIND_UNSEEN;
	return task_is_stopped(task) != (thread->sleep.kind == SLEEP_STOPPED) ||
	       runtime_disputes_idleness(thread) ||
	       (task->__state & TASK_UNINTERRUPTIBLE &&
		sat_sub(until, thread->left_at) >> RECENT_SHIFT);
}

/* Charges an open sleep up to @until. The exchange gives each nanosecond to this or the switch. */
static __always_inline void sleep_on_boundary(struct core_thread *thread, struct task_struct *task,
					      u64 since, u64 until, u64 buffer)
{
	struct thread_sleep *sleep = &thread->sleep;
	u64 from = READ_ONCE(sleep->cursor), *sums;

	if (from == ON_CPU || task_on_cpu(task))
		return;
	forget_earlier_period(sleep, since);
	if (task->__state != TASK_RUNNING && needs_another_look(thread, task, until))
		classify_task(thread, task, 0, TAKEN_AT_BOUNDARY);
	sleep_update_kind(thread);
	if (config.sockets && thread->awaited && sleep->kind & KIND_IDLE)
		judge_awaited(thread, address_of(task));
	sums = thread_has_slept(thread) ? bin_sums(sleep->bin, buffer) : NULL;
	if (!sums || until <= from ||
	    __sync_val_compare_and_swap(&sleep->cursor, from, until) != from)
		return;
	bin_add(sums, sleep_sum_of(sleep->kind), until - from);
	if (config.sockets && sleep->kind & KIND_PEER)
		charge_awaited(thread, buffer, until - from);
}
