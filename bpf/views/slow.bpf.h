/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* --slow: keeps each thread's counters, and reports the calls that took too long. */
#pragma once

#include "bpf/kernel/spans.bpf.h"
#include "bpf/views/chain.bpf.h"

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

/* @from is NULL if the counters at the call's entry are not known. */
static __always_inline void slow_on_end(u32 slot, const struct span_thread *thread,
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
	const struct span_thread *thread = span_threads_at(slot);

	if (thread)
		slow_on_end(slot, thread, &thread->marks[MARK_CALL].spent, subject, sample, now);
}

/* The next two are for the top call of a stack. @key is NULL for a thread's outermost call. */

static __always_inline void slow_on_push(const struct probe_hit *hit, const struct stack_key *key)
{
	struct span_thread *thread = span_threads_at((u32)hit->thread);

	if (!thread || hit->cookie & HIT_GO)
		return;
	if (key) {
		thread->latest_entry = hit->time;
		bpf_map_update_elem(&span_marks, key, &thread->spent, BPF_ANY);
	} else {
		span_mark(thread, MARK_CALL, hit->time);
	}
}

static __always_inline void slow_on_return(const struct probe_hit *hit, const struct stack_key *key,
					   u64 subject, struct sample sample)
{
	const struct span_thread *thread = span_threads_at((u32)hit->thread);
	const struct spent *from = NULL;

	if (!thread)
		return;
	if (!(hit->cookie & HIT_GO))
		from = key ? bpf_map_lookup_elem(&span_marks, key) :
			     &thread->marks[MARK_CALL].spent;
	slow_on_end((u32)hit->thread, thread, from, subject, sample, hit->time);
}

BACK_END void chain_note_step(const struct chain_state *chain, bool first, u64 now)
{
	struct span_thread *thread =
		view_is_on(VIEW_SLOW) ? span_threads_at((u32)chain->thread) : NULL;
	const struct thread_clock *clock = thread ? clock_at((u32)chain->thread) : NULL;

	if (thread && clock)
		span_mark_step(thread, first, now, clock_read(clock, now));
}

BACK_END void chain_note_end(const struct chain_state *chain)
{
	const struct span_thread *thread =
		view_is_on(VIEW_SLOW) ? span_threads_at((u32)chain->thread) : NULL;
	struct timed_call call;

	if (!thread)
		return;
	call = slow_chain_of(thread, chain->abandoned);
	slow_take((u32)chain->thread, &call, &thread->marks[MARK_FIRST_STEP].spent,
		  &thread->marks[MARK_LAST_STEP].spent);
}
