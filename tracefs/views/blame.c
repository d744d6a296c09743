// SPDX-License-Identifier: MIT
/* --blame on ftrace: keeps each CPU's history, and shares out the wait of each transition. */
#include "account/blame.h"

#include "tracefs/tasks.h"

static struct history *history_of(const struct tracker *tracker, u32 cpu)
{
	return (struct history *)view_state(tracker, VIEW_BLAME) + cpu;
}

static int on_running(struct tracker *tracker, u32 cpu, u32 tid, const char *comm, u64 time,
		      bool switched)
{
	struct history *history = history_of(tracker, cpu);
	struct task *task = tid ? task_need(tracker, tid) : NULL;

	if (switched)
		history_close(history, time);
	else if (!history->since)
		history->since = time;
	history->current = (struct holder){ 0 };
	if (!task)
		return tid ? -ENOMEM : 0;
	/* The thread's name stands in if /proc no longer had the process. */
	if (!*task->group->comm.text)
		task->group->comm = comm_of(comm);
	history->current = (struct holder){ task->group->who, task->group->comm };
	return 0;
}

/* Nobody knows who held the CPU in a gap. No wait reaches back across one. */
static int on_gap(struct tracker *tracker, u32 cpu, bool scheduler)
{
	if (scheduler) {
		history_of(tracker, cpu)->current = unknown_holder();
		history_of(tracker, cpu)->since = 0;
	}
	return 0;
}

static int add_share(struct tracker *tracker, struct task *waiter, struct holder holder, u64 ns,
		     u64 time)
{
	const struct culprit culprit = { ns, time, { holder.who, holder.comm } };
	struct ledger *ledger = tracker->ledger;
	struct aggregate_key key = { .process = waiter->group->process };

	if (!ns)
		return 0;
	if (holder.who.tgid && holder.who.tgid != UNKNOWN_TGID &&
	    views_notify(tracker, on_culprit, waiter, CULPRIT_HOLDER, &culprit))
		return -ENOMEM;
	key.peer = ledger_peer(ledger, holder.who, holder.comm);
	return key.peer ? aggregate_add(&ledger->aggregates[VIEW_BLAME], key, &ns, 1) : -ENOMEM;
}

static int on_transition(struct tracker *tracker, struct task *task,
			 const struct transition *transition)
{
	struct history *history = history_of(tracker, transition->wait_cpu);
	u64 *first_holding = task_state(tracker, task, VIEW_BLAME), ns;
	struct blame_walk walk = blame_walk_of(transition->wait_ns, *first_holding,
					       task->group->who, task->group->tasks_added);
	int result = add_share(tracker, task, history->current,
			       blame_begin(&walk, history, &history->current, transition->time),
			       transition->time);
	const struct holding *holding;

	while (!result && (holding = blame_next(&walk, history, &ns)))
		result = add_share(tracker, task, holding->holder, ns, transition->time);
	if (transition->to == THREAD_RUNNABLE)
		*first_holding = history_seal(history_of(tracker, transition->cpu));
	return result ? result :
			add_share(tracker, task, unknown_holder(), walk.ns, transition->time);
}

const struct trace_view blame_trace_view = {
	.cpu_size = sizeof(struct history),
	.task_size = sizeof(u64), /* the holding that its wait began in */
	.on_running = on_running,
	.on_gap = on_gap,
	.on_transition = on_transition,
};
