// SPDX-License-Identifier: MIT
/* --blame on ftrace: keeps each CPU's history, and shares out the wait of each transition. */
#include "account/blame.h"

#include "target/quotas.h"
#include "tracefs/tasks.h"
#include "tracefs/spans.h"

#define LEAST_THROTTLED_NS (100 * NS_PER_US) /* a shorter wait is not worth a look at a quota */
#define LONGEST_PERIOD_NS NS_PER_S	     /* of a quota */
#define CGROUP_KEPT_NS NS_PER_S		     /* a task can be moved */

struct blame_state {
	struct quotas quotas;
	struct quota_watch *latest; /* stands in for the cgroup of a task that has gone */
	struct history histories[];
};

struct blame_task {
	u64 first_holding; /* the one that its wait began in */
	struct quota_watch *quota;
	u64 placed_at; /* when `quota` was looked up */
};

static struct history *history_of(const struct tracker *tracker, u32 cpu)
{
	return ((struct blame_state *)view_state(tracker, VIEW_BLAME))->histories + cpu;
}

static int on_running(struct tracker *tracker, u32 cpu, u32 tid, const char *comm, u64 time,
		      bool switched)
{
	struct history *history = history_of(tracker, cpu);
	struct task *task = tid ? task_find_or_add(tracker, tid) : NULL;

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
	if (holder.who.tgid && holder.who.tgid != UNKNOWN_TGID)
		spans_add_culprit(tracker, waiter, CULPRIT_HOLDER, &culprit);
	key.peer = ledger_peer(ledger, holder.who, holder.comm);
	return key.peer ? aggregate_add(&ledger->aggregates[VIEW_BLAME], key, &ns, 1) : -ENOMEM;
}

/*
 * In the trace, a wait for a CPU quota looks like a wait behind whoever ran. So no holder is named
 * for a wait during which a quota may have throttled the task's cgroup. Returns 1 for such a wait,
 * 0 for another, or -ENOMEM.
 */
static int may_be_throttled(struct tracker *tracker, struct task *task,
			    const struct transition *transition)
{
	struct blame_task *own = task_state(tracker, task, VIEW_BLAME);
	struct blame_state *state = view_state(tracker, VIEW_BLAME);
	u64 time = transition->time;

	if (transition->wait_ns < LEAST_THROTTLED_NS)
		return 0;
	if (!own->placed_at || time - own->placed_at > CGROUP_KEPT_NS) {
		own->quota = own->quota ? own->quota : state->latest;
		own->placed_at = time;
		if (quotas_find(&state->quotas, tracker->config->target->proc, task->tid,
				&own->quota))
			return -ENOMEM;
		state->latest = own->quota;
	}
	if (!own->quota)
		return 0;
	if (own->quota->read_at < time)
		quota_read(own->quota, tracker_now(tracker));
	/* If the wait goes on, so may a throttling that cpu.stat does not show yet. */
	if (transition->to == THREAD_RUNNABLE)
		time = sat_sub(time, LONGEST_PERIOD_NS);
	return own->quota->grew_by > sat_sub(time, transition->wait_ns);
}

static int on_transition(struct tracker *tracker, struct task *task,
			 const struct transition *transition)
{
	struct history *history = history_of(tracker, transition->wait_cpu);
	struct blame_task *own = task_state(tracker, task, VIEW_BLAME);
	int throttled = may_be_throttled(tracker, task, transition), result;
	u64 unknown_ns = throttled ? transition->wait_ns : 0, ns;
	struct blame_walk walk = blame_walk_of(transition->wait_ns - unknown_ns, own->first_holding,
					       task->group->who, task->group->tasks_added);
	const struct holding *holding;

	if (throttled < 0)
		return throttled;
	result = add_share(tracker, task, history->current,
			   blame_begin(&walk, history, &history->current, transition->time),
			   transition->time);
	while (!result && (holding = blame_next(&walk, history, &ns)))
		result = add_share(tracker, task, holding->holder, ns, transition->time);
	if (transition->to == THREAD_RUNNABLE)
		own->first_holding = history_seal(history_of(tracker, transition->cpu));
	return result ? result :
			add_share(tracker, task, unknown_holder(), walk.ns + unknown_ns,
				  transition->time);
}

static void release(void *state)
{
	quotas_clear(&((struct blame_state *)state)->quotas);
}

const struct trace_view blame_trace_view = {
	.state_size = sizeof(struct blame_state),
	.cpu_size = sizeof(struct history),
	.task_size = sizeof(struct blame_task),
	.release = release,
	.on_running = on_running,
	.on_gap = on_gap,
	.on_transition = on_transition,
};
