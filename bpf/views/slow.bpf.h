/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --slow: keeps each thread's counters, and reports the calls that took too long. */
#pragma once

#include "bpf/views/budget.bpf.h"
#include "bpf/views/chain.bpf.h"
#include "bpf/views/sleep.bpf.h"
#include "bpf/views/wakers.bpf.h"

ARRAY(slow_threads, struct slow_thread)
ARRAY(slow_holders, struct culprits) /* these two are by thread, with --blame and --wakers */
ARRAY(slow_wakers, struct culprits)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct slow_limiter);
} slow_limiters SEC(".maps");

/* The loader reads these once, after the last boundary. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, u64);
	__type(value, struct call_sums);
} slow_sums SEC(".maps");

/* The marks of nested calls, and of the kernel's functions. An evicted one's call has no budget. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, struct stack_key);
	__type(value, struct spent);
} slow_marks SEC(".maps");

/* The counters only grow, and marks and culprits go by time, so a slot needs no more clearing. */
static __always_inline void slow_on_new_thread(u32 slot)
{
	struct slow_thread *thread = slow_threads_at(slot);

	if (thread)
		thread->open_sleep_ns = 0;
}

static __always_inline void slow_on_spending(u32 slot, enum spent_part part, u64 ns)
{
	struct slow_thread *thread = slow_threads_at(slot);

	if (thread)
		spent_add(&thread->spent, part, ns);
}

static __always_inline void slow_on_open_sleep(u32 slot, u32 kind, u64 ns)
{
	struct slow_thread *thread = slow_threads_at(slot);

	if (!thread)
		return;
	thread->open_sleep_kind = kind;
	thread->open_sleep_ns = ns;
}

static __always_inline struct culprits *culprits_of(u32 slot, enum culprit_role role)
{
	if (role == CULPRIT_HOLDER)
		return view_is_on(VIEW_BLAME) ? slow_holders_at(slot) : NULL;
	return view_is_on(VIEW_WAKERS) ? slow_wakers_at(slot) : NULL;
}

/* Linux 6.1 verifies even a global function that is never called, so each tests for the view. */
__noinline int slow_on_culprit(u32 slot, enum culprit_role role, struct culprit *culprit)
{
	const struct slow_thread *thread = view_is_on(VIEW_SLOW) ? slow_threads_at(slot) : NULL;
	struct culprits *culprits = thread ? culprits_of(slot, role) : NULL;

	if (!thread || !culprits || !culprit)
		return 0;
	culprit->since = bpf_ktime_get_ns();
	culprits_add(culprits, culprit, thread);
	return 0;
}

/* Counts the sleep that began at @from, unless slow_on_hidden_switch_in() has already done so. */
__noinline int slow_on_sleep_end(u32 slot, u32 kind, u64 from, u64 ns)
{
	struct slow_thread *thread = view_is_on(VIEW_SLOW) ? slow_threads_at(slot) : NULL;
	const struct wakers_thread *wakers;

	if (!thread || __sync_lock_test_and_set(&thread->counted_sleep, from) == from)
		return 0;
	thread->open_sleep_ns = 0;
	spent_add_sleep(&thread->spent, kind, ns);
	wakers = view_is_on(VIEW_WAKERS) ? wakers_threads_at(slot) : NULL;
	if (wakers)
		slow_on_culprit(
			slot, CULPRIT_WAKER,
			&(struct culprit){ .ns = ns,
					   .who = wakers->waker,
					   .object = { wakers->object.id, wakers->object.kind },
					   .kind = kind });
	return 0;
}

/*
 * The current task has been running since @began, and the kernel hid that switch. The next
 * interrupt or switch will end its sleep, but by then the call that slept may have returned.
 */
__noinline int slow_on_hidden_switch_in(u32 slot, u64 began)
{
	const struct core_thread *thread = view_is_on(VIEW_SLOW) ? threads_at(slot) : NULL;
	const struct core_process *process = process_of(thread);
	const struct budget_thread *budget;
	const struct sleep_thread *sleep;
	u64 from, waited_ns;

	if (!thread || !process)
		return 0;
	budget = budget_threads_at(slot);
	sleep = sleep_threads_at(slot);
	if (!budget || !sleep)
		return 0;
	from = READ_ONCE(budget->switched_at);
	if (READ_ONCE(sleep->cursor) == NOT_ASLEEP || !is_in_known_sleep(sleep))
		return 0;
	waited_ns = budget->waited_ns +
		    sat_sub(current_task()->sched_info.run_delay, thread->sched.wait_cursor);
	return slow_on_sleep_end(slot, sleep->kind, from,
				 sat_sub(member_clock(process, began), from + waited_ns));
}

/* The current task has ended a slow call. */
__noinline int slow_send(u32 slot, const struct timed_call *call, const struct spent *from,
			 const struct spent *to)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	const struct chain_state *chain;
	struct core_slow_event *sent;
	enum admission admission;

	if (!view_is_on(VIEW_SLOW) || !call || !from || !to || !thread || !process)
		return 0;
	admission = slow_admit(bpf_map_lookup_elem(&slow_limiters, &(u32){ 0 }),
			       call->began + call->total_ns, call->total_ns);
	sent = admission == ADMIT_NOT ? NULL : bpf_ringbuf_reserve(&events, sizeof(*sent), 0);
	if (!sent) {
		lose(view_loss(VIEW_SLOW));
		return 0;
	}
	sent->event.kind = CORE_SLOW_CALL;
	sent->event.time = call->began + call->total_ns;
	sent->slow.call = *call;
	sent->slow.call.flags |= admission == ADMIT_AS_SLOWEST ? CALL_OVER_RATE : 0;
	sent->slow.who = process->who;
	sent->slow.comm = process->comm;
	sent->slow.thread_comm = task_comm(current_task());
	sent->slow.tid = thread->tid;
	sent->slow.steps = 0;
	chain = view_is_on(VIEW_CHAIN) && subject_is_chain(call->subject) ? chain_threads_at(slot) :
									    NULL;
	if (chain) {
		sent->slow.steps = (u32)chain->awaited;
		__builtin_memcpy(sent->slow.step_times, chain->times, sizeof(chain->times));
	}
	slow_call_set_spent(&sent->slow, from, to);
	culprits_choose(culprits_of(slot, CULPRIT_HOLDER), call->began,
			&sent->slow.culprits[CULPRIT_HOLDER]);
	culprits_choose(culprits_of(slot, CULPRIT_WAKER), call->began,
			&sent->slow.culprits[CULPRIT_WAKER]);
	bpf_ringbuf_submit(sent, 0);
	return 0;
}

/* Adds a call that has ended to the sums. Returns whether it was slow. */
__noinline int slow_add(const struct timed_call *call, const struct spent *from,
			const struct spent *to)
{
	static const struct call_sums none;
	struct call_sums *sums;
	enum call_speed speed;
	u64 key;

	if (!view_is_on(VIEW_SLOW) || !call || !from || !to || READ_ONCE(state.closing))
		return 0;
	speed = call_speed_of(call, config.slow_ns, from, to);
	key = call->subject | speed;
	sums = bpf_map_lookup_elem(&slow_sums, &key);
	if (!sums) {
		bpf_map_update_elem(&slow_sums, &key, &none, BPF_NOEXIST);
		sums = bpf_map_lookup_elem(&slow_sums, &key);
	}
	if (sums)
		call_sums_add(sums, call, speed, from, to);
	else
		lose(LOSS_CALLS);
	return speed == SPEED_SLOW;
}

static __always_inline void slow_take(u32 slot, const struct timed_call *call,
				      const struct spent *from, const struct spent *to)
{
	if (slow_add(call, from, to))
		slow_send(slot, call, from, to);
}

static __always_inline void slow_on_entry(u32 slot, u64 now)
{
	struct slow_thread *thread = slow_threads_at(slot);

	if (thread)
		slow_mark(thread, MARK_CALL, now);
}

/* @from is NULL if the counters at the call's entry are not known. */
static __always_inline void slow_on_end(u32 slot, const struct slow_thread *thread,
					const struct spent *from, u64 subject, struct sample sample,
					u64 now)
{
	if (likely(sample.ns < config.slow_ns && (!from || from->version == thread->spent.version)))
		return;
	slow_take(slot,
		  &(struct timed_call){ subject, now - sample.ns, sample.ns, sample.oncpu_ns,
					from ? CALL_HAS_BUDGET : 0 },
		  from ? from : &thread->spent, &thread->spent);
}

static __always_inline void slow_on_syscall_end(u32 slot, u64 subject, struct sample sample,
						u64 now)
{
	const struct slow_thread *thread = slow_threads_at(slot);

	if (thread)
		slow_on_end(slot, thread, &thread->marks[MARK_CALL].spent, subject, sample, now);
}

/* The next two are for the top call of a stack. @key is NULL for a thread's outermost call. */

static __always_inline void slow_on_push(const struct probe_hit *hit, const struct stack_key *key)
{
	struct slow_thread *thread = slow_threads_at((u32)hit->thread);

	if (!thread || hit->cookie & HIT_GO)
		return;
	if (key) {
		thread->latest_entry = hit->time;
		bpf_map_update_elem(&slow_marks, key, &thread->spent, BPF_ANY);
	} else {
		slow_mark(thread, MARK_CALL, hit->time);
	}
}

static __always_inline void slow_on_return(const struct probe_hit *hit, const struct stack_key *key,
					   u64 subject, struct sample sample)
{
	const struct slow_thread *thread = slow_threads_at((u32)hit->thread);
	const struct spent *from = NULL;

	if (!thread)
		return;
	if (!(hit->cookie & HIT_GO))
		from = key ? bpf_map_lookup_elem(&slow_marks, key) :
			     &thread->marks[MARK_CALL].spent;
	slow_on_end((u32)hit->thread, thread, from, subject, sample, hit->time);
}

BACK_END void chain_note_step(const struct chain_state *chain, bool first, u64 now)
{
	struct slow_thread *thread =
		view_is_on(VIEW_SLOW) ? slow_threads_at((u32)chain->thread) : NULL;
	const struct thread_clock *clock = thread ? clock_at((u32)chain->thread) : NULL;

	if (thread && clock)
		slow_mark_step(thread, first, now, clock_read(clock, now));
}

BACK_END void chain_note_end(const struct chain_state *chain)
{
	const struct slow_thread *thread =
		view_is_on(VIEW_SLOW) ? slow_threads_at((u32)chain->thread) : NULL;
	struct timed_call call;

	if (!thread)
		return;
	call = slow_chain_of(thread, chain->abandoned);
	slow_take((u32)chain->thread, &call, &thread->marks[MARK_FIRST_STEP].spent,
		  &thread->marks[MARK_LAST_STEP].spent);
}
