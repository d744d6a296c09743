// SPDX-License-Identifier: MIT
/* Each CPU's holders and members' waits, fed to the rules of account/blame.h. */
#include "tracefs/tracker.h"

static const struct holder unknown = { .who.tgid = UNKNOWN_TGID };

/* @comm is the thread's name in a record, which stands in if /proc no longer has the thread. */
static int find_holder(struct tracker *tracker, u32 tid, const char *comm, struct holder *holder)
{
	struct task *task = tid ? task_need(tracker, tid) : NULL;

	*holder = (struct holder){ 0 };
	if (!task)
		return tid ? -ENOMEM : 0;
	if (!*task->group->comm.text)
		task->group->comm = comm_of(comm);
	*holder = (struct holder){ task->group->who, task->group->comm };
	return 0;
}

/* The task that a record came from holds its CPU, whatever earlier records said. */
int blame_observe(struct tracker *tracker, const struct trace_event *event, const char *comm)
{
	const struct cpu *cpu = &tracker->cpus[event->record->cpu];

	if (!cpu->history || event->record->time < cpu->blind_until)
		return 0;
	if (!cpu->history->since)
		cpu->history->since = event->record->time;
	return find_holder(tracker, event->tid, comm, &cpu->history->current);
}

int blame_switch(struct tracker *tracker, const struct trace_event *event, u32 tid,
		 const char *comm)
{
	struct history *history = tracker->cpus[event->record->cpu].history;

	if (!history)
		return 0;
	history_close(history, event->record->time);
	return find_holder(tracker, tid, comm, &history->current);
}

/* Ends the open turn if a record comes from another task than the last switch named. */
int blame_notice_switch(struct tracker *tracker, const struct trace_event *event)
{
	const struct cpu *cpu = &tracker->cpus[event->record->cpu];

	if (!cpu->history || cpu->tid == event->tid)
		return 0;
	return cpu->tid == NO_TID ? blame_observe(tracker, event, NULL) :
				    blame_switch(tracker, event, event->tid, NULL);
}

void blame_wait_begins(const struct tracker *tracker, struct task *task, u64 time)
{
	struct history *history = tracker->cpus[task->cpu].history;

	task->blamed = time;
	task->first_turn = history ? history_seal(history) : 0;
}

static int add_share(struct ledger *ledger, struct process *waiter, const struct holder *holder,
		     u64 ns)
{
	struct aggregate_key key = { .process = waiter };

	if (!ns)
		return 0;
	key.peer = ledger_peer(ledger, holder->who, holder->comm);
	return key.peer ? aggregate_add(&ledger->aggregates[VIEW_BLAME], key, &ns, 1) : -ENOMEM;
}

int blame_settle(struct tracker *tracker, struct task *task, u64 time)
{
	struct history *history = tracker->cpus[task->cpu].history;
	struct blame_walk walk = {
		sat_sub(time, max_u64(task->blamed, counted_since(tracker, task))), task->first_turn
	};
	struct ledger *ledger = tracker->ledger;
	struct process *waiter = task->group->process;
	const struct turn *turn;
	int result;
	u64 ns;

	if (!history)
		return 0;
	result = add_share(ledger, waiter, &history->current, blame_begin(&walk, history, time));
	while (!result && (turn = blame_next(&walk, history, &ns)))
		result = add_share(ledger, waiter, &turn->holder, ns);
	blame_wait_begins(tracker, task, max_u64(time, task->blamed));
	return result ? result : add_share(ledger, waiter, &unknown, walk.ns);
}

/* Whoever held the CPU in a gap is not known, and no wait reaches back across one. */
void blame_gap(const struct tracker *tracker, u32 cpu)
{
	struct history *history = tracker->cpus[cpu].history;

	if (!history)
		return;
	history->current = unknown;
	history->since = 0;
}
