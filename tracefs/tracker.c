// SPDX-License-Identifier: MIT
#include "tracefs/tracker.h"

#include "util/machine.h"

int tracker_init(struct tracker *tracker, const struct config *config,
		 const struct results *results, u32 cpu_count)
{
	struct ledger *ledger = results->ledger;

	*tracker = (struct tracker){
		.config = config,
		.results = results,
		.ledger = ledger,
		.tally = { .ledger = ledger, .scales = config->scales },
		.reporter = { config, results, ledger->lost.counts },
		.rule = &config->target->rule,
		.started = WINDOW_OPEN,
		.clock_offset = machine_clock_offset(),
		.tick_ns = machine_tick_ns(),
		.cpus = calloc(cpu_count, sizeof(struct cpu)),
		.cpu_count = cpu_count,
		.timer_irq = -1,
		.command_pid = (u32)config->target->command.pid,
		.task_size = sizeof(struct task) +
			     (config->needs & NEEDS_SPANS ? sizeof(struct task_spans) : 0),
	};
	if (!tracker->cpus)
		return -ENOMEM;
	for (u32 cpu = 0; cpu < cpu_count; cpu++)
		tracker->cpus[cpu].tid = NO_TID;
	return 0;
}

int tracker_add_view(struct tracker *tracker, enum view_id id, const struct trace_view *view)
{
	if (tracker->views[id])
		return 0;
	tracker->states[id] = calloc(1, view->state_size + tracker->cpu_count * view->cpu_size + 1);
	if (!tracker->states[id])
		return -ENOMEM;
	tracker->views_on |= view_bit(id);
	tracker->views[id] = view;
	tracker->task_offsets[id] = tracker->task_size;
	tracker->task_size += (view->task_size + sizeof(u64) - 1) / sizeof(u64) * sizeof(u64);
	return 0;
}

int tracker_tell(struct tracker *tracker, struct thread_group *group, struct event *event, u64 time)
{
	if (time < tracker->started)
		return 0;
	event->time = time - tracker->started;
	event->process = process_find_or_add(&tracker->ledger->processes, group->who);
	if (!event->comm)
		event->comm = group->comm.text;
	if (!event->process)
		return -ENOMEM;
	results_deliver(tracker->results, event);
	return 0;
}

void tracker_release(struct tracker *tracker)
{
	for (int id = 0; id < VIEWS; id++) {
		if (tracker->views[id] && tracker->views[id]->release)
			tracker->views[id]->release(tracker->states[id]);
		free(tracker->states[id]);
	}
	cgroups_close(&tracker->cgroups);
	vec_clear(&tracker->newcomers, NULL);
	free(tracker->cpus);
}
