// SPDX-License-Identifier: MIT
/* --wakers on ftrace: who ended each sleep. No trace record says what the sleep was on. */
#include "stats/wakers.h"
#include "tracefs/tasks.h"
#include "tracefs/tracing.h"
#include "tracefs/spans.h"

/* In a trace record's common_flags. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

static struct timer_callbacks *timers_of(const struct tracker *tracker, u32 cpu)
{
	return (struct timer_callbacks *)view_state(tracker, VIEW_WAKERS) + cpu;
}

static enum wake_context interrupt_level(const struct trace_event *event)
{
	u64 flags = event_number(event, 0);

	if (flags & (FLAG_HARDIRQ | FLAG_NMI))
		return WAKE_IRQ;
	return flags & FLAG_SOFTIRQ ? WAKE_SOFTIRQ : WAKE_TASK;
}

static int on_timer(struct tracker *tracker, const struct trace_event *event)
{
	timers_of(tracker, event->record->cpu)->running[interrupt_level(event)] =
		(u8)event->format->spec.variant;
	return 0;
}

static int on_waking(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, (u32)event_number(event, 1));
	struct waker *waker;

	if (!task)
		return 0;
	waker = task_state(tracker, task, VIEW_WAKERS);
	*waker = (struct waker){ .context = wake_context_of(timers_of(tracker, event->record->cpu),
							    interrupt_level(event), event->tid) };
	if (waker->context != WAKE_TASK)
		return 0;
	task = task_find_or_add(tracker, event->tid);
	if (!task)
		return -ENOMEM;
	waker->who = task->group->who;
	waker->comm = task->group->comm;
	waker->tid = event->tid;
	return 0;
}

static int on_sleep_end(struct tracker *tracker, struct task *task, u32 kind, u64 ns, u64 time)
{
	struct waker *stored = task_state(tracker, task, VIEW_WAKERS), waker = *stored;
	struct aggregate_key key = { .dimension = wake_dimension(kind, &waker) };

	*stored = (struct waker){ 0 };
	if (task_own_key(tracker, task, &key))
		return -ENOMEM;
	spans_add_culprit(tracker, task, CULPRIT_WAKER, &(struct culprit){ ns, time, waker });
	if (waker.context == WAKE_TASK) {
		key.peer = ledger_peer(tracker->ledger, waker.who, waker.comm);
		if (!key.peer)
			return -ENOMEM;
	}
	return ledger_add_wakeups(tracker->ledger, key, 0, ns, 1);
}

/* A callback's end may have been in the lost records. */
static int on_gap(struct tracker *tracker, u32 cpu, bool scheduler)
{
	*timers_of(tracker, cpu) = (struct timer_callbacks){ 0 };
	return 0;
}

static int enable(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	static const struct event_spec events[] = {
		{ "timer", "hrtimer_expire_exit", on_timer, false, { "common_flags" } },
		{ "timer", "timer_expire_exit", on_timer, false, { "common_flags" } },
		{ "timer", "hrtimer_expire_entry", on_timer, true, { "common_flags" } },
		{ "timer", "timer_expire_entry", on_timer, true, { "common_flags" } },
		{ "sched", "sched_waking", on_waking, 0, { "common_flags", "pid" } },
		{ 0 },
	};

	return decoder_enable(&tracing->decoder, tracing->main, events, error);
}

const struct trace_view wakers_trace_view = {
	.cpu_size = sizeof(struct timer_callbacks),
	.task_size = sizeof(struct waker),
	.enable = enable,
	.on_gap = on_gap,
	.on_sleep_end = on_sleep_end,
};
